/* Attributes, in the many forms in which writers leave them. Each is read once, and what these
 * functions give lasts as long as the variable. A null variable has no attributes. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/error.h"
#include "src/format/format.h"

bool attribute_exists(const struct variable *variable, const char *name);

/* Fails if it is absent or cannot be read. */
const struct attribute *attribute_read(struct variable *variable, const char *name,
                                       struct error *error);

/* The strings of an array are joined with spaces. Null if the attribute is absent or no string. */
const char *attribute_text(struct variable *variable, const char *name);

/* True if the attribute is a string that starts with `prefix`, in any case. */
bool attribute_starts_with(struct variable *variable, const char *name, const char *prefix);

/* A long double holds every 64-bit integer and every double. */
struct attribute_numbers {
    int count;       /* 0 if the attribute is absent or empty */
    enum dtype type; /* float32 or float64 if it is stored so, and otherwise an integer type */
    long double value[MAX_MARKERS];
};

/* Takes numbers of any type, or text that spells them. Returns false for anything else, and sets
 * `count` above MAX_MARKERS if there are too many. */
bool attribute_numbers(struct variable *variable, const char *name,
                       struct attribute_numbers *numbers);

/* Adds those of "-999", "1e20, -1e20", or with CDL's type letter, "-1.e+34f". */
bool attribute_parse_numbers(const char *text, struct attribute_numbers *numbers);
