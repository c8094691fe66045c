#include "src/storage/chunks.h"

#include "src/storage/decoder.h"
#include "src/storage/io.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Whatever goes wrong here is left for H5Dread to fill in or to explain: asking for the size of an
 * unwritten chunk is an error in some versions. */
static struct stored_chunk fetch_from_library(hid_t dataset, const struct box *chunk,
                                              const struct buffer *data)
{
    struct stored_chunk stored = {0};
    hsize_t start[MAX_NDIM], bytes = 0;
    h5_sizes(chunk->start, chunk->ndim, start);
    h5_lock();
    if (H5Dget_chunk_storage_size(dataset, start, &bytes) >= 0 && bytes > 0 &&
        bytes <= data->bytes && bytes <= UINT32_MAX) {
#if H5_VERSION_GE(2, 0, 0)
        size_t room = data->bytes;
        herr_t status =
            H5Dread_chunk2(dataset, H5P_DEFAULT, start, &stored.skipped, data->data, &room);
#else
        herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, start, &stored.skipped, data->data);
#endif
        stored.bytes = status < 0 ? 0 : (uint32_t)bytes;
    }
    h5_unlock();
    return stored;
}

struct listing {
    struct chunks *chunks;
    uint64_t last; /* the highest number among the chunks noted */
    size_t largest;
};

static int note_chunk(const hsize_t *start, unsigned skipped, haddr_t address, hsize_t bytes,
                      void *data)
{
    struct listing *listing = data;
    const struct box *shape = &listing->chunks->layout->chunk;
    uint64_t element[MAX_NDIM], number;
    for (int d = 0; d < shape->ndim; d++) {
        element[d] = start[d];
        if (start[d] % shape->size[d] != 0)
            return H5_ITER_ERROR;
    }
    if (!grid_locate(&listing->chunks->grid, element, &number))
        return H5_ITER_CONT;
    struct stored_chunk *entry = &listing->chunks->index[number];
    if (entry->bytes != 0 || bytes > UINT32_MAX)
        return H5_ITER_ERROR;
    *entry = (struct stored_chunk){address, (uint32_t)bytes, skipped};
    listing->last = number > listing->last ? number : listing->last;
    listing->largest = bytes > listing->largest ? bytes : listing->largest;
    return H5_ITER_CONT;
}

static bool reads_alike_both_ways(const struct chunks *chunks, uint64_t number)
{
    struct box chunk = grid_whole_box(&chunks->grid, number);
    struct buffer ours = {0}, theirs = {0};
    struct stored_chunk stored;
    struct error ignored;
    size_t capacity = decoder_size_for(chunks->layout, 0).bytes[0];
    bool agrees = buffer_open(&ours, capacity, &ignored) &&
                  buffer_open(&theirs, capacity, &ignored) &&
                  chunks_fetch(chunks, &chunk, &ours, &stored, &ignored) &&
                  fetch_from_library(chunks->dataset, &chunk, &theirs).bytes == stored.bytes &&
                  memcmp(ours.data, theirs.data, stored.bytes) == 0;
    buffer_close(&ours);
    buffer_close(&theirs);
    return agrees;
}

/* A version of the library lists a kind of index rightly or wrongly in every file. So once a kind
 * has passed, a compressed chunk's size is check enough, which spares a series a read in each file.
 */
static bool index_agrees(const struct chunks *chunks, uint64_t number)
{
    static atomic_bool has_passed[H5D_CHUNK_IDX_NTYPES];
    const struct box chunk = grid_whole_box(&chunks->grid, number);
    const uint32_t listed = chunks_find(chunks, &chunk)->bytes;
    H5D_chunk_index_t kind;
    hsize_t start[MAX_NDIM], bytes = 0;
    h5_sizes(chunk.start, chunk.ndim, start);
    if (H5Dget_chunk_index_type(chunks->dataset, &kind) < 0)
        return false;
    if (has_passed[kind] && listed > 0 && listed < layout_bytes(chunks->layout, &chunk))
        return H5Dget_chunk_storage_size(chunks->dataset, start, &bytes) >= 0 && bytes == listed;
    const bool agrees = reads_alike_both_ways(chunks, number);
    has_passed[kind] = agrees && listed > 0;
    return agrees;
}

static bool has_user_block(hid_t dataset)
{
    hid_t file = H5Iget_file_id(dataset), creation = H5Fget_create_plist(file);
    hsize_t bytes = 1;
    H5Pget_userblock(creation, &bytes);
    h5_close(creation);
    h5_close(file);
    return bytes > 0;
}

#ifdef HAVE_H5DCHUNK_ITER
static bool listing_pays(const struct layout *layout)
{
    (void)layout;
    return true;
}

/* The library visits each node of its index once. With a small cache it reuses their memory, where
 * it would otherwise spend half its time on page faults. */
