/* The header of a netCDF-3 file: classic, 64-bit offset or CDF-5. */
#pragma once

#include "src/core/box.h"
#include "src/core/error.h"

/* A character is an element of type uint8 with `is_text`. All numbers are big-endian. */
struct classic_type {
    enum dtype type;
    bool is_text;
};

struct classic_attribute {
    char *name;
    struct classic_type type;
    uint64_t count;
    const uint8_t *data; /* within the bytes that were parsed */
};

struct classic_attributes {
    struct classic_attribute *attribute;
    size_t count;
};

struct classic_dimension {
    char *name;
    uint64_t length;
    bool unlimited;
};

struct classic_variable {
    char *name;
    struct classic_type type;
    struct box shape;
    size_t dimension[MAX_NDIM];
    struct classic_attributes attributes;
    uint64_t offset;
    bool has_records; /* its first axis is the unlimited one */
};

struct classic_header {
    struct classic_dimension *dimension;
    struct classic_variable *variable;
    size_t dimensions, variables;
    struct classic_attributes attributes;
    uint64_t
        record_bytes; /* from one record to the next, which hold a slab of each such variable */
    bool needs_more;  /* it failed only because the header goes on past the bytes given */
};

/* Parses the first `bytes` of a file. It succeeds only if every variable lies within the file. Free
 * the header after a failure too. */
bool classic_parse(const uint8_t *data, size_t bytes, uint64_t file_bytes,
                   struct classic_header *header, struct error *error);
void classic_free(struct classic_header *header);
