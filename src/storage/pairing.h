/* Two operands are paired by position. Their metadata may show that the user meant otherwise. */
#ifndef CUDIST_PAIRING_H
#define CUDIST_PAIRING_H

#include "src/storage/input.h"

/* How the dimensions or coordinates of inputs of one shape differ, or with `same_units` also their
 * units; null if they agree. The caller frees it. */
char *pairing_doubt(const struct input *a, const struct input *b, bool same_units);

#endif
