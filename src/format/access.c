#include "src/format/access.h"

#include "src/core/budget.h"
#include "src/format/file.h"
#include "src/format/io.h"

#include <stdlib.h>
#include <sys/param.h>

/* To decode, a library holds the stored chunk and a buffer that grows by doubling. */
enum { LIBRARY_CHUNKS = 3 };

/* Part of an unfiltered chunk is read at the same speed as all of it from about this size on. */
#define CHUNK_PART_BYTES (16 * KIB)

static const struct chunk_functions *chunks_of(const struct variable *variable)
{
    return variable->file->format->chunks;
}

bool access_is_sparse(const struct variable *variable)
{
    return chunks_of(variable)->count_written(variable) <
           grid_over(&variable->layout.shape, &variable->layout.chunk).count / 100;
}

bool access_meets_holes(const struct variable *variable)
{
    const struct layout *layout = &variable->layout;
    if (!layout->no_fill || box_count(&layout->shape) == 0)
        return false;
    return layout->storage == STORAGE_CHUNKED ? chunks_of(variable)->count_written(variable) <
                                                    grid_over(&layout->shape, &layout->chunk).count
                                              : layout->is_unwritten;
}

/* Listing every chunk does not pay for a small slice. Checking the list takes memory for two
 * chunks, which a job that is about to be refused does not have. */
static bool can_index(const struct variable *variable, const struct read_terms *terms,
                      const struct box *region, size_t limit)
{
    const struct layout *layout = &variable->layout;
    const uint64_t needed = grid_over(region, &layout->chunk).count;
    return needed >= 2 && needed <= limit / sizeof(struct stored_chunk) &&
           needed >= grid_over(&layout->shape, &layout->chunk).count / 16 &&
           layout_bytes(layout, &layout->chunk) <
               budget_share(terms->budget, SHARE_CHECKED_CHUNK) &&
           chunks_of(variable)->can_list(variable);
}

/* Such chunks are as good as contiguous storage, even through a library. */
static bool has_long_plain_runs(const struct layout *layout)
{
    if (layout->storage != STORAGE_CHUNKED || layout->filters > 0)
        return false;
    struct box first = box_intersect(&layout->chunk, &layout->shape);
    return runs_of(&first, &layout->chunk, &layout->shape).length * layout->item_bytes >= MIB;
}

/* Other unfiltered chunks are read in parts only with an index, since a library would make a system
 * call for each of their short runs. */
static bool is_read_in_parts(const struct variable *variable, const struct read_terms *terms,
                             const struct box *region)
{
    const struct layout *layout = &variable->layout;
    return has_long_plain_runs(layout) ||
           (layout->storage == STORAGE_CHUNKED && layout->filters == 0 &&
            layout_bytes(layout, &layout->chunk) >= 4 * CHUNK_PART_BYTES &&
            can_index(variable, terms, region, budget_share(terms->budget, SHARE_LEAST_INDEX)));
}

/* A library reads part of a large unfiltered chunk without holding all of it. */
static bool is_read_by_chunk(const struct layout *layout, const struct read_terms *terms)
{
    return layout->storage == STORAGE_CHUNKED && !has_long_plain_runs(layout) &&
           (layout->filters > 0 ||
            layout_bytes(layout, &layout->chunk) <= budget_share(terms->budget, SHARE_PLAIN_CHUNK));
}

static enum read_path choose_path(const struct variable *variable, const struct read_terms *terms,
                                  const struct box *region)
{
    const struct layout *layout = &variable->layout;
    if (terms->library_only || !layout->standard_type || layout->type != terms->type)
        return READ_FORMAT;
    if (is_read_in_parts(variable, terms, region))
        return READ_CHUNK_PARTS;
    if (is_read_by_chunk(layout, terms) && decoder_knows(layout))
        return READ_CHUNKS;
    return layout->offset != NO_OFFSET ? READ_CONTIGUOUS : READ_FORMAT;
}

