/* Ranks write a contiguous output at the same time, but never into the same page; see PAGE_BYTES. A
 * rank therefore writes only the pages that lie wholly in its share. It sends its part of any other
 * to rank 0, which also wrote the metadata that may lie there. */
#include "src/write/plain_writer.h"

#include <sys/param.h>

bool plain_writer_open(struct plain_writer *writer, struct gather *gather, struct error *error)
{
    writer->placed = gather->placed;
    writer->gather = gather;
    return buffer_open(&writer->leftover, gather->team->rank > 0 ? MAX_PACKET_BYTES : 0, error);
}

void plain_writer_close(struct plain_writer *writer)
{
    buffer_close(&writer->leftover);
}

/* Judged by the box around the page's elements. That may disown a page at the edge of the share,
 * but it gives the same answer for every write to a page. */
static bool owns_page(const struct share *share, const struct slab *slab, size_t item,
                      uint64_t page)
{
    const struct box *whole = &share->grid->region;
    const uint64_t start = page * PAGE_BYTES;
    if (start < slab->offset || start + PAGE_BYTES > slab->offset + slab->count * item)
        return false;
    uint64_t first = slab->first + (start - slab->offset) / item;
    uint64_t last = slab->first + (start + PAGE_BYTES - 1 - slab->offset) / item;
    uint64_t low[MAX_NDIM], high[MAX_NDIM], lowest = 0, highest = 0;
    for (int d = whole->ndim - 1; d >= 0; d--) {
        bool wraps = first / whole->size[d] != last / whole->size[d];
        low[d] = whole->start[d] + (wraps ? 0 : first % whole->size[d]);
        high[d] = whole->start[d] + (wraps ? whole->size[d] - 1 : last % whole->size[d]);
        first /= whole->size[d];
        last /= whole->size[d];
    }
    grid_locate(share->grid, low, &lowest);
    grid_locate(share->grid, high, &highest);
    return lowest >= share->first && highest < share->first + share->count;
}

static bool send_leftover(struct plain_writer *writer, struct error *error)
{
    size_t bytes = writer->leftover_bytes;
    uint64_t ignored;
    writer->leftover_bytes = 0;
    return bytes == 0 || gather_send(writer->gather, writer->leftover.data, bytes, &ignored, error);
}

static bool leave_to_rank_0(struct plain_writer *writer, const char *data, struct run_header header,
                            struct error *error)
{
    if (writer->leftover_bytes + sizeof header + header.bytes > writer->leftover.bytes &&
        !send_leftover(writer, error))
        return false;
    char *at = (char *)writer->leftover.data + writer->leftover_bytes;
    memcpy(at, &header, sizeof header);
    memcpy(at + sizeof header, data, header.bytes);
    writer->leftover_bytes += sizeof header + header.bytes;
    return true;
}

/* Only the pages at the two ends of a run can hold anything else. */
static bool write_run(struct plain_writer *writer, const struct share *share,
                      const struct slab *slab, size_t item, const char *data, uint64_t start,
                      uint64_t end, struct error *error)
{
    const struct output *output = writer->placed->output;
    uint64_t own_start = start, own_end = end;
    if (writer->gather->team->rank > 0) {
        if (start % PAGE_BYTES != 0 && !owns_page(share, slab, item, start / PAGE_BYTES))
            own_start = MIN(roundup(start, PAGE_BYTES), end);
        if (end % PAGE_BYTES != 0 && own_start < end &&
            !owns_page(share, slab, item, end / PAGE_BYTES))
            own_end = MAX(end - end % PAGE_BYTES, own_start);
    }
    return (own_start == start ||
            leave_to_rank_0(writer, data, (struct run_header){start, own_start - start}, error)) &&
           output_write(output, data + (own_start - start), own_end - own_start, own_start,
                        error) &&
           (own_end == end || leave_to_rank_0(writer, data + (own_end - start),
                                              (struct run_header){own_end, end - own_end}, error));
}

bool plain_writer_write(struct plain_writer *writer, const struct share *share, int variable,
                        const struct box *box, const void *data, struct error *error)
{
    const struct placed_result *placed = writer->placed;
    size_t item = dtype_size(placed->format->variable[variable].encoding.type);
    for (struct runs run = runs_of(box, box, &placed->format->shape); runs_next(&run);) {
        for (uint64_t done = 0, count; done < run.length; done += count) {
            const struct slab slab = placed_slab(placed, variable, run.to + done);
            const uint64_t skipped = run.to + done - slab.first,
                           start = slab.offset + skipped * item;
            count = MIN(run.length - done, slab.count - skipped);
            if (!write_run(writer, share, &slab, item,
                           (const char *)data + (run.from + done) * item, start,
                           start + count * item, error))
                return false;
        }
    }
    return send_leftover(writer, error);
}
