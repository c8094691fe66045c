/* The areas of an input's cells on the sphere, from the bounds of its latitudes and longitudes, or
 * else from the centres of their neighbours. */
#pragma once

#include "src/array/input.h"
#include "src/core/view.h"

/* Its horizontal axes. A zonal mean has only that of its latitudes. */
axis_mask areas_axes(struct input *input);

/* True if latitudes and longitudes are axes of their own. An area is then areas_unit times a width
 * for each of them. */
bool areas_are_regular(struct input *input);
double areas_unit(bool has_longitudes);

/* For the cells that the pick takes: in degrees of longitude, or in the sine of the latitude. */
bool areas_widths(struct input *input, int axis, const struct pick *pick, double *widths,
                  struct error *error);

/* For any other grid: in square metres, for the cells that the view sees, in the target's order. An
 * input that `is_cut` out of a grid needs bounds. */
bool areas_of_cells(struct input *input, const struct view *view, bool is_cut, double *areas,
                    struct error *error);
