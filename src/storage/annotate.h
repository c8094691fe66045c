/* What an output says about itself: units, names and history. */
#ifndef CUDIST_ANNOTATE_H
#define CUDIST_ANNOTATE_H

#include "src/storage/origin.h"

/* The texts may be null. */
struct description {
    char *units, *cell_methods;
    const struct input *calendar_from;  /* if the values are dates */
    const struct input *long_name_from; /* if they still are what that says */
    bool has_standard_name;             /* of the same input */
    bool is_temperature_difference;     /* so that converting it must not move its zero */
};

/* False if libhdf5 fails. */
bool annotate_file(hid_t file, const struct origin *origin);
bool annotate_values(hid_t dataset, const struct description *description);

#endif
