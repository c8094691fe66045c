#include "src/format/hdf5/chunks.h"

#include "src/format/hdf5/library.h"
#include "src/format/io.h"

#include <stdatomic.h>
#include <sys/param.h>

/* Asking for the size of an unwritten chunk is an error in some versions of the library. */
static uint64_t stored_bytes(const struct variable *variable, const struct box *chunk)
{
    hsize_t start[MAX_NDIM], bytes = 0;
    if (!chunk)
        return H5Dget_storage_size(variable->handle);
    h5_sizes(chunk->start, chunk->ndim, start);
    h5_lock();
    const bool ok = H5Dget_chunk_storage_size(variable->handle, start, &bytes) >= 0;
    h5_unlock();
    return ok ? bytes : 0;
}

static uint64_t count_written(const struct variable *variable)
{
    hsize_t written = 0;
    hid_t space = H5Dget_space(variable->handle);
    const bool ok = H5Dget_num_chunks(variable->handle, space, &written) >= 0;
    h5_close(space);
    return ok ? written : UINT64_MAX;
}

/* Whatever goes wrong here is left for H5Dread to fill in or to explain. */
static struct stored_chunk fetch(const struct variable *variable, const struct box *chunk,
                                 const struct buffer *data)
{
    struct stored_chunk stored = {0};
    hsize_t start[MAX_NDIM], bytes = 0;
    h5_sizes(chunk->start, chunk->ndim, start);
    h5_lock();
    if (H5Dget_chunk_storage_size(variable->handle, start, &bytes) >= 0 && bytes > 0 &&
        bytes <= data->bytes && bytes <= UINT32_MAX) {
#if H5_VERSION_GE(2, 0, 0)
        size_t room = data->bytes;
        herr_t status = H5Dread_chunk2(variable->handle, H5P_DEFAULT, start, &stored.skipped,
                                       data->data, &room);
#else
        herr_t status =
            H5Dread_chunk(variable->handle, H5P_DEFAULT, start, &stored.skipped, data->data);
#endif
        stored.bytes = status < 0 ? 0 : (uint32_t)bytes;
    }
    h5_unlock();
    return stored;
}

struct listing {
    const struct variable *variable;
    const struct grid *grid;
    struct stored_chunk *index;
    uint64_t last; /* the highest number among the chunks noted */
};

static int note_chunk(const hsize_t *start, unsigned skipped, haddr_t address, hsize_t bytes,
                      void *data)
{
    struct listing *listing = data;
    const struct box *shape = &listing->variable->layout.chunk;
    uint64_t element[MAX_NDIM], number;
    for (int d = 0; d < shape->ndim; d++) {
        element[d] = start[d];
        if (start[d] % shape->size[d] != 0)
            return H5_ITER_ERROR;
    }
    if (!grid_locate(listing->grid, element, &number))
        return H5_ITER_CONT;
    struct stored_chunk *entry = &listing->index[number];
    if (entry->bytes != 0 || bytes > UINT32_MAX)
        return H5_ITER_ERROR;
    *entry = (struct stored_chunk){address, (uint32_t)bytes, skipped};
    listing->last = MAX(listing->last, number);
    return H5_ITER_CONT;
}

static bool reads_alike_both_ways(const struct variable *variable, const struct box *chunk,
                                  struct stored_chunk listed)
{
    struct buffer ours = {0}, theirs = {0};
    struct error ignored;
    const bool agrees =
        listed.bytes == stored_bytes(variable, chunk) &&
        (listed.bytes == 0 ||
         (buffer_open(&ours, listed.bytes, &ignored) &&
          buffer_open(&theirs, listed.bytes, &ignored) &&
          io_read(variable->file->descriptor, ours.data, listed.bytes, listed.address, &ignored) &&
          fetch(variable, chunk, &theirs).bytes == listed.bytes &&
          memcmp(ours.data, theirs.data, listed.bytes) == 0));
    buffer_close(&ours);
    buffer_close(&theirs);
    return agrees;
}

/* A version of the library lists a kind of index rightly or wrongly in every file. So once a kind
 * has passed, a compressed chunk's size is check enough, which spares a series a read in each file.
 */
static bool index_agrees(const struct listing *listing)
{
    static atomic_bool has_passed[H5D_CHUNK_IDX_NTYPES];
    const struct variable *variable = listing->variable;
    const struct box chunk = grid_whole_box(listing->grid, listing->last);
    const struct stored_chunk listed = listing->index[listing->last];
    H5D_chunk_index_t kind;
    if (H5Dget_chunk_index_type(variable->handle, &kind) < 0)
        return false;
    if (has_passed[kind] && listed.bytes > 0 &&
        listed.bytes < layout_bytes(&variable->layout, &chunk))
        return stored_bytes(variable, &chunk) == listed.bytes;
    const bool agrees = reads_alike_both_ways(variable, &chunk, listed);
    has_passed[kind] = agrees && listed.bytes > 0;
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
    hid_t dataset = listing->variable->handle;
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
    bool ok = true;
    for (uint64_t i = 0; ok && i < listing->grid->count; i++) {
        struct box chunk = grid_whole_box(listing->grid, i);
        hsize_t start[MAX_NDIM], bytes = 0;
        haddr_t address;
        unsigned skipped = 0;
        h5_sizes(chunk.start, chunk.ndim, start);
        ok = H5Dget_chunk_info_by_coord(listing->variable->handle, start, &skipped, &address,
                                        &bytes) >= 0 &&
             (bytes == 0 || note_chunk(start, skipped, address, bytes, listing) == H5_ITER_CONT);
    }
    return ok;
}
#endif

/* Versions of the library differ on whether an address counts the user block, and list wrong
 * positions when the one unlimited axis is not the first. */
static bool can_list(const struct variable *variable)
{
    const axis_mask unlimited = variable->layout.unlimited;
    return listing_pays(&variable->layout) &&
           (__builtin_popcount(unlimited) != 1 || unlimited == 1) &&
           !has_user_block(variable->handle);
}

static bool list(const struct variable *variable, const struct grid *grid,
                 struct stored_chunk *index)
{
    struct listing listing = {variable, grid, index, 0};
    return list_chunks(&listing) && index_agrees(&listing);
}

const struct chunk_functions h5_chunks = {stored_bytes, count_written, can_list, list, fetch};
