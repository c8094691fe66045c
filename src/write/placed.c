#include "src/write/placed.h"

#include "src/format/file.h"
#include "src/format/io.h"
#include "src/write/dimensions.h"
#include "src/write/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

/* Slabs are large enough that few of their pages are shared, and few enough to be listed quickly by
 * a library that searches its whole index for each. A frame is not cut if that can be helped. */
static uint64_t slab_elements(const struct output_format *format)
{
    enum { MOST_SLABS = 2048 };
    const struct box frame = box_flatten(&format->shape, 1);
    const uint64_t item = output_item_bytes(format), frame_bytes = box_count(&frame) * item;
    const uint64_t bytes = MAX(MAX(4 * MIB, frame_bytes <= 64 * MIB ? frame_bytes : 0),
                               box_count(&format->shape) * item / MOST_SLABS);
    return MIN(bytes, 2 * GIB) / item;
}

void placed_begin(struct placed_result *placed, struct output *output,
                  const struct output_format *format)
{
    *placed = (struct placed_result){
        output, format,
        .slabs =
            grid_of_slabs(&format->shape, format->unlimited ? slab_elements(format) : UINT64_MAX)};
    if (format->chunked)
        placed->slabs.count = 0;
    placed->offset = allocate(placed->slabs.count * format->variables + 1, sizeof *placed->offset);
}

void placed_close(struct placed_result *placed)
{
    free(placed->offset);
}

struct slab placed_slab(const struct placed_result *placed, int variable, uint64_t element)
{
    const struct grid *slabs = &placed->slabs;
    const uint64_t most = box_count(&slabs->first);
    uint64_t row = 1, along = 1; /* the elements and slabs from the axis that is cut inwards */
    for (int d = slabs->region.ndim - 1; d >= 0 && along == 1; d--) {
        row *= slabs->region.size[d];
        along = slabs->along[d];
    }
    const uint64_t number = element % row / most, start = number * most;
    return (struct slab){element - element % row + start, MIN(most, row - start),
                         placed->offset[variable * slabs->count + element / row * along + number]};
}

static struct layout layout_for(const struct placed_result *placed, int index)
{
    const struct output_format *format = placed->format;
    const struct result_variable *variable = &format->variable[index];
    struct layout layout = layout_of_numbers(variable->encoding.type, &format->shape);
    layout.unlimited = format->unlimited;
    layout.no_fill = !variable->has_fill;
    layout.fill = variable->fill;
    if (format->chunked || format->unlimited)
        layout.chunk = format->chunked ? format->chunk : placed->slabs.first;
    layout.filters = variable->filters.count;
    memcpy(layout.filter, variable->filters.filter, sizeof variable->filters.filter);
    return layout;
}

static bool create_variable(struct placed_result *placed, int index, struct error *error)
{
    const struct result_variable *wanted = &placed->format->variable[index];
    const struct encoding *encoding = &wanted->encoding;
    const struct layout layout = layout_for(placed, index);
    const char *dataset = placed->output->name.dataset;
    char *path = wanted->name ? path_within(dataset, wanted->name) : text_copy(dataset);
    struct new_variable *variable = placed->variable[index] =
        new_variable_create(&placed->output->file, path, &layout, !placed->format->chunked, error);
    free(path);
    return variable &&
           (!encoding_has_missing(encoding) ||
            new_attribute_number(variable, "_FillValue", encoding->type, encoding_filler(encoding),
                                 error)) &&
           annotate_values(variable, &wanted->description, error) &&
           (wanted->kept_bits == 0 || annotate_rounding(variable, wanted->kept_bits, error));
}

static bool find_slabs(struct placed_result *placed, int index, struct error *error)
{
    bool ok = true;
    if (!placed->format->chunked)
        new_variable_allocate(placed->variable[index]);
    for (uint64_t i = 0; ok && i < placed->slabs.count; i++) {
        const struct box slab = grid_box(&placed->slabs, i);
        ok = new_variable_offset(placed->variable[index], placed->format->unlimited ? &slab : NULL,
                                 &placed->offset[index * placed->slabs.count + i], error);
    }
    return ok;
}

/* A full disk is then found at once, and the ranks' writes need not wait for blocks. */
static bool reserve_space(const struct placed_result *placed, int index, struct error *error)
{
    const size_t item = dtype_size(placed->format->variable[index].encoding.type);
    const uint64_t count = box_count(&placed->format->shape);
    bool ok = true;
    for (uint64_t done = 0; ok && done < count;) {
        const struct slab slab = placed_slab(placed, index, done);
        ok = fallocate(placed->output->descriptor, 0, (off_t)slab.offset,
                       (off_t)(slab.count * item)) == 0 ||
             (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) ||
             FAIL(error, "cannot write %s: %s", text_size(count * item).text, strerror(errno));
        done += slab.count;
    }
    return ok;
}

