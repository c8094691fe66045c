/* Where the cells along an axis begin and end: at its coordinate's bounds, or else halfway between
 * the centres. */
#pragma once

#include "src/array/coordinate.h"
#include "src/cf/role.h"

/* Latitudes and longitudes are in degrees. */
struct cell_edges {
    uint64_t count;
    long double *centre, *edge; /* two edges for each cell, in either order */
    bool are_stated;            /* by bounds */
    double doubt; /* how far an edge may be off because the file's numbers went through float32 */
};

/* Free the edges after a failure too. The second function leaves them zero unless they are stated,
 * and its input may be null. */
bool cell_edges_of_axis(struct cell_edges *cells, struct input *input, int axis,
                        struct error *error);
bool cell_edges_read(struct cell_edges *cells, const struct input *input,
                     const struct coordinate *centres, enum role role, struct error *error);

/* For edges that have only their centres so far. */
bool cell_edges_from_centres(struct cell_edges *cells, enum role role, struct error *error);

/* Zeros. */
struct cell_edges cell_edges_new(uint64_t count);
void cell_edges_free(struct cell_edges *cells);

/* False unless the coordinate has bounds of its own shape, with one more axis for the corners. The
 * input may be null. */
bool coordinate_bounds(const struct input *input, const struct coordinate *of,
                       struct coordinate *bounds);

/* Unstructured grids state their angles in radians. */
bool coordinate_is_in_radians(const struct coordinate *coordinate);
bool coordinate_degrees(const struct coordinate *coordinate, const struct coordinate *units_from,
                        const struct box *box, long double *degrees, struct error *error);
