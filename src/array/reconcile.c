#include "src/array/reconcile.h"

#include "src/core/dtype.h"

/* `valid` comes as what the file states. */
static bool add_options(struct input *input, struct encoding *encoding, struct valid_range *valid,
                        struct error *error)
{
    const struct input_options *options = input->options;
    const int range = options->valid_range;
    encoding->nan_missing |= options->skip_nan && dtype_is_float(encoding->type);
    if (range == RANGE_GIVEN && input->is_value) {
        const long double highest = valid->highest;
        *valid = conventions_pack_range(options->range, encoding);
        /* Setting a floor does not let a detector's saturated pixels in. */
        if (isinf(options->range.highest) && isfinite(input->saturation))
            valid->highest = highest;
    } else if (range == RANGE_OFF || (range == RANGE_OFF_FOR_VALUES && input->is_value) ||
               (range != RANGE_STATED && valid->of_flags))
        *valid = valid_range_of_all();
    if (valid->lowest > valid->highest && range != RANGE_GIVEN)
        return FAIL(error, "its valid range holds no value; give another with --valid-range=LO:HI, "
                           "or none with --valid-range=off");
    return !input->is_value ||
           conventions_add_markers(encoding, &options->markers, &input->markers_met, error);
}

/* A part of a virtual dataset must keep to that dataset's range too. */
static void complete_range(const struct input *input, struct part *part)
{
    const struct member *member = part->mapping->member;
    struct valid_range *valid = &part->traits.valid;
    if (!member && !input->options->raw)
        *valid = valid_range_within(
            *valid, conventions_valid_range(input->variable, &part->traits.encoding));
    valid->highest = fminl(valid->highest, member ? member->saturation : input->saturation);
}

/* The type of a series is that of all its files, whichever of them the region needs. */
static void mind_other_members(struct input *input)
{
    for (size_t i = 0; input->series && input->series->members > 1 && i < input->series->members;
         i++) {
        const struct encoding *other = &input->series->member[i].traits.encoding;
        input->converts |=
            dtype_promoted(input->encoding.type, other->type) != input->encoding.type;
        input->packing_varies |= other->packed && !input->encoding.packed;
    }
}

static void copy_packing(const struct encoding *from, struct encoding *to)
{
    to->packed = from->packed;
    to->scale = from->scale;
    to->offset = from->offset;
}

/* What a virtual dataset has where no part lies is missing if any of them says so. */
static bool convert_fill(struct input *input, const struct encoding *own, struct error *error)
{
    struct parts *parts = &input->parts;
    uint64_t element, converted;
    bool missing = input->series != NULL;
    for (size_t i = 0; i < parts->count; i++)
        missing |= element_is_missing(&parts->part[i].traits.encoding, parts->fill);
    element_store(own->type, parts->fill, &element, 0);
    if (!missing && !reconcile_elements(own, &element, 1, &input->encoding, &converted, error))
        return false;
    parts->fill = missing ? encoding_filler(&input->encoding)
                          : element_load(input->encoding.type, &converted, 0);
    return true;
}

static bool convert_parts(struct input *input, const struct encoding *own, bool has_holes,
                          struct error *error)
{
    struct encoding *stated = &input->stated;
    const enum dtype first = stated->type;
    bool any_missing = has_holes || (input->series && input->series->has_gaps);
    for (struct part *part = input->parts.part; part < input->parts.part + input->parts.count;
         part++) {
        struct encoding *encoding = &part->traits.encoding;
        stated->type = dtype_promoted(stated->type, encoding->type);
        stated->nan_missing &= encoding->nan_missing;
        any_missing |= encoding_has_missing(encoding);
        part->marker_is_ours =
            has_holes && part->traits.has_holes && !encoding_has_missing(encoding);
        if (part->marker_is_ours)
            conventions_ensure_marker(encoding);
    }
    for (size_t i = 0; input->series && input->series->members > 1 && i < input->series->members;
         i++)
        stated->type = dtype_promoted(stated->type, input->series->member[i].traits.encoding.type);
    if (stated->type != first)
        stated->markers = 0;
    const enum dtype type = dtype_writable(stated->type);
    input->encoding = any_missing ? dtype_with_marker(type) : (struct encoding){.type = type};
    copy_packing(stated, &input->encoding);
    return convert_fill(input, own, error);
}

