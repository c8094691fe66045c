#include "src/storage/dataset.h"

#include "src/storage/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* To decode, the library holds the stored chunk and a buffer that grows by doubling. */
enum { LIBRARY_CHUNKS = 3 };

/* A link may have led to another file. Sharing the library's descriptor means that both read the
 * same one, whatever happens to its name. */
static bool find_descriptor(struct dataset *dataset, struct error *error)
{
    hid_t file = H5Iget_file_id(dataset->id);
    void *handle = NULL;
    bool ok =
        H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 || FAIL_H5(error, "cannot read it");
    if (ok)
        dataset->descriptor = *(int *)handle;
    h5_close(file);
    return ok;
}

static bool open_classic(struct dataset *dataset, struct error *error)
{
    char *path = h5_file_name(dataset->id);
    struct stat now = {0};
    dataset->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool ok = (dataset->descriptor >= 0 && fstat(dataset->descriptor, &now) == 0) ||
              FAIL(error, "%s", strerror(errno));
    ok = ok && source_unchanged(path, &dataset->layout.classic.status, &now, error);
    dataset->path = READ_CLASSIC;
    free(path);
    return ok;
}

bool dataset_adopt_any(struct dataset *dataset, hid_t id, struct error *error)
{
    *dataset = (struct dataset){.id = id};
    return layout_read(id, &dataset->layout, error) &&
           (dataset->layout.storage == STORAGE_CLASSIC ? open_classic : find_descriptor)(dataset,
                                                                                         error);
}

bool dataset_adopt(struct dataset *dataset, hid_t id, const char *field, struct error *error)
{
    return dataset_adopt_any(dataset, id, error) &&
           layout_take_field(id, field, &dataset->layout, error) &&
           layout_check(&dataset->layout, error);
}

void dataset_close(struct dataset *dataset)
{
    chunks_close(&dataset->chunks);
    h5_close(dataset->id);
    if (dataset->layout.storage == STORAGE_CLASSIC && dataset->descriptor > 0)
        close(dataset->descriptor);
    dataset->id = dataset->descriptor = 0;
}

bool dataset_has_holes(const struct dataset *dataset)
{
    const struct layout *layout = &dataset->layout;
    if (!layout->no_fill || box_count(&layout->shape) == 0)
        return false;
    if (layout->storage != STORAGE_CHUNKED)
        return layout->storage == STORAGE_CONTIGUOUS && H5Dget_storage_size(dataset->id) == 0;
    hsize_t written = 0;
    hid_t space = H5Dget_space(dataset->id);
    H5Dget_num_chunks(dataset->id, space, &written);
    h5_close(space);
    return written < grid_over(&layout->shape, &layout->chunk).count;
}

/* Part of an unfiltered chunk is read at the same speed as all of it from about this size on. */
#define CHUNK_PART_BYTES (16 * KIB)

/* Such chunks are as good as contiguous storage, even through the library. */
static bool has_long_plain_runs(const struct layout *layout)
{
    if (layout->storage != STORAGE_CHUNKED || layout->filters > 0)
        return false;
    struct box first = box_intersect(&layout->chunk, &layout->shape);
    return runs_of(&first, &layout->chunk, &layout->shape).length * layout->item_bytes >= MIB;
}

/* Other unfiltered chunks are read in parts only with an index, since the library would make a
 * system call for each of their short runs. The limit is that of a virtual dataset's source in
 * a job with two inputs; with more, the library may have to read it after all. */
static bool is_read_in_parts(const struct dataset *dataset, const struct read_terms *terms,
                             const struct box *region)
{
    const struct layout *layout = &dataset->layout;
    return has_long_plain_runs(layout) ||
           (layout->storage == STORAGE_CHUNKED && layout->filters == 0 &&
            layout_bytes(layout, &layout->chunk) >= 4 * CHUNK_PART_BYTES &&
            layout_bytes(layout, &layout->chunk) < terms->budget / 2 &&
            chunks_can_index(dataset->id, layout, region, terms->budget / 512));
}

/* The library reads part of a large unfiltered chunk without holding all of it. */
static bool is_read_by_chunk(const struct layout *layout, const struct read_terms *terms)
{
    return layout->storage == STORAGE_CHUNKED && !has_long_plain_runs(layout) &&
           (layout->filters > 0 || layout_bytes(layout, &layout->chunk) <= terms->budget / 8);
}

static enum read_path choose_path(const struct dataset *dataset, const struct read_terms *terms,
                                  const struct box *region)
{
    const struct layout *layout = &dataset->layout;
    uint64_t bytes = layout_bytes(layout, &layout->shape);
    if (layout->storage == STORAGE_CLASSIC && layout->type == terms->type)
        return READ_CLASSIC;
    if (terms->library_only || !layout->standard_type || layout->type != terms->type)
        return READ_LIBRARY;
    if (is_read_in_parts(dataset, terms, region))
        return READ_CHUNK_PARTS;
    if (is_read_by_chunk(layout, terms) && decoder_knows(layout))
        return READ_CHUNKS;
    if (layout->storage == STORAGE_CONTIGUOUS && H5Dget_offset(dataset->id) < INT64_MAX - bytes &&
        H5Dget_storage_size(dataset->id) == bytes)
        return READ_CONTIGUOUS;
    return READ_LIBRARY;
}

struct read_needs dataset_needs(const struct dataset *dataset, const struct read_terms *terms,
                                const struct box *region)
{
    const struct layout *layout = &dataset->layout;
    const enum read_path path = choose_path(dataset, terms, region);
    struct read_needs needs = {.library = path == READ_LIBRARY};
    size_t chunk_bytes = saturated_product(box_count(&layout->chunk), layout->stored_item_bytes);
    if (path == READ_CHUNK_PARTS && !has_long_plain_runs(layout))
        needs.unit = grid_of_slabs(&layout->chunk, CHUNK_PART_BYTES / layout->item_bytes).first;
    if (path == READ_CHUNK_PARTS || !is_read_by_chunk(layout, terms))
        return needs;
    needs.decodes = true;
    needs.unit = layout->chunk;
    if (needs.library) {
        needs.shared_bytes = LIBRARY_CHUNKS * chunk_bytes;
    } else {
        needs.suits_device = decoder_format(layout, &needs.format);
        /* Where chunks are large and few, their real sizes may leave room for more threads. */
        bool few =
            chunk_bytes > terms->budget / 128 && grid_over(region, &layout->chunk).count < 10000;
        needs.decoder =
            decoder_size_for(layout, few ? chunks_largest(dataset->id, layout, region) : 0);
    }
    return needs;
}

void dataset_prepare(struct dataset *dataset, const struct read_terms *terms,
                     const struct box *region, size_t index_limit)
{
    const struct layout *layout = &dataset->layout;
    dataset->path = choose_path(dataset, terms, region);
    if (dataset->path == READ_CONTIGUOUS)
        dataset->offset = H5Dget_offset(dataset->id);
    if (dataset->path != READ_CHUNKS && dataset->path != READ_CHUNK_PARTS)
        return;
    /* Checking the index takes memory for two chunks, which a job that is about to be refused does
     * not have. */
    bool fits = layout_bytes(layout, &layout->chunk) < terms->budget / 2;
    chunks_open(&dataset->chunks, dataset->id, dataset->descriptor, layout, region,
                fits ? index_limit : 0);
}
