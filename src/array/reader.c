#include "src/array/reader.h"

#include "src/array/reconcile.h"
#include "src/format/hdf5/selection.h"

#include <stdlib.h>

size_t reader_bytes(const struct input *input)
{
    return input->needs.decoder.bytes[0] + input->needs.decoder.bytes[1];
}

size_t reader_element_bytes(const struct input *input)
{
    return input->converts ? 2 * dtype_size(input->encoding.type) : 0;
}

bool reader_open(struct reader *reader, const struct input *input, struct phases *phases,
                 struct error *error)
{
    reader->input = input;
    reader->boxes = (struct box_reader){input->terms.type, input->unwritten, input->met_unwritten,
                                        .phases = phases};
    return reader_bytes(input) == 0 ||
           decoder_open(&reader->boxes.decoder, input->needs.decoder, error);
}

void reader_close(struct reader *reader)
{
    decoder_close(&reader->boxes.decoder);

    for (int i = 0; i < 2; i++)
        buffer_close(&reader->unconverted[i]);
}

#define FAIL_IN_PART(error, part) FAIL_IN_SOURCE(error, (part)->mapping)

static bool read_selected(struct reader *reader, const struct part *part, selection wanted,
                          selection in_memory, void *data, struct error *error);

static bool read_source_selection(struct reader *reader, const struct part *part,
                                  selection in_source, selection in_memory, void *data,
                                  struct error *error)
{
    const struct parts *nested = part->nested;
    const struct access *source;
    bool ok;
    if (nested) {
        size_t count;
        const struct part **list = parts_meeting(nested, &part->in_source, &count);
        ok = selection_fill(reader->boxes.type, nested->fill, in_memory, data, error);
        for (size_t i = 0; ok && i < count; i++)
            ok = read_selected(reader, list[i], in_source, in_memory, data, error);
        free(list);
    } else {
        if (!part_cache_take(reader->input->cache, part, &source, error))
            return false;
        reader->boxes.format_reads++;
        ok =
            (!source->variable->layout.no_fill ||
             selection_fill(reader->boxes.type, reader->boxes.unwritten, in_memory, data, error)) &&
            selection_read(source->variable, reader->boxes.type, in_source, in_memory, data, error);
        part_cache_give_back(reader->input->cache, source, NULL);
    }
    return ok || FAIL_IN_PART(error, part);
}

/* For a mapping of any form. `wanted` selects elements of the array, which go to those that
 * `in_memory` selects; this reads the ones that the part has. */
static bool read_selected(struct reader *reader, const struct part *part, selection wanted,
                          selection in_memory, void *data, struct error *error)
{
    selection from, to;
    const bool ok =
        selection_follow(part->mapping, wanted, in_memory, &from, &to, error) &&
        (selection_count(from) == 0 || read_source_selection(reader, part, from, to, data, error));
    selection_close(to);
    selection_close(from);
    return ok;
}

static bool read_scattered_part(struct reader *reader, const struct parts *parts,
                                const struct part *part, const struct box *box,
                                const struct box *outer, void *data, struct error *error)
{
    phase_begin(PHASE_READ);
    selections_begin();
    const selection wanted = selection_of_box(&parts->shape, box),
                    in_memory = selection_of_box(outer, box);
    const bool ok = read_selected(reader, part, wanted, in_memory, data, error);
    selection_close(in_memory);
    selection_close(wanted);
    selections_end();
    phase_end(reader->boxes.phases, PHASE_READ);
    return ok;
}

static bool read_parts(struct reader *reader, const struct parts *parts, const struct box *box,
                       const struct box *outer, char *data, struct error *error);

static bool read_box_part(struct reader *reader, const struct part *part, const struct box *box,
                          const struct box *outer, char *data, struct error *error)
{
    /* The same elements on the source's axes, and an outer box that starts with them and has the
     * array's strides. An axis that the source lacks is folded into the next that it has. */
    const struct box here = box_intersect(box, &part->mapping->bounds),
                     there = part_box_in_source(part, &here);
    struct box there_outer = there;
    int partner[MAX_NDIM];
    uint64_t folded = 1;
    part_match_axes(part, partner);
    for (int d = 0; d < here.ndim; d++) {
        int axis = partner[d];
        folded *= outer->size[d];
        if (axis < 0)
            continue;
        there_outer.size[axis] = folded;
        folded = 1;
    }
    reader->boxes.type = part->traits.type;
    data += runs_of(&here, outer, outer).to * dtype_size(reader->boxes.type);
    if (part->nested)
        return read_parts(reader, part->nested, &there, &there_outer, data, error) ||
               FAIL_IN_PART(error, part);

    const struct access *source;
    phase_begin(PHASE_READ);
    bool ok = part_cache_take(reader->input->cache, part, &source, error);
    phase_end(reader->boxes.phases, PHASE_READ);
    if (!ok)
        return false;
    if (reader->last_part != part)
        box_reader_drop_chunk(&reader->boxes);
    reader->last_part = part;
    ok = box_read(&reader->boxes, source, &there, &there_outer, data, error);
    part_cache_give_back(reader->input->cache, source, &there);
    return ok || FAIL_IN_PART(error, part);
}

/* Reads a box of a part, or with a null one of the input, as it is stored. */
static bool read_stored(struct reader *reader, const struct part *part, const struct box *box,
                        void *data, struct error *error)
{
    const struct input *input = reader->input;
    return part           ? read_box_part(reader, part, box, box, data, error)
           : input->cache ? read_parts(reader, &input->parts, box, box, data, error)
                          : box_read(&reader->boxes, &input->access, box, box, data, error);
}

/* A marker that cudist chose must not be among the file's own values. So the box is first read with
 * something else for what was never written, which only the library's reads can meet. */
