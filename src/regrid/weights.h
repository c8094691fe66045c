/* The weights between two rectilinear grids. They are made of IEEE operations and cudist's own
 * sines, so they have the same bits on every machine. */
#pragma once

#include "src/array/cell_edges.h"
#include "src/backend/sparse_map.h"

enum regrid_method { REGRID_CONSERVATIVE, REGRID_BILINEAR, REGRID_NEAREST, REGRID_METHODS };

extern const char *const regrid_method_names[REGRID_METHODS];

/* Each grid is its latitudes and its longitudes. Gives the map its table. */
bool weights_make(struct sparse_map *map, enum regrid_method method,
                  const struct cell_edges source[2], const struct cell_edges target[2],
                  uint64_t budget, struct error *error);
