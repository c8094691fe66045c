#include "src/storage/reader.h"

#include "src/storage/bytes.h"
#include "src/storage/io.h"

#include <inttypes.h>

bool reader_open(struct reader *reader, const struct input *input, struct error *error)
{
    reader->input = input;
    return input->path != READ_CHUNKS || decoder_open(&reader->decoder, &input->layout, error);
}

void reader_close(struct reader *reader)
{
    decoder_close(&reader->decoder);
}

static bool read_contiguous(const struct input *input, const struct box *box, char *data,
                            struct error *error)
{
    size_t item = input->layout.item_bytes;
    for (struct runs run = runs_of(box, &input->layout.shape, box); runs_next(&run);)
        if (!io_read(input->descriptor, data + run.to * item, run.length * item,
                     input->offset + run.from * item, error))
            return false;
    return true;
}

static bool explain_failed_read(const struct layout *layout, struct error *error)
{
    h5_take_reason(error);
    for (int i = 0; i < layout->filters; i++) {
        const struct filter *filter = &layout->filter[i];
        if (H5Zfilter_avail(filter->id) <= 0)
            return FAIL(error,
                        "it needs the filter %s (number %d), which is not installed; install its "
                        "plugin and name the folder in HDF5_PLUGIN_PATH",
                        filter->name, filter->id);
    }
    return FAIL_WITHIN(error, "it is corrupt or cannot be read");
}

/* Where nothing was written and there is no fill value, the library leaves the memory as it is. */
static bool read_by_library(const struct input *input, const struct box *part,
                            const struct box *box, char *data, struct error *error)
{
    size_t item = input->layout.item_bytes;
    for (struct runs run = runs_of(part, box, box); runs_next(&run);)
        memset(data + run.to * item, 0, run.length * item);
    h5_lock();
    hid_t in_file = h5_space(&input->layout.shape, part), in_memory = h5_space(box, part);
    bool ok =
        H5Dread(input->dataset, input->memory_type, in_memory, in_file, H5P_DEFAULT, data) >= 0 ||
        explain_failed_read(&input->layout, error);
    h5_close(in_memory);
    h5_close(in_file);
    h5_unlock();
    return ok;
}

/* Leaves `held_data` null if the chunk is the library's to read. */
static bool hold_chunk(struct reader *reader, const struct box *chunk, struct phases *phases,
                       struct error *error)
{
    struct stored_chunk stored;
    const void *decoded = NULL;
    if (reader->held_data && box_equal(&reader->held, chunk))
        return true;
    phase_begin(PHASE_READ);
    bool ok =
        chunks_fetch(&reader->input->chunks, chunk, &reader->decoder.scratch[0], &stored, error);
    phase_end(phases, PHASE_READ);
    if (ok && stored.bytes > 0) {
        phase_begin(PHASE_DECODE);
        ok = decoder_run(&reader->decoder, stored.bytes, stored.skipped, &decoded, error);
        phase_end(phases, PHASE_DECODE);
        reader->chunks_read++;
    }
    reader->held = *chunk;
    reader->held_data = ok ? decoded : NULL;
    return ok;
}

static bool read_from_chunk(struct reader *reader, const struct box *chunk, const struct box *box,
                            void *data, struct phases *phases, struct error *error)
{
    const struct input *input = reader->input;
    struct box part = box_intersect(chunk, box);
    if (input->path == READ_CHUNKS && !hold_chunk(reader, chunk, phases, error))
        return false;
    enum phase phase = reader->held_data ? PHASE_DECODE : PHASE_READ;
    bool ok = true;
    phase_begin(phase);
    if (reader->held_data) {
        box_copy(&part, input->layout.item_bytes, chunk, reader->held_data, box, data);
    } else {
        ok = read_by_library(input, &part, box, data, error);
        reader->chunks_read++;
    }
    phase_end(phases, phase);
    return ok;
}

/* A chunk at a time on the library's path too: a failure can then name the chunk, and the library
 * does not spend kilobytes on each chunk of a large selection. */
static bool read_chunked(struct reader *reader, const struct box *box, void *data,
                         struct phases *phases, struct error *error)
{
    struct grid grid = grid_over(box, &reader->input->layout.chunk);
    for (uint64_t i = 0; i < grid.cells; i++) {
        struct box chunk = grid_whole_cell(&grid, i);
        if (read_from_chunk(reader, &chunk, box, data, phases, error))
            continue;
        struct box_text position = {""};
        for (int d = 0; d < chunk.rank; d++)
            text_append(position.text, sizeof position.text, "%s%" PRIu64, d ? ", " : "",
                        chunk.start[d]);
        return FAIL_WITHIN(error, "the chunk at [%s]", position.text);
    }
    return true;
}

bool reader_read(struct reader *reader, const struct box *box, void *data, struct phases *phases,
                 struct error *error)
{
    const struct input *input = reader->input;
    const struct layout *layout = &input->layout;
    bool ok;
    if (layout->storage == STORAGE_CHUNKED) {
        ok = read_chunked(reader, box, data, phases, error);
    } else {
        phase_begin(PHASE_READ);
        ok = input->path == READ_CONTIGUOUS ? read_contiguous(input, box, data, error)
                                            : read_by_library(input, box, box, data, error);
        phase_end(phases, PHASE_READ);
    }
    if (ok && layout->swapped) {
        phase_begin(PHASE_DECODE);
        bytes_swap(data, layout_bytes(layout, box), layout->item_bytes);
        phase_end(phases, PHASE_DECODE);
    }
    return ok || FAIL_IN_INPUT(error, input);
}
