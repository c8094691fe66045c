/* Values of any type in memory, in a form that is the same for every format: those of an attribute,
 * or of a piece of a variable that is to be compared. Start from zeroed ones. */
#pragma once

#include "kernels/common/element.h"

/* The type of numbers that no dtype holds. */
#define LONG_DOUBLE ((enum dtype)DTYPE_COUNT)

struct values {
    enum {
        VALUES_NUMBERS,    /* in `data` */
        VALUES_STRINGS,    /* their characters follow one another in `data`, without padding */
        VALUES_NAMES,      /* likewise, of an enumeration; `part` has their numbers */
        VALUES_REFERENCES, /* likewise the paths that they lead to, with any region on a second line
                            */
        VALUES_BYTES,      /* likewise, of a type that has no other meaning */
        VALUES_RECORDS,    /* with a part for each field */
        VALUES_LISTS,      /* whose items follow one another in `part` */
    } kind;
    uint64_t count;
    enum dtype type; /* of numbers */
    char *data;
    size_t room;   /* of `data` */
    uint64_t *end; /* of each text in `data`, or of each list in `part` */
    struct values *part;
    int parts;
    char *field;      /* the name of a record's part */
    char *definition; /* null, or what else two types must share to be compared, as an array's sides
                       */
};

void values_free(struct values *values);

/* Copies numbers that are in the host's byte order. */
void values_set_numbers(struct values *values, enum dtype type, const void *data, uint64_t count);

/* These add one text, and one list of the next `length` items of `part`. */
void values_add_text(struct values *values, const char *text, size_t length);
void values_add_list(struct values *values, uint64_t length);

/* A long double holds every 64-bit integer and every double. */
long double values_number(const struct values *values, uint64_t index);

/* Where a text starts in `data`, or a list in `part`. It ends at `end[index]`. */
static inline uint64_t values_start(const struct values *values, uint64_t index)
{
    return index > 0 ? values->end[index - 1] : 0;
}

/* The caller frees it. Null past the last text, and for an empty one. */
char *values_copy_text(const struct values *values, uint64_t index);
