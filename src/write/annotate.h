/* What an output says about itself: units, names and history. */
#pragma once

#include "src/array/input.h"
#include "src/format/hdf5/new_file.h"

/* The texts may be null. */
struct description {
    char *units, *cell_methods;
    const struct input *calendar_from;  /* if the values are dates */
    const struct input *long_name_from; /* if they still are what that says */
    bool has_standard_name;             /* of the same input */
    bool keeps_attributes;              /* all others of that input that still hold */
    bool is_temperature_difference;     /* so that converting it must not move its zero */
};

/* The version of what an output holds, in its `cudist_format` attribute. */
enum { OUTPUT_FORMAT = 1 };

#define HISTORY_ATTRIBUTES "cudist_format history source"

/* Says what has made the file, before what the root of the input says. That may be null. The second
 * function adds the input's other attributes too. */
bool annotate_history(struct new_variable *root, struct variable *from, const char *command_line,
                      struct error *error);
bool annotate_file(struct new_variable *root, struct variable *from, const char *command_line,
                   struct error *error);

/* As CF has it for values that were rounded to so many bits, with a variable beside them that names
 * the method. */
bool annotate_rounding(struct new_variable *variable, int bits, struct error *error);
bool annotate_values(struct new_variable *variable, const struct description *description,
                     struct error *error);
