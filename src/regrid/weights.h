/* The weights between two rectilinear grids. They are made of IEEE operations and cudist's own
 * sines, so they have the same bits on every machine. */
#pragma once

#include "src/array/cell_edges.h"
#include "src/backend/sparse_map.h"

enum regrid_method { REGRID_CONSERVATIVE, REGRID_BILINEAR, REGRID_NEAREST, REGRID_METHODS };

extern const char *const regrid_method_names[REGRID_METHODS];

/* A grid is its latitudes and its longitudes. Fails for numbers that no cell on a globe has. */
bool weights_check_grid(const struct cell_edges grid[2], struct error *error);

/* True if conservative weights would give a value to a cell that lies partly outside the source. */
bool weights_cover_in_part(const struct cell_edges source[2], const struct cell_edges target[2]);

/* Gives the map its table. Fails if no target has a source. */
bool weights_make(struct sparse_map *map, enum regrid_method method,
                  const struct cell_edges source[2], const struct cell_edges target[2],
                  uint64_t budget, struct error *error);
