#include "src/format/box_reader.h"

#include "src/format/extent.h"
#include "src/format/lock.h"

#include <inttypes.h>

static bool is_unwritten(const struct variable *variable, const struct box *box)
{
    if (variable->layout.storage != STORAGE_CHUNKED)
        return variable->layout.is_unwritten;
    const struct box chunk = grid_over(box, &variable->layout.chunk).first;
    return variable->file->format->chunks->stored_bytes(variable, &chunk) == 0;
}

/* The box lies within one chunk, if there are any. Where nothing was written and there is no fill
 * value, a format leaves the memory as it is. */
static bool read_by_format(struct box_reader *reader, const struct variable *variable,
                           const struct box *box, const struct box *outer, void *data,
                           struct error *error)
{
    const struct format *format = variable->file->format;
    if (variable->layout.no_fill)
        box_fill(box, reader->type, reader->unwritten, outer, data);
    if (format->reads_in_library)
        formats_lock();
    if (!*reader->met_unwritten && box_count(box) > 0 && is_unwritten(variable, box))
        *reader->met_unwritten = true;
    const bool ok = format->read(variable, reader->type, box, outer, data, error);
    if (format->reads_in_library)
        formats_unlock();
    reader->format_reads++;
    return ok;
}

/* A chunk that is the format's to read, as an unwritten one is, is held without being decoded. */
static bool hold_chunk(struct box_reader *reader, const struct access *access,
                       const struct box *chunk, struct error *error)
{
    struct stored_chunk stored = {0};
    if (box_equal(&reader->held, chunk))
        return true;
    box_reader_drop_chunk(reader);
    phase_begin(PHASE_READ);
    bool ok = access_fetch_chunk(access, chunk, &reader->decoder.scratch[0], &stored, error);
    phase_end(reader->phases, PHASE_READ);
    if (ok && stored.bytes > 0) {
        phase_begin(PHASE_DECODE);
        ok = decoder_run(&reader->decoder, &access->variable->layout, stored.bytes, stored.skipped,
                         error);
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
static bool counts_as_read(const struct box_reader *reader, const struct access *access,
                           const struct box *chunk, const struct box *part)
{
    if (access->path != READ_CHUNK_PARTS)
        return !box_equal(&reader->held, chunk);
    const struct box wanted = box_intersect(chunk, &access->grid.region);
    return memcmp(wanted.start, part->start, part->ndim * sizeof *part->start) == 0;
}

static bool read_from_chunk(struct box_reader *reader, const struct access *access,
                            const struct box *chunk, const struct box *part,
                            const struct box *outer, void *data, struct error *error)
{
    const struct variable *variable = access->variable;
    reader->chunks_read += counts_as_read(reader, access, chunk, part);
    if (access->path == READ_CHUNKS && !hold_chunk(reader, access, chunk, error))
        return false;
    const struct stored_chunk *stored =
        access->path == READ_CHUNK_PARTS ? access_find_chunk(access, chunk) : NULL;
    enum phase phase = reader->is_decoded ? PHASE_DECODE : PHASE_READ;
    bool ok = true;
    phase_begin(phase);
    if (reader->is_decoded)
        decoder_copy(&reader->decoder, &variable->layout, chunk, part, outer, data);
    else if (stored && stored->bytes == layout_bytes(&variable->layout, chunk))
        ok = extent_read(variable, (struct extent){chunk, stored->address}, part, outer, data,
                         error);
    else
        ok = read_by_format(reader, variable, part, outer, data, error);
    phase_end(reader->phases, phase);
    return ok;
}

/* A chunk at a time through a library too: a failure can then name the chunk, and the library does
 * not spend kilobytes on each chunk of a large selection. */
static bool read_chunked(struct box_reader *reader, const struct access *access,
                         const struct box *box, const struct box *outer, void *data,
                         struct error *error)
{
    struct grid grid = grid_over(box, &access->variable->layout.chunk);
    for (uint64_t i = 0; i < grid.count; i++) {
        struct box chunk = grid_whole_box(&grid, i), part = box_intersect(&chunk, box);
        if (read_from_chunk(reader, access, &chunk, &part, outer, data, error))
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
static bool read_in_one_turn(struct box_reader *reader, const struct access *access,
                             const struct box *box, const struct box *outer, void *data,
                             struct error *error)
{
    phase_begin(PHASE_READ);
    formats_lock();
    phase_end(reader->phases, PHASE_READ);
    const bool ok = read_chunked(reader, access, box, outer, data, error);
    formats_unlock();
    return ok;
}

bool box_read(struct box_reader *reader, const struct access *access, const struct box *box,
              const struct box *outer, void *data, struct error *error)
{
    const struct layout *layout = &access->variable->layout;
    if (layout->storage == STORAGE_CHUNKED)
        return (layout->filters == 0 && !access->index &&
                        layout_bytes(layout, &layout->chunk) <= 4 * KIB
                    ? read_in_one_turn
                    : read_chunked)(reader, access, box, outer, data, error);
    phase_begin(PHASE_READ);
    const bool ok =
        access->path == READ_CONTIGUOUS
            ? extent_read(access->variable, (struct extent){&layout->shape, layout->offset}, box,
                          outer, data, error)
            : read_by_format(reader, access->variable, box, outer, data, error);
    phase_end(reader->phases, PHASE_READ);
    return ok;
}
