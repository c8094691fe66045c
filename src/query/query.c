#include "src/query/query.h"

bool query_is_of_values(const struct query *query, const struct syntax *node)
{
    return node <= (query->value[1] ? query->value[1] : query->value[0]);
}

bool query_has_cells(const struct query *query)
{
    return query->along_axes &&
           (box_count(&query->format.shape) != 1 || query->grouped != NO_AXIS ||
            reduction_needs_cells(&query->reduction));
}

size_t query_element_bytes(const struct query *query)
{
    size_t bytes = 0;
    for (int i = 0; i < query->computation->arrays; i++)
        if (query_generates(query) || array_source_is_read(query_source(query, i)))
            bytes += array_element_bytes(&query->computation->array[i]);
    return bytes;
}

uint64_t query_bytes(const struct query *query)
{
    uint64_t bytes = box_count(query_region(query)) * query_element_bytes(query);
    for (const struct array_source *source = query->arrays.source;
         source < query->arrays.source + query->arrays.count; source++)
        bytes += source->kind == SOURCE_ELEMENTS ? array_held_bytes(&source->array) : 0;
    return bytes;
}

const struct array_source *query_source(const struct query *query, int array)
{
    return &query->arrays.source[query->computation->array[array].source];
}

const struct input *query_input_of(const struct query *query, int array)
{
    const struct array_source *source = query_generates(query) ? NULL : query_source(query, array);
    return source && array_source_is_read(source) && !source->feed ? source->input : NULL;
}

struct feed *query_feed_of(const struct query *query, int array)
{
    return query_generates(query) ? NULL : query_source(query, array)->feed;
}

struct box query_cells(const struct query *query)
{
    struct box cells = box_flatten(query_region(query), query->reduced);
    if (query->grouped != NO_AXIS)
        cells.size[query->grouped] = query->groups.count;
    for (int d = 0; d < cells.ndim; d++)
        if (query_is_mapped(query, d))
            cells.size[d] = query->computation->map.targets[d];
    return cells;
}

struct box query_result_box(const struct query *query, const struct box *box, uint64_t layer)
{
    const struct box part = box_project(box, query_region(query), query->dropped);
    if (query->layers == 0)
        return part;
    struct box layered = {part.ndim + 1, {layer}, {1}};
    memcpy(layered.start + 1, part.start, part.ndim * sizeof *part.start);
    memcpy(layered.size + 1, part.size, part.ndim * sizeof *part.size);
    return layered;
}

static struct box chunk_on_region(const struct query *query)
{
    struct box chunk = {.ndim = query_region(query)->ndim};
    for (int d = 0, axis = query->layers > 0; d < chunk.ndim; d++)
        chunk.size[d] = axis_in(query->dropped, d) ? 1 : query->format.chunk.size[axis++];
    return chunk;
}

struct box query_output_chunk(const struct query *query)
{
    const struct box chunk = chunk_on_region(query);
    return box_flatten(&chunk, query->reduced);
}

/* A histogram is stored in one go. */
struct box query_target_chunk(const struct query *query)
{
    const struct sparse_map *map = &query->computation->map;
    const struct box chunk = query->format.chunked ? chunk_on_region(query) : query_cells(query);
    return box_flatten(&chunk,
                       query->format.chunked || map->kind == MAP_BINS ? ~map->axes : UINT32_MAX);
}

const char *query_axis_name(const struct query *query, int axis)
{
    if (axis == query->grouped && groups_pool_years(&query->groups))
        return date_key_names[query->groups.key];
    return query->targets.name[axis] ? query->targets.name[axis] : query->domain.name[axis];
}

uint64_t query_chunk_groups(const struct query *query)
{
    return query->format.chunked && query->grouped != NO_AXIS
               ? query->format.chunk.size[query_axis_of_groups(query)]
               : 1;
}

uint64_t query_chunk_layers(const struct query *query)
{
    return query->format.chunked && query->layers > 0 ? query->format.chunk.size[0] : 1;
}

bool query_blame_inputs(const struct query *query, struct error *error)
{
    const int count = query->scope.inputs;
    char names[sizeof error->text / 2] = "";
    for (int i = 0; i < count; i++) {
        const struct operand *name = &query->scope.input[i].name;
        text_append(names, sizeof names, "%s%s:%s",
                    i == 0          ? ""
                    : i + 1 < count ? ", "
                                    : " and ",
                    name->file, name->dataset);
    }
    if (count > 0)
        error_prefix(error, "%s", names);
    return false;
}

int query_axis_of_groups(const struct query *query)
{
    return (query->layers > 0) +
           __builtin_popcount(~query->dropped & (((axis_mask)1 << query->grouped) - 1));
}
