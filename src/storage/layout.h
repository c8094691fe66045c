/* How a dataset is stored. */
#ifndef CUDIST_LAYOUT_H
#define CUDIST_LAYOUT_H

#include "src/storage/mirror.h"

enum storage {
    STORAGE_CONTIGUOUS,
    STORAGE_CHUNKED,
    STORAGE_COMPACT,
    STORAGE_EXTERNAL,
    STORAGE_VIRTUAL,
    STORAGE_CLASSIC, /* netCDF-3 */
};

struct filter {
    H5Z_filter_t id;
    unsigned parameter[5]; /* the first few; zero past the last */
    char name[64];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct layout {
    struct box shape;
    bool numeric;          /* it has an element type that cudist reads */
    const char *type_name; /* "float32", or what it is instead: "string" */
    enum dtype type;
    size_t item_bytes, stored_item_bytes; /* the second is of a whole compound */
    bool is_enumeration, is_boolean, is_bitfield;
    const char *field;  /* of a compound, or null */
    bool standard_type; /* the stored bytes are the element's, in one order or the other */
    bool swapped;

    enum storage storage;
    struct mirrored classic;
    axis_mask unlimited;
    bool no_fill; /* nothing stands for elements that were never written */
    struct box chunk;
    bool raw_edges;       /* chunks that reach past the shape skip the filters */
    bool inner_unlimited; /* the one unlimited axis is not the first */
    int filters;
    struct filter filter[H5Z_MAX_NFILTERS]; /* in the order of writing */
};

/* A virtual dataset without limit gets the shape that it was stored with; see mappings_list. */
bool layout_read(hid_t dataset, struct layout *layout, struct error *error);

/* Adds the names of its fields. False unless the dataset is a compound. */
bool layout_list_fields(hid_t dataset, struct text_list *fields);

/* Makes it the layout of one field, whose name must outlive it. That is null unless the dataset is
 * a compound. */
bool layout_take_field(hid_t dataset, const char *field, struct layout *layout,
                       struct error *error);

/* The type that has H5Dread give the elements as `type`. The caller closes it. */
hid_t layout_memory_type(const struct layout *layout, enum dtype type);

/* Fails unless cudist can compute on such a dataset. */
bool layout_check(const struct layout *layout, struct error *error);

/* Cuts a box into pieces of at most 1 MiB or one compressed chunk, each of which H5Dread reads in
 * little memory. */
struct grid layout_pieces(const struct layout *layout, const struct box *box);

const char *layout_storage_name(const struct layout *layout);

/* Saturates. */
uint64_t layout_bytes(const struct layout *layout, const struct box *box);

#endif
