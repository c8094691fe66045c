/* The two sides of a comparison are not broadcast against each other, except that either may be a
 * number. */
#pragma once

#include "src/query/query.h"

/* Two coordinates are compared as they lie. Aligned by themselves, they would be equal in any
 * order. A selection still takes from each by its own values. */
void comparison_pair_coordinates(struct query *query);

/* These fail with STATUS_DIFFERENT. The first two are for a domain whose axes are matched, and the
 * last for one that is selected from as well. Dates may have any units that can be converted. */
bool comparison_check_units(const struct query *query, struct error *error);
bool comparison_check_axes(const struct query *query, struct error *error);
bool comparison_check_shapes(const struct query *query, struct error *error);

/* If both sides are dates: the side that is to be brought to the other's units, which is that with
 * the longer unit, so that the factor is whole. Negative if there is none. */
int comparison_date_conversion(const struct query *query, struct conversion *conversion);