static size_t largest_chunk(const struct variable *variable, const struct box *region)
{
    const struct grid grid = grid_over(region, &variable->layout.chunk);
    size_t largest = 0;
    for (uint64_t i = 0; i < grid.count; i++) {
        const struct box chunk = grid_whole_box(&grid, i);
        const size_t bytes = chunks_of(variable)->stored_bytes(variable, &chunk);
        largest = MAX(largest, bytes);
    }
    return largest;
}

struct read_needs access_needs(const struct variable *variable, const struct read_terms *terms,
                               const struct box *region)
{
    const struct layout *layout = &variable->layout;
    const enum read_path path = choose_path(variable, terms, region);
    struct read_needs needs = {.library =
                                   path == READ_FORMAT && variable->file->format->reads_in_library};
    size_t chunk_bytes = saturated_product(box_count(&layout->chunk), layout->stored_item_bytes);
    if (path == READ_CHUNK_PARTS && !has_long_plain_runs(layout))
        needs.unit = grid_of_slabs(&layout->chunk, CHUNK_PART_BYTES / layout->item_bytes).first;
    if (path == READ_CHUNK_PARTS || !is_read_by_chunk(layout, terms))
        return needs;
    needs.decodes = true;
    needs.unit = layout->chunk;
    if (path == READ_FORMAT) {
        needs.shared_bytes = LIBRARY_CHUNKS * chunk_bytes;
    } else {
        needs.suits_device = decoder_format(layout, &needs.format);
        /* Where chunks are large and few, their real sizes may leave room for more threads. */
        bool few = chunk_bytes > budget_share(terms->budget, SHARE_SMALL_CHUNK) &&
                   grid_over(region, &layout->chunk).count < 10000;
        needs.decoder = decoder_size_for(layout, few ? largest_chunk(variable, region) : 0);
    }
    return needs;
}

/* The index is on the heap, since mapping and unmapping memory for each file of a series would
 * interrupt every thread. A job can do without it, if there is no room. */
void access_open(struct access *access, struct variable *variable, const struct read_terms *terms,
                 const struct box *region, size_t index_limit)
{
    *access = (struct access){variable_hold(variable), choose_path(variable, terms, region),
                              .index = NULL};
    if (access->path != READ_CHUNKS && access->path != READ_CHUNK_PARTS)
        return;
    access->grid = grid_over(region, &variable->layout.chunk);
    struct stored_chunk *index = can_index(variable, terms, region, index_limit)
                                     ? calloc(access->grid.count, sizeof *index)
                                     : NULL;
    if (index && chunks_of(variable)->list(variable, &access->grid, index))
        access->index = index;
    else
        free(index);
    for (uint64_t i = 0; access->index && i < access->grid.count; i++)
        access->largest = MAX(access->largest, access->index[i].bytes);
}

void access_close(struct access *access)
{
    free(access->index);
    variable_close(access->variable);
    *access = (struct access){0};
}

size_t access_index_bytes(const struct access *access)
{
    return access->index ? access->grid.count * sizeof *access->index : 0;
}

const struct stored_chunk *access_find_chunk(const struct access *access, const struct box *chunk)
{
    uint64_t number;
    return access->index && grid_locate(&access->grid, chunk->start, &number)
               ? &access->index[number]
               : NULL;
}

bool access_fetch_chunk(const struct access *access, const struct box *chunk,
                        const struct buffer *data, struct stored_chunk *stored, struct error *error)
{
    const struct variable *variable = access->variable;
    const struct stored_chunk *listed = access_find_chunk(access, chunk);
    *stored = listed ? *listed : chunks_of(variable)->fetch(variable, chunk, data);
    if (stored->bytes > data->bytes)
        stored->bytes = 0;
    for (int d = 0; d < chunk->ndim && variable->layout.raw_edges; d++)
        if (chunk->start[d] + chunk->size[d] > variable->layout.shape.size[d])
            stored->skipped = UINT32_MAX;
    return !listed ||
           io_read(variable->file->descriptor, data->data, stored->bytes, stored->address, error);
}
