#include "src/storage/dataset_reader.h"

#include "src/storage/bytes.h"
#include "src/storage/io.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A call to pread costs about as much as copying this many bytes. */
#define CALL_BYTES (4 * KIB)

#define ROWS_BYTES (128 * KIB)

/* A row-major array in the dataset's file: the whole dataset, or a chunk without filters. */
struct extent {
    const struct box *box;
    uint64_t offset;
};

static bool read_runs(const struct dataset *dataset, struct extent extent, const struct box *box,
                      const struct box *frame, char *data, struct error *error)
{
    size_t item = dataset->layout.item_bytes;
    for (struct runs run = runs_of(box, extent.box, frame); runs_next(&run);) {
        if (!io_read(dataset->descriptor, data + run.to * item, run.length * item,
                     extent.offset + run.from * item, error))
            return false;
        if (dataset->layout.swapped)
            bytes_swap(data + run.to * item, run.length * item, item);
    }
    return true;
}

/* The box with its last axes made whole, as far as reading across the gaps is cheaper than a call
 * for each run. */
static struct box without_small_gaps(const struct box *whole, size_t item_bytes,
                                     const struct box *box)
{
    struct box wider = *box;
    uint64_t stride = item_bytes;
    for (int d = box->ndim - 1; d > 0; d--) {
        if ((whole->size[d] - box->size[d]) * stride > CALL_BYTES)
            break;
        wider.start[d] = whole->start[d];
        wider.size[d] = whole->size[d];
        stride *= wider.size[d];
    }
    return wider;
}

/* Short runs, as in a column of an N x 3 array, are picked out of whole rows. */
static bool read_extent(struct dataset_reader *reader, const struct dataset *dataset,
                        struct extent extent, const struct box *box, const struct box *frame,
                        char *data, struct error *error)
{
    const struct layout *layout = &dataset->layout;
    struct box wider = without_small_gaps(extent.box, layout->item_bytes, box);
    struct runs exact = runs_of(box, extent.box, frame);
    if (exact.length * layout->item_bytes > 4 * CALL_BYTES ||
        runs_of(&wider, extent.box, &wider).left >= exact.left)
        return read_runs(dataset, extent, box, frame, data, error);
    if (!reader->rows.data && !buffer_open(&reader->rows, ROWS_BYTES, error))
        return false;
    struct grid slabs = grid_of_slabs(&wider, ROWS_BYTES / layout->item_bytes);
    for (uint64_t i = 0; i < slabs.count; i++) {
        struct box slab = grid_box(&slabs, i);
        if (!box_meets(&slab, box))
            continue;
        struct box part = box_intersect(&slab, box);
        if (!read_runs(dataset, extent, &slab, &slab, reader->rows.data, error))
            return false;
        box_copy(&part, layout->item_bytes, &slab, reader->rows.data, frame, data);
    }
    return true;
}

/* Where other variables leave only small gaps, many records are read at once. */
static bool read_records(struct dataset_reader *reader, const struct dataset *dataset,
                         const struct box *box, const struct box *frame, char *data,
                         struct error *error)
{
    const struct layout *layout = &dataset->layout;
    const uint64_t stride = layout->classic.record_bytes, item = layout->item_bytes;
    struct box record = box_flatten(&layout->shape, 1), part = box_flatten(box, 1);
    const uint64_t record_bytes = layout_bytes(layout, &record);
    const uint64_t at_once = stride - record_bytes <= CALL_BYTES ? MAX(ROWS_BYTES / stride, 1) : 1;
    if (at_once > 1 && !reader->rows.data && !buffer_open(&reader->rows, ROWS_BYTES, error))
        return false;
    for (uint64_t done = 0; done < *box->size; done += at_once) {
        *record.start = *part.start = *box->start + done;
        const uint64_t offset = layout->classic.offset + *part.start * stride;
        if (at_once == 1) {
            if (!read_extent(reader, dataset, (struct extent){&record, offset}, &part, frame, data,
                             error))
                return false;
            continue;
        }
        const uint64_t count = MIN(at_once, *box->size - done);
        const struct box frame_record = box_flatten(frame, 1);
        const uint64_t frame_stride = layout_bytes(layout, &frame_record);
        if (!io_read(dataset->descriptor, reader->rows.data, (count - 1) * stride + record_bytes,
                     offset, error))
            return false;
        for (struct runs run = runs_of(&part, &record, frame); runs_next(&run);) {
            for (uint64_t i = 0; i < count; i++) {
                char *to = data + run.to * item + i * frame_stride;
                memcpy(to, (char *)reader->rows.data + run.from * item + i * stride,
                       run.length * item);
                if (layout->swapped)
                    bytes_swap(to, run.length * item, item);
            }
        }
    }
    return true;
}

