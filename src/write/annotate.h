/* What an output says about itself: units, names and history. */
#pragma once

#include "src/format/hdf5/new_file.h"
#include "src/write/provenance.h"

/* The texts may be null. */
struct description {
    char *units, *cell_methods;
    const struct input *calendar_from;  /* if the values are dates */
    const struct input *long_name_from; /* if they still are what that says */
    bool has_standard_name;             /* of the same input */
    bool is_temperature_difference;     /* so that converting it must not move its zero */
};

bool annotate_file(struct new_variable *root, const struct provenance *provenance,
                   struct error *error);
bool annotate_values(struct new_variable *variable, const struct description *description,
                     struct error *error);
