/* The filters that an output's chunks go through. */
#pragma once

#include "src/codec/filter.h"
#include "src/core/error.h"

/* What --compress and --checksum ask for. Zeroed, it asks for no change. */
struct compression {
    bool is_given;
    int codec; /* a filter's id, or 0 for none */
    int level;
    bool adds_checksum;
};

/* In the order of writing. */
enum { MAX_OUTPUT_FILTERS = 5 };

struct filters {
    int count;
    struct filter filter[MAX_OUTPUT_FILTERS];
};

/* Takes "none", "gzip[:LEVEL]", "zstd[:LEVEL]" or "bslz4". */
bool compression_parse(const char *text, struct compression *compression, struct error *error);

/* A GPU's deflate compresses about as well as zlib's level 4. */
static inline bool compression_suits_device(int codec, int level)
{
    return codec == FILTER_DEFLATE && level >= 1 && level <= 4;
}

static inline bool compression_needs_chunks(const struct compression *compression)
{
    return compression->codec != 0 || compression->adds_checksum;
}

/* Sets the filters for elements of this size, from the `count` that they had. False if cudist
 * cannot apply one that is to stay. */
bool compression_filters(const struct compression *compression, const struct filter *had, int count,
                         size_t item_bytes, struct filters *filters);

bool filters_equal(const struct filters *filters, const struct filter *other, int count);