static bool read_classic(struct dataset_reader *reader, const struct dataset *dataset,
                         const struct box *box, const struct box *frame, char *data,
                         struct error *error)
{
    const struct layout *layout = &dataset->layout;
    const struct box record = box_flatten(&layout->shape, 1);
    return layout->classic.record_bytes > layout_bytes(layout, &record)
               ? read_records(reader, dataset, box, frame, data, error)
               : read_extent(reader, dataset,
                             (struct extent){&layout->shape, layout->classic.offset}, box, frame,
                             data, error);
}

static bool explain_failed_read(const struct layout *layout, struct error *error)
{
    h5_take_reason(error);
    for (int i = 0; i < layout->filters; i++) {
        const struct filter *filter = &layout->filter[i];
        const char *package = codec_plugin_package(filter->id);
        if (H5Zfilter_avail(filter->id) <= 0)
            return FAIL(error,
                        "it needs the filter %s (number %d), which is not installed; install its "
                        "plugin, as from %s%s, and name the folder in HDF5_PLUGIN_PATH",
                        filter->name, filter->id, package ? "Debian's " : "PyPI's hdf5plugin",
                        package ? package : "");
    }
    return FAIL_WITHIN(error, "it is corrupt or cannot be read");
}

static bool call_library(const struct dataset *dataset, hid_t type, hid_t in_file, hid_t in_memory,
                         void *data, struct error *error)
{
    if (dataset->layout.storage == STORAGE_CLASSIC)
        return FAIL(error, "a netCDF-3 file can be the source of a virtual dataset only in boxes, "
                           "and of its own type");
    codecs_expect(&dataset->layout);
    return H5Dread(dataset->id, type, in_memory, in_file, H5P_DEFAULT, data) >= 0 ||
           explain_failed_read(&dataset->layout, error);
}

/* Where nothing was written and there is no fill value, the library leaves the memory as it is. */
bool dataset_read_selection(struct dataset_reader *reader, const struct dataset *dataset,
                            hid_t in_file, hid_t in_memory, void *data, struct error *error)
{
    hid_t type = layout_memory_type(&dataset->layout, reader->type);
    reader->library_reads++;
    bool ok = (!dataset->layout.no_fill ||
               h5_fill(reader->type, reader->unwritten, in_memory, data, error)) &&
              call_library(dataset, type, in_file, in_memory, data, error);
    h5_close(type);
    return ok;
}

/* Asking for the size of an unwritten chunk is an error in some versions of the library. */
static bool is_unwritten(const struct dataset *dataset, const struct box *box)
{
    const struct layout *layout = &dataset->layout;
    if (layout->storage != STORAGE_CHUNKED)
        return layout->storage == STORAGE_CONTIGUOUS && H5Dget_storage_size(dataset->id) == 0;
    hsize_t start[MAX_NDIM], bytes = 0;
    h5_sizes(grid_over(box, &layout->chunk).first.start, box->ndim, start);
    return H5Dget_chunk_storage_size(dataset->id, start, &bytes) < 0 || bytes == 0;
}

/* The box lies within one chunk, if there are any. */
static bool read_by_library(struct dataset_reader *reader, const struct dataset *dataset,
                            const struct box *box, const struct box *frame, void *data,
                            struct error *error)
{
    h5_lock();
    if (!*reader->met_unwritten && box_count(box) > 0 && is_unwritten(dataset, box))
        *reader->met_unwritten = true;
    hid_t in_file = h5_space(&dataset->layout.shape, box), in_memory = h5_space(frame, box);
    bool ok = dataset_read_selection(reader, dataset, in_file, in_memory, data, error);
    h5_close(in_memory);
    h5_close(in_file);
    h5_unlock();
    return ok;
}

/* A chunk that is the library's to read, as an unwritten one is, is held without being decoded. */
static bool hold_chunk(struct dataset_reader *reader, const struct dataset *dataset,
                       const struct box *chunk, struct error *error)
{
    struct stored_chunk stored = {0};
    if (box_equal(&reader->held, chunk))
        return true;
    dataset_reader_drop_chunk(reader);
    phase_begin(PHASE_READ);
    bool ok = chunks_fetch(&dataset->chunks, chunk, &reader->decoder.scratch[0], &stored, error);
    phase_end(reader->phases, PHASE_READ);
    if (ok && stored.bytes > 0) {
        phase_begin(PHASE_DECODE);
        ok = decoder_run(&reader->decoder, &dataset->layout, stored.bytes, stored.skipped, error);
        phase_end(reader->phases, PHASE_DECODE);
    }
    if (!ok)
        return false;
    reader->held = *chunk;
    reader->is_decoded = stored.bytes > 0;
    return true;
}

/* Threads share the parts of a large chunk without filters, so only the part with its first element
 * in the region counts. Any other read counts unless its chunk is held. */
static bool counts_as_read(const struct dataset_reader *reader, const struct dataset *dataset,
                           const struct box *chunk, const struct box *part)
{
    if (dataset->path != READ_CHUNK_PARTS)
        return !box_equal(&reader->held, chunk);
    const struct box wanted = box_intersect(chunk, &dataset->chunks.grid.region);
    return memcmp(wanted.start, part->start, part->ndim * sizeof *part->start) == 0;
}

