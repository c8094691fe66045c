/* A variable that describes an input: a coordinate, its bounds, or the like. In a series it is
 * joined as the input is, if it lies along that axis, and otherwise it is the first file's.
 *
 * A coordinate owns nothing, and lasts as long as its input. It is read on the main thread. */
#pragma once

#include "src/array/input.h"
#include "src/cf/clock.h"
#include "src/core/box.h"
#include "src/core/view.h"
#include "src/format/format.h"

struct coordinate {
    struct variable *variable;
    struct box shape;
    int axis[MAX_NDIM]; /* the input's axis for each of its own, or NO_AXIS */

    /* Only if it is joined. */
    const struct input *input;
    int joined;                                        /* its own axis for that */
    enum { IS_STORED, IS_TIMES, IS_TIME_BOUNDS } held; /* the input has the last two in memory */
    const char *dated_by; /* if it holds dates: the path of the variable that has their units */
    bool files_differ;    /* in its type, packing, markers or units; see coordinate_compare_files */
    struct clock clock;   /* that its dates are converted to */
};

/* One in a single file, which is not matched with any input's axes. */
struct coordinate coordinate_of_variable(struct variable *variable);

/* These are false if there is none. `parent` is null, or the coordinate whose bounds it holds. */
bool coordinate_named(struct coordinate *coordinate, const struct input *input, const char *name,
                      const struct coordinate *parent);

/* Its auxiliary latitudes or longitudes. */
bool coordinate_of_role(struct coordinate *coordinate, const struct input *input, enum role role);

/* True if the two have one shape, along the same axes of the input. */
bool coordinates_lie_alike(const struct coordinate *a, const struct coordinate *b);

/* The variable of the axis's dimension. */
bool coordinate_of_dimension(struct coordinate *coordinate, const struct input *input, int axis);

/* Rows of characters that have the name of an axis, which netCDF allows although they are no
 * dimension. */
bool coordinate_of_characters(struct coordinate *coordinate, const struct input *input, int axis);

/* Whichever the axis has: one of those two, or an auxiliary coordinate that identifies its
 * elements, as the names or numbers of stations do. */
bool coordinate_of_axis(struct coordinate *coordinate, const struct input *input, int axis);

/* Sets `files_differ`, for one who wants its elements rather than its values. It opens every file.
 */
void coordinate_compare_files(struct coordinate *coordinate);

/* True if its values are not those of the first file's elements. */
static inline bool coordinate_is_converted(const struct coordinate *coordinate)
{
    return coordinate->held != IS_STORED || coordinate->dated_by || coordinate->files_differ;
}

/* The type whose precision its values have. */
enum dtype coordinate_value_type(const struct coordinate *coordinate);

/* As variable_read, for one that is not converted. */
bool coordinate_elements(const struct coordinate *coordinate, const struct box *box, void *data,
                         struct error *error);

/* As decode_numbers and decode_labels. */
bool coordinate_numbers(const struct coordinate *coordinate, const struct box *box,
                        long double *values, struct error *error);
bool coordinate_labels(const struct coordinate *coordinate, uint64_t first, uint64_t count,
                       struct text_list *labels, struct error *error);

/* Its numbers at `count` positions of a view that has one axis. */
bool coordinate_numbers_along(const struct coordinate *coordinate, const struct view *view,
                              uint64_t first, uint64_t count, long double *values,
                              struct error *error);
