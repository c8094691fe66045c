/* Attributes, in the many forms in which writers leave them. */
#ifndef CUDIST_ATTRIBUTE_H
#define CUDIST_ATTRIBUTE_H

#include "src/storage/h5.h"

/* Where a variable of a netCDF-3 file lies; see mirror.h. */
#define MIRROR_ATTRIBUTE "_cudist_place"

/* True for those with which HDF5, netCDF and cudist describe one file's structure. */
bool attribute_is_structural(const char *name);

/* A string of either kind; the strings of an array are joined with spaces. NULL if the attribute
 * is absent or no string. The caller frees it. */
char *attribute_text(hid_t object, const char *name);

/* Likewise, but one string of an array, which is empty past the end. */
char *attribute_text_at(hid_t object, const char *name, int index);

/* In an array of lists of references, what one list starts with; or a negative identifier. The
 * caller closes it. */
hid_t attribute_referent(hid_t object, const char *name, int index);

/* True if the attribute is a string that starts with `prefix`, in any case. */
bool attribute_starts_with(hid_t object, const char *name, const char *prefix);

/* A long double holds every 64-bit integer and every double. */
struct attribute_numbers {
    int count;       /* 0 if the attribute is absent or empty */
    enum dtype type; /* float32 or float64 if it is stored so, and otherwise a 64-bit integer */
    long double value[MAX_MARKERS];
};

/* Takes numbers of any type, or text that spells them. Returns false for anything else, and sets
 * `count` above MAX_MARKERS if there are too many. */
bool attribute_numbers(hid_t object, const char *name, struct attribute_numbers *numbers);

/* Adds those of "-999", "1e20, -1e20", or with CDL's type letter, "-1.e+34f". */
bool attribute_parse_numbers(const char *text, struct attribute_numbers *numbers);

/* On failure these leave the library's reason for FAIL_H5. */
bool attribute_put(hid_t object, const char *name, hid_t type, const void *value);
bool attribute_put_array(hid_t object, const char *name, hid_t type, size_t count,
                         const void *values);
bool attribute_put_text(hid_t object, const char *name, const char *text);

/* Copies an attribute of a type that netCDF has, and passes over any other. */
bool attribute_copy(hid_t from, const char *name, hid_t to);

#endif
