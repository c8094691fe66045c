/* The grid that values are brought to. */
#pragma once

#include "src/array/cell_edges.h"
#include "src/format/file.h"

#define MAX_TARGET_CELLS (UINT64_C(1) << 31)

/* Start from a zeroed one, and free it after a failure too. */
struct target_grid {
    struct box shape; /* of one or two axes */
    bool is_rectilinear;
    /* If it is: its latitudes and longitudes, and the names and types that a file had them in. */
    struct cell_edges along[2];
    char *name[2];
    bool is_float32[2];
    bool lacks_edges; /* they are zeros */
    /* Otherwise those of each cell, in degrees, and of its corners if it has any. */
    double *centre[2], *corner[2];
    uint64_t corners;
};

/* Rounds off what the way through radians or round the globe has added to a number that had few
 * decimal places, or was a float32. */
long double target_grid_restore_degrees(long double degrees);

/* One of those, or FILE[:VARIABLE] with a rectilinear grid. */
bool target_grid_find(struct target_grid *grid, const char *text, bool needs_edges,
                      struct open_files *files, struct error *error);

/* Makes a grid that has centres rectilinear, if they are. */
void target_grid_simplify(struct target_grid *grid);

void target_grid_free(struct target_grid *grid);
