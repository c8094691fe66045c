/* The elements of a coordinate, its bounds or the like in an output: cut, joined over the files of
 * a series, and converted where that takes it. */
#pragma once

#include "src/array/coordinate.h"
#include "src/cf/axis_values.h"
#include "src/format/hdf5/new_file.h"

struct coordinate_copy {
    struct coordinate coordinate;
    struct view view;     /* on the copy's axes */
    double *shifted;      /* its longitudes, if those are moved; or null */
    struct layout layout; /* has the copy's type and shape */
    const char *lost;     /* the attributes that do not hold of the copy, with blanks between */
};

/* `parent` is null, or the coordinate whose bounds it holds. `range` is null, or what longitudes
 * along the copy's first axis are to be brought into. Free the copy after a failure too. */
bool coordinate_copy_begin(struct coordinate_copy *copy, const struct coordinate *variable,
                           const struct coordinate *parent, const struct view *view,
                           const struct box *shape, const struct longitudes *range,
                           struct error *error);
void coordinate_copy_free(struct coordinate_copy *copy);

/* True unless it has the elements as they are stored. */
static inline bool coordinate_copy_converts(const struct coordinate_copy *copy)
{
    return copy->shifted || coordinate_is_converted(&copy->coordinate);
}

bool coordinate_copy_write(const struct coordinate_copy *copy, struct new_variable *to,
                           struct error *error);
