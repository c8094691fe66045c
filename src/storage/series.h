/* Many files as one array. docs/series.md has the rules. */
#ifndef CUDIST_SERIES_H
#define CUDIST_SERIES_H

#include "src/storage/input.h"

/* Collective, for an input whose first file is open. Makes it a series if it has several files, is
 * to be stacked, or is shorter than one of its dimensions. */
bool series_open(struct input *input, const struct team *team, const struct input_request *request,
                 struct error *error);
void series_free(struct series *series);

#endif
