/* How a variable's elements are stored. */
#pragma once

#include "src/codec/filter.h"
#include "src/core/box.h"
#include "src/core/error.h"

enum storage {
    STORAGE_CONTIGUOUS,
    STORAGE_CHUNKED,
    STORAGE_COMPACT,
    STORAGE_EXTERNAL,
    STORAGE_VIRTUAL,
    STORAGE_CLASSIC, /* netCDF-3 */
};
#define NO_OFFSET UINT64_MAX

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct layout {
    struct box shape;
    axis_mask unlimited;

    const char *type_name; /* "float32", or what it is instead: "string" */
    bool numeric;          /* it has an element type that cudist computes on: */
    enum dtype type;
    bool is_enumeration, is_boolean, is_bitfield;
    bool is_text;                         /* each element is `item_bytes` characters, */
    bool text_varies;                     /* or a pointer to a string of any length */
    size_t item_bytes, stored_item_bytes; /* the second is of a whole compound */
    bool standard_type; /* the stored bytes are the element's, in one order or the other */
    bool swapped;
    bool has_pointers; /* to strings, lists or objects; in the file each may take twice its size */

    enum storage storage;
    uint64_t offset;   /* of all the elements in the file, in row-major order; or NO_OFFSET */
    bool is_unwritten; /* it has no chunks, and was never given room in the file */
    bool no_fill;      /* nothing stands for elements that were never written */
    uint64_t fill;     /* otherwise this does */

    struct box chunk;
    bool raw_edges; /* chunks that reach past the shape skip the filters */
    int filters;
    struct filter filter[MAX_FILTERS]; /* in the order of writing */
};

/* A contiguous array of numbers. */
struct layout layout_of_numbers(enum dtype type, const struct box *shape);

/* A contiguous array of strings with so many characters, or for 0 with any number. */
struct layout layout_of_texts(size_t length, const struct box *shape);

/* Fails unless cudist can compute on such a variable. */
bool layout_check(const struct layout *layout, struct error *error);
const char *layout_storage_name(const struct layout *layout);

/* Saturates. */
uint64_t layout_bytes(const struct layout *layout, const struct box *box);
