#include "src/write/chunking.h"

#include "src/core/parse.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static bool parse_named_side(const char *item, struct chunk_request *request, struct error *error)
{
    const char *value = strchr(item, '=');
    const int d = request->sides.ndim;
    if (!value || value == item || d == MAX_NDIM ||
        (size_t)(value - item) >= sizeof request->name->text)
        return FAIL_USAGE(error, "'%s' is not a dimension with a length, such as time=-1 or lat=32",
                          item);
    snprintf(request->name[d].text, sizeof request->name->text, "%.*s", (int)(value - item), item);
    for (int other = 0; other < d; other++)
        if (strcmp(request->name[other].text, request->name[d].text) == 0)
            return FAIL_USAGE(error, "it names %s twice", request->name[d].text);
    request->sides.size[request->sides.ndim++] = UINT64_MAX;
    return strcmp(value + 1, "-1") == 0 ||
           parse_count(value + 1, 1, MAX_ARRAY_BYTES, &request->sides.size[d], error);
}

bool chunking_parse(const char *text, struct chunk_request *request, struct error *error)
{
    *request = (struct chunk_request){.kind = strchr(text, '=')          ? CHUNKS_BY_NAME
                                              : strpbrk(text, "kKmMgGB") ? CHUNKS_BY_SIZE
                                                                         : CHUNKS_BY_SHAPE};
    if (strchr(text, '/'))
        return FAIL_USAGE(error, "'%s' gives no lengths; write them as time=10,lat=32", text);
    if (request->kind == CHUNKS_BY_SIZE)
        return parse_size(text, 1, MAX_OUTPUT_CHUNK_BYTES, &request->bytes, error);
    if (request->kind == CHUNKS_BY_SHAPE)
        return parse_shape(text, &request->sides, error) &&
               (box_count(&request->sides) > 0 || FAIL_USAGE(error, "'%s' has a side of 0", text));
    struct text_list items = text_words(text, ", ");
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++)
        ok = parse_named_side(items.text[i], request, error);
    text_list_free(&items);
    return ok;
}

struct box chunking_of_rows(const struct chunked_array *array, uint64_t bytes)
{
    struct box chunk = array->shape;
    uint64_t room = MAX(bytes / array->item_bytes, 1);
    for (int d = chunk.ndim - 1; d >= 0; d--) {
        const uint64_t length = MAX(chunk.size[d], 1);
        chunk.size[d] = divide_up(length, divide_up(length, room));
        room /= chunk.size[d];
    }
    return chunk;
}

/* As many steps along the first axis as fit, or if not even one does, rows of one. */
static struct box whole_steps(const struct chunked_array *array, uint64_t bytes)
{
    struct box chunk = box_flatten(&array->shape, 1);
    const uint64_t step_bytes = saturated_product(box_count(&chunk), array->item_bytes);
    if (step_bytes == 0 || step_bytes > bytes)
        return chunking_of_rows(array, bytes);
    *chunk.size = bytes / step_bytes;
    return chunk;
}

static axis_mask apply_names(const struct chunk_request *request, const struct chunked_array *array,
                             struct box *chunk)
{
    axis_mask used = 0;
    for (int i = 0; i < request->sides.ndim; i++) {
        const char *name = request->name[i].text;
        bool has_name = false;
        for (int d = 0; d < chunk->ndim; d++)
            has_name |= texts_equal(array->name[d], name);
        for (int d = 0; d < chunk->ndim; d++) {
            if (has_name ? texts_equal(array->name[d], name)
                         : array->role[d] != ROLE_NONE && array->role[d] == role_of_name(name)) {
                chunk->size[d] = request->sides.size[i];
                used |= (axis_mask)1 << i;
            }
        }
    }
    return used;
}

axis_mask chunking_apply(const struct chunk_request *request, const struct chunked_array *array,
                         struct box *chunk)
{
    const bool fits_shape =
        request->kind == CHUNKS_BY_SHAPE && request->sides.ndim == array->shape.ndim;
    const axis_mask used = request->kind == CHUNKS_BY_NAME ? apply_names(request, array, chunk)
                           : fits_shape || request->kind == CHUNKS_BY_SIZE ? UINT32_MAX
                                                                           : 0;
    if (fits_shape)
        *chunk = request->sides;
    if (request->kind == CHUNKS_BY_SIZE)
        *chunk = whole_steps(array, request->bytes);
    for (int d = 0; d < chunk->ndim; d++)
        chunk->size[d] = MAX(MIN(chunk->size[d], array->shape.size[d]), 1);
    return used;
}

bool chunking_check_names(const struct chunk_request *request, axis_mask used, struct error *error)
{
    for (int i = 0; request->kind == CHUNKS_BY_NAME && i < request->sides.ndim; i++)
        if (!axis_in(used, i))
            return FAIL_USAGE(error, "--chunks: the output has no dimension '%s'",
                              request->name[i].text);
    return true;
}

bool chunking_check_size(const struct box *chunk, size_t item_bytes, struct error *error)
{
    return box_count(chunk) <= MAX_OUTPUT_CHUNK_BYTES / item_bytes ||
           FAIL_USAGE(error, "--chunks %s is past the limit of %s for a chunk",
                      box_describe(chunk).text, text_size(MAX_OUTPUT_CHUNK_BYTES).text);
}
