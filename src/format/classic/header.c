#include "src/format/classic/header.h"

#include "src/core/memory.h"
#include "src/core/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { TAG_DIMENSIONS = 10, TAG_VARIABLES, TAG_ATTRIBUTES };

/* After a fault every read gives zeros, so that the parser need not check each. */
struct parser {
    const uint8_t *data;
    size_t bytes, at;
    int count_bytes, offset_bytes;
    bool ran_out;
    const char *fault;
};

static bool is_sound(const struct parser *parser)
{
    return !parser->ran_out && !parser->fault;
}

static void require(struct parser *parser, bool holds, const char *fault)
{
    if (!holds && is_sound(parser))
        parser->fault = fault;
}

/* Everything is padded to 4 bytes. */
static const uint8_t *take(struct parser *parser, uint64_t bytes)
{
    const size_t left = parser->bytes - parser->at;
    if (is_sound(parser) && (bytes > left || roundup(bytes, 4) > left))
        parser->ran_out = true;
    if (!is_sound(parser))
        return NULL;
    parser->at += roundup(bytes, 4);
    return parser->data + parser->at - roundup(bytes, 4);
}

static uint64_t take_number(struct parser *parser, int bytes)
{
    const uint8_t *at = take(parser, bytes);
    uint64_t number = 0;
    for (int i = 0; at && i < bytes; i++)
        number = number << 8 | at[i];
    return number;
}

static uint64_t take_count(struct parser *parser)
{
    return take_number(parser, parser->count_bytes);
}

static char *take_name(struct parser *parser)
{
    const uint64_t length = take_count(parser);
    require(parser, length > 0 && length <= 4096, "a name is empty or too long");
    const char *at = (const char *)take(parser, length);
    return text_format("%.*s", at ? (int)length : 0, at ? at : "");
}

/* An empty list has a tag of 0. */
static uint64_t take_list(struct parser *parser, uint64_t tag)
{
    const uint64_t found = take_number(parser, 4), count = take_count(parser);
    require(parser, found == tag || (found == 0 && count == 0), "a list has the wrong tag");
    return count;
}

static struct classic_type take_type(struct parser *parser)
{
    static const enum dtype types[] = {DTYPE_INT8,    DTYPE_UINT8,   DTYPE_INT16, DTYPE_INT32,
                                       DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_UINT8, DTYPE_UINT16,
                                       DTYPE_UINT32,  DTYPE_INT64,   DTYPE_UINT64};
    const uint64_t index = take_number(parser, 4) - 1;
    require(parser, index < COUNT_OF(types), "a type is unknown");
    return (struct classic_type){types[index % COUNT_OF(types)], index == 1};
}

static void take_attributes(struct parser *parser, struct classic_attributes *list)
{
    for (uint64_t left = take_list(parser, TAG_ATTRIBUTES); left > 0 && is_sound(parser); left--) {
        list->attribute = array_with_room(list->attribute, list->count, sizeof *list->attribute);
        struct classic_attribute *attribute = &list->attribute[list->count++];
        attribute->name = take_name(parser);
        attribute->type = take_type(parser);
        attribute->count = take_count(parser);
        attribute->data =
            take(parser, saturated_product(attribute->count, dtype_size(attribute->type.type)));
    }
}

static void take_dimensions(struct parser *parser, struct classic_header *header)
{
    int unlimited = 0;
    for (uint64_t left = take_list(parser, TAG_DIMENSIONS); left > 0 && is_sound(parser); left--) {
        header->dimension =
            array_with_room(header->dimension, header->dimensions, sizeof *header->dimension);
        struct classic_dimension *dimension = &header->dimension[header->dimensions++];
        dimension->name = take_name(parser);
        dimension->length = take_count(parser);
        dimension->unlimited = dimension->length == 0;
        unlimited += dimension->unlimited;
        require(parser, unlimited <= 1, "two dimensions are unlimited");
        require(parser, dimension->length <= MAX_ARRAY_BYTES, "a dimension is too long");
    }
}

/* A variable with records gets a first axis of length 1, until their number is known. Its size in
 * the header is ignored, since that cannot hold 4 GiB. */
static void take_variable(struct parser *parser, const struct classic_header *header,
                          struct classic_variable *variable)
{
    *variable = (struct classic_variable){.name = take_name(parser)};
    const uint64_t ndim = take_count(parser);
    require(parser, ndim <= MAX_NDIM, "a variable has more than 32 axes");
    for (int d = 0; (uint64_t)d < ndim && is_sound(parser); d++) {
        variable->dimension[d] = take_count(parser);
        require(parser, variable->dimension[d] < header->dimensions,
                "a variable has an unknown dimension");
        if (!is_sound(parser))
            break;
        const struct classic_dimension *dimension = &header->dimension[variable->dimension[d]];
        require(parser, d == 0 || !dimension->unlimited,
                "the unlimited dimension is not a variable's first");
        variable->has_records |= dimension->unlimited;
        variable->shape.size[variable->shape.ndim++] = MAX(dimension->length, 1);
    }
    take_attributes(parser, &variable->attributes);
    variable->type = take_type(parser);
    take_count(parser);
    variable->offset = take_number(parser, parser->offset_bytes);
    require(parser,
            box_count(&variable->shape) <= MAX_ARRAY_BYTES / dtype_size(variable->type.type) &&
                variable->offset <= MAX_ARRAY_BYTES,
            "a variable is too large");
}