static bool list_chunks(struct listing *listing)
{
    hid_t dataset = listing->chunks->dataset;
    h5_resize_metadata_cache(dataset, 128 * KIB);
    const bool ok = H5Dchunk_iter(dataset, H5P_DEFAULT, note_chunk, listing) >= 0;
    h5_resize_metadata_cache(dataset, METADATA_CACHE_BYTES);
    return ok;
}
#else
/* An older library scans its whole index for each chunk that it is asked about. It scans half on
 * average, and an entry takes as long as a job does for 32 bytes, so this adds 6% at most. */
static bool listing_pays(const struct layout *layout)
{
    return grid_over(&layout->shape, &layout->chunk).count <=
           layout_bytes(layout, &layout->chunk) / 256;
}

static bool list_chunks(struct listing *listing)
{
    const struct chunks *chunks = listing->chunks;
    bool ok = true;
    for (uint64_t i = 0; ok && i < chunks->grid.count; i++) {
        struct box chunk = grid_whole_box(&chunks->grid, i);
        hsize_t start[MAX_NDIM], bytes = 0;
        haddr_t address;
        unsigned skipped = 0;
        h5_sizes(chunk.start, chunk.ndim, start);
        ok = H5Dget_chunk_info_by_coord(chunks->dataset, start, &skipped, &address, &bytes) >= 0 &&
             (bytes == 0 || note_chunk(start, skipped, address, bytes, listing) == H5_ITER_CONT);
    }
    return ok;
}
#endif

/* Versions of the library differ on whether an address counts the user block, and list wrong
 * positions when the unlimited axis is not the first. Listing every chunk does not pay for a small
 * slice. */
bool chunks_can_index(hid_t dataset, const struct layout *layout, const struct box *region,
                      size_t limit)
{
    uint64_t needed = grid_over(region, &layout->chunk).count;
    return needed >= 2 && needed <= limit / sizeof(struct stored_chunk) &&
           needed >= grid_over(&layout->shape, &layout->chunk).count / 16 && listing_pays(layout) &&
           !layout->inner_unlimited && !has_user_block(dataset);
}

/* The index is on the heap, since mapping and unmapping memory for each file of a series would
 * interrupt every thread. A job can do without it, if there is no room. */
static void make_index(struct chunks *chunks, size_t limit)
{
    struct listing listing = {chunks, 0, 0};
    if (chunks_can_index(chunks->dataset, chunks->layout, &chunks->grid.region, limit))
        chunks->index = calloc(chunks->grid.count, sizeof *chunks->index);
    if (chunks->index && list_chunks(&listing) && index_agrees(chunks, listing.last))
        chunks->largest = listing.largest;
    else
        chunks_close(chunks);
}

void chunks_open(struct chunks *chunks, hid_t dataset, int descriptor, const struct layout *layout,
                 const struct box *region, size_t index_limit)
{
    *chunks =
        (struct chunks){dataset, descriptor, layout, grid_over(region, &layout->chunk), NULL, 0};
    make_index(chunks, index_limit);
}

void chunks_close(struct chunks *chunks)
{
    free(chunks->index);
    chunks->index = NULL;
}

size_t chunks_index_bytes(const struct chunks *chunks)
{
    return chunks->index ? chunks->grid.count * sizeof *chunks->index : 0;
}

size_t chunks_largest(hid_t dataset, const struct layout *layout, const struct box *region)
{
    struct grid grid = grid_over(region, &layout->chunk);
    size_t largest = 0;
    for (uint64_t i = 0; i < grid.count; i++) {
        struct box chunk = grid_whole_box(&grid, i);
        hsize_t start[MAX_NDIM], bytes = 0;
        h5_sizes(chunk.start, chunk.ndim, start);
        if (H5Dget_chunk_storage_size(dataset, start, &bytes) >= 0 && bytes > largest)
            largest = bytes;
    }
    return largest;
}

const struct stored_chunk *chunks_find(const struct chunks *chunks, const struct box *chunk)
{
    uint64_t number;
    return chunks->index && grid_locate(&chunks->grid, chunk->start, &number)
               ? &chunks->index[number]
               : NULL;
}

bool chunks_fetch(const struct chunks *chunks, const struct box *chunk, const struct buffer *data,
                  struct stored_chunk *stored, struct error *error)
{
    const struct layout *layout = chunks->layout;
    const struct stored_chunk *listed = chunks_find(chunks, chunk);
    if (listed) {
        *stored = *listed;
        if (stored->bytes > data->bytes)
            stored->bytes = 0;
        if (!io_read(chunks->descriptor, data->data, stored->bytes, stored->address, error))
            return false;
    } else {
        *stored = fetch_from_library(chunks->dataset, chunk, data);
    }
    for (int d = 0; d < chunk->ndim && layout->raw_edges; d++)
        if (chunk->start[d] + chunk->size[d] > layout->shape.size[d])
            stored->skipped = UINT32_MAX;
    return true;
}
