#include "src/write/compression.h"

#include "src/codec/codecs.h"
#include "src/core/memory.h"
#include "src/core/parse.h"

#include <string.h>

static void add(struct filters *filters, struct filter filter)
{
    filters->filter[filters->count++] = filter;
}

static void add_codec(struct filters *filters, const struct compression *compression,
                      size_t item_bytes)
{
    /* Bitshuffle's first two parameters are the version of the library that defined its format. */
    if (compression->codec == FILTER_BITSHUFFLE) {
        add(filters, (struct filter){FILTER_BITSHUFFLE, 5, {0, 4, item_bytes, 0, WITH_LZ4}, ""});
    } else if (compression->codec != 0) {
        add(filters, (struct filter){FILTER_SHUFFLE, 1, {item_bytes}, ""});
        add(filters, (struct filter){compression->codec, 1, {compression->level}, ""});
    }
}

bool compression_parse(const char *text, struct compression *compression, struct error *error)
{
    static const struct {
        const char *name;
        int codec, usual, lowest, highest; /* levels */
    } known[] = {{"none", 0, 0, 0, 0},
                 {"gzip", FILTER_DEFLATE, 4, 0, 9},
                 {"zstd", FILTER_ZSTD, 3, 1, MAX_ZSTD_LEVEL},
                 {"bslz4", FILTER_BITSHUFFLE, 0, 0, 0}};
    const size_t length = strcspn(text, ":");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        uint64_t level = known[i].usual;
        struct filters filters = {0};
        if (strlen(known[i].name) != length || strncmp(text, known[i].name, length) != 0 ||
            (text[length] && known[i].highest == 0))
            continue;
        if (text[length] &&
            !parse_count(text + length + 1, known[i].lowest, known[i].highest, &level, error))
            return false;
        *compression =
            (struct compression){true, known[i].codec, (int)level, compression->adds_checksum};
        add_codec(&filters, compression, 1);
        return filters.count == 0 || codec_encoder_for(&filters.filter[filters.count - 1]) ||
               FAIL_USAGE(error, "this cudist was built without the library for %s", known[i].name);
    }
    return FAIL_USAGE(error, "'%s' is not gzip[:LEVEL], zstd[:LEVEL], bslz4 or none", text);
}

bool compression_filters(const struct compression *compression, const struct filter *had, int count,
                         size_t item_bytes, struct filters *filters)
{
    bool had_checksum = false;
    *filters = (struct filters){0};
    for (int i = 0; i < count; i++) {
        had_checksum |= had[i].id == FILTER_FLETCHER32;
        if (compression->is_given)
            continue;
        if (i == MAX_OUTPUT_FILTERS - 1 ||
            (had[i].id != FILTER_SHUFFLE && had[i].id != FILTER_FLETCHER32 &&
             !codec_encoder_for(&had[i])))
            return false;
        add(filters, had[i]);
    }
    add_codec(filters, compression, item_bytes);
    if (had_checksum ? compression->is_given : compression->adds_checksum)
        add(filters, (struct filter){.id = FILTER_FLETCHER32});
    return true;
}

bool filters_equal(const struct filters *filters, const struct filter *other, int count)
{
    bool equal = filters->count == count;
    for (int i = 0; equal && i < count; i++)
        equal =
            filters->filter[i].id == other[i].id &&
            memcmp(filters->filter[i].parameter, other[i].parameter, sizeof other->parameter) == 0;
    return equal;
}
