/* The horizontal grid of a domain, as the source of a regridding. Both functions set its one or two
 * axes, that of the latitudes or the rows first, and NO_AXIS for a second that it lacks. */
#pragma once

#include "src/query/domain.h"
#include "src/regrid/weight_file.h"

/* Gives the cells that are selected. Free them after a failure too. */
bool source_grid_read_rectilinear(const struct domain *domain, int axis[2],
                                  struct cell_edges cells[2], struct error *error);

/* Fails unless the weights are for this grid, as far as the two tell. Without latitudes and
 * longitudes, the grid is the last axes. */
bool source_grid_match(const struct domain *domain, const struct weight_file *file, int axis[2],
                       struct box *shape, struct error *error);
