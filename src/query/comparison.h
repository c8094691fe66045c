/* The two sides of a comparison are not broadcast against each other, except that either may be a
 * number. */
#ifndef CUDIST_COMPARISON_H
#define CUDIST_COMPARISON_H

#include "src/query/query.h"

/* These fail with STATUS_DIFFERENT. The first is for a frame that is aligned, and the second for
 * one that is selected from as well. */
bool comparison_check_axes(const struct query *query, struct error *error);
bool comparison_check_shapes(const struct query *query, struct error *error);

#endif