bool reconcile_encodings(struct input *input, bool has_holes, struct error *error)
{
    struct parts *parts = &input->parts;
    const bool has_gaps = input->series && input->series->has_gaps;
    bool all_boxes = true, rounds = false;
    if (!add_options(input, &input->encoding, &input->valid, error))
        return false;
    const struct encoding own = input->encoding;
    for (struct part *part = parts->part; part < parts->part + parts->count; part++) {
        struct encoding *encoding = &part->traits.encoding;
        complete_range(input, part);
        if (!add_options(input, encoding, &part->traits.valid, error))
            return false;
        input->valid = parts->part->traits.valid;
        input->range_varies |= input->valid.lowest != part->traits.valid.lowest ||
                               input->valid.highest != part->traits.valid.highest;
        input->encoding = parts->part->traits.encoding;
        input->converts |= !encodings_mark_alike(&input->encoding, encoding);
        input->packing_varies |= !conventions_pack_alike(&input->encoding, encoding);
        all_boxes &= part->is_box;
        rounds |= (double)part->traits.valid.lowest != part->traits.valid.lowest ||
                  (double)part->traits.valid.highest != part->traits.valid.highest;
    }
    if (input->range_varies && rounds)
        return FAIL(error, "its files have different valid ranges, of integers past 2^53; give one "
                           "with --valid-range=LO:HI");
    if (!all_boxes && !parts_are_alike(parts, error))
        return false;
    mind_other_members(input);
    if (input->packing_varies)
        copy_packing(&(struct encoding){0}, &input->encoding);
    input->stated = input->encoding;
    input->converts |= has_gaps && !encoding_has_missing(&input->encoding);
    if (input->converts) {
        input->needs.suits_device = false;
        return convert_parts(input, &own, has_holes, error);
    }
    if (has_holes || has_gaps) {
        input->marker_is_ours = !encoding_has_missing(&input->encoding);
        input->unwritten = conventions_ensure_marker(&input->encoding);
        input->stated = input->encoding;
    }
    if (has_gaps)
        parts->fill = input->unwritten;
    input->needs.suits_device &= !input->marker_is_ours;
    return true;
}

/* Returns true if every value has stayed itself, and none has become the marker. */
PORTABLE bool convert_as(enum dtype type, enum dtype target, const struct encoding *from,
                         const void *restrict elements, size_t count, const struct encoding *to,
                         void *restrict converted)
{
    const struct encoding stored = *from;
    const uint64_t marker = encoding_filler(to);
    const bool marks = to->markers > 0;
    bool exact = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = element_load(type, elements, i);
        const bool marked = encoding_marks(&stored, bits), is_nan = element_is_nan(type, bits);
        const bool missing = marked | (stored.nan_missing & is_nan);
        const uint64_t same = dtype_is_float(target)
                                  ? element_of_real(target, element_real(type, bits))
                                  : (uint64_t)element_extended(type, bits);
        if (dtype_is_64_bit_integer(type) && dtype_is_float(target))
            exact &= missing || (int128)element_real(type, bits) == element_integer(type, bits);
        else if (dtype_is_64_bit_integer(target))
            exact &= missing | !marks | (same != marker);
        element_store(target, missing ? marker : same, converted, i);
    }
    return exact;
}

bool reconcile_elements(const struct encoding *from, const void *elements, size_t count,
                        const struct encoding *to, void *converted, struct error *error)
{
    bool exact = true;
    if (to->type == DTYPE_FLOAT32) {
        WITH_TYPE(from->type,
                  exact = convert_as(TYPE, DTYPE_FLOAT32, from, elements, count, to, converted))
    } else {
        WITH_TYPE(from->type,
                  exact = convert_as(TYPE, to->type, from, elements, count, to, converted))
    }
    return exact || FAIL(error,
                         "it holds a value of type %s that cannot be joined exactly with the other "
                         "files' elements",
                         dtype_name(from->type));
}