/* The last slab of a row may reach past the array's end, where appended records will lie. */
static bool fill_ends_of_slabs(const struct placed_result *placed, int index, struct error *error)
{
    const enum dtype type = placed->format->variable[index].encoding.type;
    const uint64_t most = box_count(&placed->slabs.first), item = dtype_size(type);
    const struct box piece = {1, {0}, {MIN(64 * KIB / item, most)}};
    void *data = allocate(*piece.size, item);
    bool ok = true;
    box_fill(&piece, type, placed->format->variable[index].fill, &piece, data);
    for (uint64_t done = 0; ok && done < box_count(&placed->format->shape);) {
        const struct slab slab = placed_slab(placed, index, done);
        for (uint64_t at = slab.count; ok && at < most; at += *piece.size)
            ok = io_write(placed->output->descriptor, data, MIN(most - at, *piece.size) * item,
                          slab.offset + at * item, error);
        done += slab.count;
    }
    free(data);
    return ok;
}

/* With several stages, the first expects the metadata of all to be like its own. */
static void expect_metadata(const struct placed_result *placed, const struct provenance *provenance,
                            bool is_first)
{
    enum { FOR_ATTRIBUTES = 1 << 10, FOR_COORDINATES = 24 << 10, MOST_FOR_OTHERS = 4 << 20 };
    const struct output_format *format = placed->format;
    const uint64_t own =
        format->variables *
        (new_file_index_bytes(format->shape.ndim, grid_over(&format->shape, &format->chunk).count) +
         FOR_ATTRIBUTES);
    new_file_expect_metadata(
        &placed->output->file,
        own + (is_first ? FOR_COORDINATES + MIN(provenance->results->count * own, MOST_FOR_OTHERS)
                        : 0));
}

static bool create_variables(struct placed_result *placed, const struct provenance *provenance,
                             struct error *error)
{
    const struct output_format *format = placed->format;
    bool ok = true;
    if (format->chunked)
        expect_metadata(placed, provenance, placed->output->stages == 0);
    placed->output->stages++;
    for (int i = 0; ok && i < format->variables; i++)
        ok = create_variable(placed, i, error) && find_slabs(placed, i, error);
    return ok &&
           (!provenance->primary || dimensions_write(provenance, placed->variable,
                                                     format->variables, format->unlimited, error));
}

bool placed_create(struct placed_result *placed, const struct provenance *provenance,
                   struct error *error)
{
    const struct output_format *format = placed->format;
    struct output *output = placed->output;
    if (format->existing)
        *placed->variable = new_file_variable(&output->file, format->existing);
    bool ok = output->kind == OUTPUT_NPY
                  ? npy_write_header(output->descriptor, format->variable->encoding.type,
                                     &format->shape, placed->offset, error)
                  : (format->existing ? find_slabs(placed, 0, error)
                                      : create_variables(placed, provenance, error)) &&
                        new_file_settle(&output->file, error);
    for (int i = 0; ok && !format->chunked && !output->lacks_values && i < format->variables; i++)
        ok = reserve_space(placed, i, error) && fill_ends_of_slabs(placed, i, error);
    return ok || FAIL_IN_OUTPUT(error, placed->output);
}

static bool index_chunks(const struct placed_result *placed, const struct chunk_entry *entry,
                         size_t count, int rank, uint64_t *offset, struct error *error)
{
    const struct grid grid = grid_over(&placed->format->shape, &placed->format->chunk);
    uint64_t bytes = 0;
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        bytes += entry[i].bytes;
    uint64_t at = *offset = new_file_room_for_chunks(&placed->output->file, bytes, rank);
    for (size_t i = 0; ok && i < count; at += entry[i++].bytes) {
        const struct box chunk = grid_whole_box(&grid, entry[i].number);
        ok = new_variable_index(placed->variable[entry[i].variable], &chunk,
                                (struct stored_chunk){at, entry[i].bytes, entry[i].skipped}, error);
    }
    return ok || FAIL_IN_OUTPUT(error, placed->output);
}

bool placed_take(const struct placed_result *placed, const void *packet, size_t bytes, int rank,
                 uint64_t *offset, struct error *error)
{
    if (placed->format->chunked)
        return index_chunks(placed, packet, bytes / sizeof(struct chunk_entry), rank, offset,
                            error);
    bool ok = true;
    struct run_header header;
    for (const char *at = packet, *end = at + bytes; ok && at < end;
         at += sizeof header + header.bytes) {
        memcpy(&header, at, sizeof header);
        ok = output_write(placed->output, at + sizeof header, header.bytes, header.offset, error);
    }
    return ok;
}
