/* --nearest on a grid whose latitudes and longitudes are auxiliary coordinates: a curvilinear or
 * unstructured one, or stations. */
#pragma once

#include "src/array/coordinate.h"
#include "src/query/domain.h"

struct nearest_point {
    axis_mask axes;              /* the use's own, that the coordinates lie along */
    uint64_t position[MAX_NDIM]; /* in the picks of those */
    double latitude, longitude, kilometres;
};

/* The coordinates have the same axes. `wanted` is a latitude and a longitude in degrees. It fails
 * if those lie outside a grid of several axes. */
bool nearest_find(const struct use *use, const struct coordinate coordinate[2],
                  const double wanted[2], struct nearest_point *point, struct error *error);