static bool read_from_chunk(struct dataset_reader *reader, const struct dataset *dataset,
                            const struct box *chunk, const struct box *part,
                            const struct box *frame, void *data, struct error *error)
{
    reader->chunks_read += counts_as_read(reader, dataset, chunk, part);
    if (dataset->path == READ_CHUNKS && !hold_chunk(reader, dataset, chunk, error))
        return false;
    const struct stored_chunk *stored =
        dataset->path == READ_CHUNK_PARTS ? chunks_find(&dataset->chunks, chunk) : NULL;
    enum phase phase = reader->is_decoded ? PHASE_DECODE : PHASE_READ;
    bool ok = true;
    phase_begin(phase);
    if (reader->is_decoded)
        decoder_copy(&reader->decoder, &dataset->layout, chunk, part, frame, data);
    else if (stored && stored->bytes == layout_bytes(&dataset->layout, chunk))
        ok = read_extent(reader, dataset, (struct extent){chunk, stored->address}, part, frame,
                         data, error);
    else
        ok = read_by_library(reader, dataset, part, frame, data, error);
    phase_end(reader->phases, phase);
    return ok;
}

/* A chunk at a time on the library's path too: a failure can then name the chunk, and the library
 * does not spend kilobytes on each chunk of a large selection. */
static bool read_chunked(struct dataset_reader *reader, const struct dataset *dataset,
                         const struct box *box, const struct box *frame, void *data,
                         struct error *error)
{
    struct grid grid = grid_over(box, &dataset->layout.chunk);
    for (uint64_t i = 0; i < grid.count; i++) {
        struct box chunk = grid_whole_box(&grid, i), part = box_intersect(&chunk, box);
        if (read_from_chunk(reader, dataset, &chunk, &part, frame, data, error))
            continue;
        struct box_text position = {""};
        for (int d = 0; d < chunk.ndim; d++)
            text_append(position.text, sizeof position.text, "%s%" PRIu64, d ? ", " : "",
                        chunk.start[d]);
        return FAIL_WITHIN(error, "the chunk at [%s]", position.text);
    }
    return true;
}

/* Small unfiltered chunks without an index leave next to nothing to do outside the library, and
 * handing its lock from thread to thread for each takes longer than the reads. */
static bool read_in_one_turn(struct dataset_reader *reader, const struct dataset *dataset,
                             const struct box *box, const struct box *frame, void *data,
                             struct error *error)
{
    phase_begin(PHASE_READ);
    h5_lock();
    phase_end(reader->phases, PHASE_READ);
    const bool ok = read_chunked(reader, dataset, box, frame, data, error);
    h5_unlock();
    return ok;
}

bool dataset_read(struct dataset_reader *reader, const struct dataset *dataset,
                  const struct box *box, const struct box *frame, void *data, struct error *error)
{
    const struct layout *layout = &dataset->layout;
    if (layout->storage == STORAGE_CHUNKED)
        return (layout->filters == 0 && !dataset->chunks.index &&
                        layout_bytes(layout, &layout->chunk) <= 4 * KIB
                    ? read_in_one_turn
                    : read_chunked)(reader, dataset, box, frame, data, error);
    phase_begin(PHASE_READ);
    bool ok =
        dataset->path == READ_CLASSIC ? read_classic(reader, dataset, box, frame, data, error)
        : dataset->path == READ_CONTIGUOUS
            ? read_extent(reader, dataset, (struct extent){&dataset->layout.shape, dataset->offset},
                          box, frame, data, error)
            : read_by_library(reader, dataset, box, frame, data, error);
    phase_end(reader->phases, PHASE_READ);
    return ok;
}

static bool convert_classic(const struct dataset *dataset, hid_t type, const struct box *box,
                            void *data, struct error *error)
{
    const struct layout *layout = &dataset->layout;
    const size_t count = box_count(box);
    struct dataset_reader reader = {0};
    char *room = allocate(count, MAX(layout->item_bytes, H5Tget_size(type)));
    bool ok = read_classic(&reader, dataset, box, box, room, error) &&
              (!layout->numeric ||
               H5Tconvert(h5_native(layout->type), type, count, room, NULL, H5P_DEFAULT) >= 0 ||
               FAIL_H5(error, "cannot convert it"));
    memcpy(data, room, count * H5Tget_size(type));
    free(room);
    buffer_close(&reader.rows);
    return ok;
}

bool dataset_read_as(const struct dataset *dataset, hid_t type, const struct box *box, void *data,
                     struct error *error)
{
    if (box_count(box) == 0)
        return true;
    if (dataset->layout.storage == STORAGE_CLASSIC)
        return convert_classic(dataset, type, box, data, error);
    const struct grid pieces = layout_pieces(&dataset->layout, box);
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        hid_t in_file = h5_space(&dataset->layout.shape, &piece), in_memory = h5_space(box, &piece);
        ok = call_library(dataset, type, in_file, in_memory, data, error);
        h5_close(in_memory);
        h5_close(in_file);
    }
    return ok;
}
