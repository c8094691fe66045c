/* A file of weights, as SCRIP and CDO or as ESMF, NCO and TempestRemap write it. A failure does not
 * name the file. */
#pragma once

#include "src/backend/sparse_map.h"
#include "src/regrid/target_grid.h"

enum side { SIDE_SOURCE, SIDE_TARGET };

struct weight_file {
    struct file *file;
    const struct weight_names *names;
    struct variable *weights, *address[2]; /* of the sources, and of the targets */
    uint64_t links;
    struct box shape[2]; /* of those grids; without axes if the file does not say */
};

/* Close it after a failure too. */
bool weight_file_open(struct weight_file *file, struct open_files *files, const char *path,
                      struct error *error);
void weight_file_close(struct weight_file *file);

/* For a file that has the target's shape. */
bool weight_file_read_target(const struct weight_file *file, uint64_t budget,
                             struct target_grid *grid, struct error *error);

/* Fails unless a rectilinear grid is its target, as far as it tells. */
bool weight_file_check_target(const struct weight_file *file, const struct target_grid *grid,
                              struct error *error);

/* The latitudes or the longitudes of so many cells, in degrees. Sets `*has` if it has any. */
bool weight_file_read_centres(const struct weight_file *file, enum side side, enum role role,
                              uint64_t first, uint64_t count, long double *degrees, bool *has,
                              struct error *error);

/* Gives the map its table, between grids of these shapes. Links of weight 0 are left out. */
bool weight_file_read_links(const struct weight_file *file, const struct box *source,
                            const struct box *target, uint64_t budget, struct sparse_map *map,
                            struct error *error);
