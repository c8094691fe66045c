/* --sel: selecting by the values of coordinates. Each input is selected from by its own. */
#ifndef CUDIST_SELECTION_H
#define CUDIST_SELECTION_H

#include "src/query/frame.h"

/* `text` is as in "lat=30:60,level=500,time=2001:2003-06". */
bool selection_apply(struct frame *frame, const char *text, struct error *error);

#endif