static uint64_t slab_bytes(const struct classic_variable *variable)
{
    return box_count(&variable->shape) * dtype_size(variable->type.type);
}

/* Variables follow one another, those with records last. A lone one of those is not padded. Gives
 * the offset of the first record. */
static uint64_t check_places(struct parser *parser, struct classic_header *header)
{
    uint64_t end = parser->at, first_record = 0;
    size_t with_records = 0;
    for (int records = 0; records < 2; records++) {
        for (size_t i = 0; i < header->variables; i++) {
            const struct classic_variable *variable = &header->variable[i];
            if (variable->has_records != records)
                continue;
            require(parser, variable->offset >= end, "variables overlap");
            end = variable->offset + slab_bytes(variable);
            if (records && with_records++ == 0)
                first_record = variable->offset;
            header->record_bytes += records ? roundup(slab_bytes(variable), 4) : 0;
        }
    }
    if (with_records == 1)
        header->record_bytes = end - first_record;
    require(parser, with_records == 0 || end - first_record <= header->record_bytes,
            "records overlap");
    return first_record;
}

static bool set_records(struct classic_header *header, uint64_t records, uint64_t file_bytes,
                        struct error *error)
{
    for (size_t i = 0; i < header->dimensions; i++)
        if (header->dimension[i].unlimited)
            header->dimension[i].length = records;
    for (size_t i = 0; i < header->variables; i++) {
        struct classic_variable *variable = &header->variable[i];
        const uint64_t slabs = variable->has_records ? records : 1;
        const uint64_t before = MIN(saturated_product(slabs - 1, header->record_bytes), INT64_MAX);
        const uint64_t end = variable->offset + before + slab_bytes(variable);
        if (slabs > 0 && end > file_bytes)
            return FAIL(error,
                        "it is truncated: it has %" PRIu64
                        " bytes, but its variable %s ends at %" PRIu64,
                        file_bytes, variable->name, end);
        if (variable->has_records)
            variable->shape.size[0] = records;
    }
    return true;
}

bool classic_parse(const uint8_t *data, size_t bytes, uint64_t file_bytes,
                   struct classic_header *header, struct error *error)
{
    struct parser parser = {.data = data, .bytes = bytes};
    const int version = (int)(take_number(&parser, 4) & 0xff);
    *header = (struct classic_header){0};
    require(&parser, version == 1 || version == 2 || version == 5, "its version is unknown");
    parser.count_bytes = version == 5 ? 8 : 4;
    parser.offset_bytes = version == 1 ? 4 : 8;
    uint64_t records = take_count(&parser);
    take_dimensions(&parser, header);
    take_attributes(&parser, &header->attributes);
    for (uint64_t left = take_list(&parser, TAG_VARIABLES); left > 0 && is_sound(&parser); left--) {
        header->variable =
            array_with_room(header->variable, header->variables, sizeof *header->variable);
        take_variable(&parser, header, &header->variable[header->variables++]);
    }
    const uint64_t first_record = is_sound(&parser) ? check_places(&parser, header) : 0;
    /* A file that was written as a stream has all ones for the number. */
    if (records == UINT64_MAX >> (64 - 8 * parser.count_bytes))
        records = header->record_bytes
                      ? divide_up(file_bytes - MIN(first_record, file_bytes), header->record_bytes)
                      : 0;
    require(&parser, records <= MAX_ARRAY_BYTES, "it has too many records");
    header->needs_more = parser.ran_out && bytes < file_bytes;
    if (parser.ran_out)
        return FAIL(error, "it is truncated or damaged: its netCDF-3 header does not end");
    if (parser.fault)
        return FAIL(error, "its netCDF-3 header is damaged: %s", parser.fault);
    return set_records(header, records, file_bytes, error);
}

static void free_attributes(struct classic_attributes *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->attribute[i].name);
    free(list->attribute);
}

void classic_free(struct classic_header *header)
{
    for (size_t i = 0; i < header->dimensions; i++)
        free(header->dimension[i].name);
    for (size_t i = 0; i < header->variables; i++) {
        free(header->variable[i].name);
        free_attributes(&header->variable[i].attributes);
    }
    free_attributes(&header->attributes);
    free(header->dimension);
    free(header->variable);
    *header = (struct classic_header){0};
}
