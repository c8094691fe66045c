/* What describes the targets of a query's sparse map in its result. */
#pragma once

#include "src/regrid/target_grid.h"
#include "src/write/provenance.h"

/* Start from zeroed ones. They own the arrays of their coordinates. */
struct map_targets {
    /* For each mapped axis. A null name leaves it the domain's. */
    const char *name[MAX_NDIM];
    struct new_coordinate coordinate[MAX_NDIM];
    struct target_grid grid; /* of a regridding */
};
