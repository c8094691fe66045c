/* A variable that describes an input: a coordinate, its bounds, or the like. In a series it is
 * joined as the input is, if it lies along that axis, and otherwise it is the first file's. */
#ifndef CUDIST_COMPANION_H
#define CUDIST_COMPANION_H

#include "src/storage/input.h"

struct companion {
    struct dataset dataset;
    struct encoding encoding; /* if it is numeric */
    struct box shape;
    int axis[MAX_NDIM]; /* the input's axis for each of its own, or NO_AXIS */

    /* Only if it is joined. */
    const struct input *input;
    int joined;          /* its own axis for that */
    const instant *held; /* all its values, if it is the series' time or the bounds of that */
    char *parent;        /* if it holds dates: the path of the variable that has their units */
    struct clock clock;  /* that its dates are converted to */
    bool files_differ;   /* in its type, packing, markers or units; see companion_compare_files */
};

/* True if what is read is not what the files store. */
static inline bool companion_is_converted(const struct companion *companion)
{
    return companion->held || companion->parent || companion->files_differ;
}

/* Sets `files_differ`, for one who wants its elements rather than its values. It opens every file.
 */
void companion_compare_files(struct companion *companion);

/* For the bounds of a time coordinate, that coordinate. Otherwise a negative identifier. The caller
 * closes it. */
hid_t companion_times_of_bounds(hid_t variable);

/* The type whose precision its values have. */
enum dtype companion_value_type(const struct companion *companion);

/* Opens the variable that a name or a path in one of the dataset's attributes means, or gives a
 * negative identifier. The caller closes it. */
hid_t companion_find(hid_t dataset, const char *name);

bool companion_holds_dates(hid_t variable);

/* True if the name means a scalar that holds a date. Such a coordinate is listed in the attribute
 * `coordinates` of the group, which xarray reads too, since CDO warns of it in a variable's. */
bool companion_is_one_date(hid_t dataset, const char *name);

/* The names of a dataset's auxiliary coordinates from both lists, with spaces between. The caller
 * frees them. */
char *companion_coordinates(hid_t dataset);

/* Takes over the identifier of a variable in one file. Close the companion after a failure too. */
bool companion_adopt(struct companion *companion, hid_t id, struct error *error);

/* These two are false if there is no such variable that can be read. Close it either way. `parent`
 * is null, or the companion whose bounds it holds. */
bool companion_open(struct companion *companion, const struct input *input, const char *name,
                    const struct companion *parent);
bool companion_of_axis(struct companion *companion, const struct input *input, int axis);

void companion_close(struct companion *companion);

/* On the main thread. Reads a box as any of HDF5's types; dates, as long double or narrower. */
bool companion_read(const struct companion *companion, hid_t type, const struct box *box,
                    void *data, struct error *error);

/* Its values. A long double holds every 64-bit integer and every double. Missing ones are NaN. */
bool companion_numbers(const struct companion *companion, const struct box *box,
                       long double *values, struct error *error);

/* Its values as dates of a clock; see clock_instants. */
bool companion_instants(const struct companion *companion, const struct clock *clock,
                        const struct box *box, instant *instants, instant *precision,
                        struct error *error);

/* Its values at `count` positions of a view that has one axis. */
bool companion_numbers_along(const struct companion *companion, const struct view *view,
                             uint64_t first, uint64_t count, long double *values,
                             struct error *error);

#endif