static bool read_with_our_marker(struct reader *reader, const struct part *part,
                                 const struct box *box, void *data, struct error *error)
{
    struct box_reader *boxes = &reader->boxes;
    const uint64_t marker = boxes->unwritten, format_reads = boxes->format_reads,
                   count = box_count(box);
    boxes->unwritten = 0;
    bool ok = read_stored(reader, part, box, data, error), found = false;
    boxes->unwritten = marker;
    for (uint64_t i = 0; ok && i < count; i++)
        found |= element_load(boxes->type, data, i) == marker;
    if (found)
        return FAIL(error, "parts of it were never written, and the value that would mark them as "
                           "missing is among its data; give it a _FillValue, or read the written "
                           "part with --raw and --slice");
    return ok &&
           (boxes->format_reads == format_reads || read_stored(reader, part, box, data, error));
}

static bool make_room(struct buffer *buffer, size_t bytes, struct error *error)
{
    if (bytes <= buffer->bytes)
        return true;
    buffer_close(buffer);
    return buffer_open(buffer, bytes, error);
}

static bool read_converted(struct reader *reader, const struct part *part, const struct box *box,
                           const struct box *outer, char *data, struct error *error)
{
    const struct encoding *encoding = &reader->input->encoding;
    const struct box here = box_intersect(box, &part->mapping->bounds);
    const size_t count = box_count(&here), item = dtype_size(encoding->type);
    const struct runs runs = runs_of(&here, &here, outer);
    struct buffer *room = reader->unconverted;
    struct encoding own = part->traits.encoding;
    reader->boxes.unwritten = encoding_has_missing(&own) ? conventions_ensure_marker(&own) : 0;
    if (!make_room(&room[0], count * item, error) ||
        !make_room(&room[1], runs.left > 1 ? count * item : 0, error) ||
        !(part->marker_is_ours ? read_with_our_marker : read_stored)(reader, part, &here,
                                                                     room[0].data, error))
        return false;
    phase_begin(PHASE_DECODE);
    bool ok = reconcile_elements(&own, room[0].data, count, encoding,
                                 runs.left > 1 ? room[1].data : data + runs.to * item, error);
    if (runs.left > 1)
        box_copy(&here, item, &here, room[1].data, outer, data);
    phase_end(reader->boxes.phases, PHASE_DECODE);
    return ok || FAIL_IN_PART(error, part);
}

static bool read_parts(struct reader *reader, const struct parts *parts, const struct box *box,
                       const struct box *outer, char *data, struct error *error)
{
    const struct input *input = reader->input;
    const bool outermost = parts == &input->parts;
    size_t count;
    const struct part **list = parts_meeting(parts, box, &count);
    uint64_t covered = 0;
    for (size_t i = 0; i < count && (count == 1 || !parts->overlap); i++) {
        struct box both = box_intersect(box, &list[i]->mapping->bounds);
        covered += list[i]->is_box ? box_count(&both) : 0;
    }
    if (covered < box_count(box))
        box_fill(box, outermost ? input->encoding.type : reader->boxes.type, parts->fill, outer,
                 data);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = outermost && input->converts ? read_converted(reader, list[i], box, outer, data, error)
             : list[i]->is_box
                 ? read_box_part(reader, list[i], box, outer, data, error)
                 : read_scattered_part(reader, parts, list[i], box, outer, data, error);
    free(list);
    return ok;
}

bool reader_read(struct reader *reader, const struct box *box, void *data, struct error *error)
{
    const struct input *input = reader->input;
    return (input->marker_is_ours ? read_with_our_marker : read_stored)(reader, NULL, box, data,
                                                                        error) ||
           (!input->series && FAIL_IN_INPUT(error, input));
}

static double constant_of(const struct traits *traits, enum part_constant which)
{
    const struct encoding *own = &traits->encoding;
    /* An offset of -0.0 leaves every value as it is. */
    const double constants[] = {own->packed ? own->scale : 1, own->packed ? own->offset : -0.0,
                                (double)traits->valid.lowest, (double)traits->valid.highest};
    return constants[which];
}

void reader_read_constants(const struct input *input, enum part_constant which,
                           const struct box *box, double *data)
{
    const struct traits neutral = {.valid = valid_range_of_all()};
    size_t count;
    const struct part **list = parts_meeting(&input->parts, box, &count);
    box_fill(box, DTYPE_FLOAT64, bits_of_double(constant_of(&neutral, which)), box, data);
    for (size_t i = 0; i < count; i++) {
        const struct box both = box_intersect(box, &list[i]->mapping->bounds);
        box_fill(&both, DTYPE_FLOAT64, bits_of_double(constant_of(&list[i]->traits, which)), box,
                 data);
    }
    free(list);
}

bool reader_lend_chunk(const struct input *input, const struct box *chunk,
                       const struct access **access, struct box *there)
{
    *access = &input->access;
    *there = *chunk;
    if (!input->cache)
        return true;
    const struct box inside = box_intersect(chunk, &input->shape);
    struct error ignored;
    size_t count;
    const struct part **list = parts_meeting(&input->parts, &inside, &count),
                      *part = count == 1 ? *list : NULL;
    free(list);
    if (!part || !box_holds(&part->mapping->bounds, &inside) ||
        !part_cache_take(input->cache, part, access, &ignored))
        return false;
    *there = part_box_in_source(part, chunk);
    memcpy(there->size, (*access)->variable->layout.chunk.size, sizeof there->size);
    return true;
}

void reader_give_back(const struct input *input, const struct access *access,
                      const struct box *read)
{
    if (input->cache)
        part_cache_give_back(input->cache, access, read);
}
