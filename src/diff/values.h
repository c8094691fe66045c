/* Whether two values of any of HDF5's types are the same: strings, arrays, compounds, lists of
 * varying length, enumerations and references. Numbers, strings and names count by what they say,
 * and not by how they are stored. */
#ifndef CUDIST_VALUES_H
#define CUDIST_VALUES_H

#include "src/storage/dimensions.h"

struct value_terms {
    double atol, rtol;
    hid_t owner[2];                /* on each side, an object in the file that holds the values */
    struct object_names *names[2]; /* of those files */
};

/* How to walk through a value of one type and a value of another together. */
struct type_pair {
    enum value_kind {
        VALUE_NUMBER,
        VALUE_STRING,
        VALUE_ENUMERATION,
        VALUE_COMPOUND,
        VALUE_ARRAY,
        VALUE_LIST,
        VALUE_REFERENCE,
        VALUE_BYTES,
    } kind;
    hid_t type[2];
    size_t size[2], offset[2]; /* the second is within a compound */
    bool equal_bytes_suffice;  /* the types are equal, and hold no pointers or addresses */
    struct type_pair *part;    /* a compound's fields, or the one type of its items */
    int parts;
};

/* Takes over the types. Fails with STATUS_DIFFERENT if no value of one can equal any of the other.
 * Close the pair after a failure too. */
bool type_pair_open(struct type_pair *pair, const hid_t type[2], struct error *error);
void type_pair_close(struct type_pair *pair);

/* If they differ, `shown` gets the first parts that do. */
bool values_equal(const struct type_pair *pair, const struct value_terms *terms,
                  const void *const value[2], struct phrase shown[2]);

#endif
