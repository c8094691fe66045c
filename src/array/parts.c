#include "src/array/parts.h"

#include "src/format/file.h"
#include "src/format/hdf5/selection.h"
#include "src/format/hdf5/virtual.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_VIRTUAL_DEPTH = 8 };

bool parts_list(struct parts *parts, struct variable *virtual, enum dtype type, struct error *error)
{
    parts->fill = virtual_fill(virtual, type);
    bool ok = mappings_list(virtual, &parts->mappings, error);
    parts->shape = virtual->layout.shape;
    return ok && layout_check(&virtual->layout, error);
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        if (parts->part[i].nested)
            parts_free(parts->part[i].nested);
        free(parts->part[i].nested);
    }
    free(parts->part);
    mappings_free(&parts->mappings);
}

/* Rows of the source must stay rows of the array, as they do not where sources are stacked along
 * the last axis. */
static bool maps_box_to_box(const struct part *part, const struct box *array_shape)
{
    const struct box *bounds = &part->mapping->bounds;
    for (int d = bounds->ndim - 1; d >= 0 && bounds->size[d] == 1 && box_count(bounds) > 1; d--)
        if (array_shape->size[d] > 1)
            return false;
    return box_congruent(bounds, &part->in_source) &&
           box_count(bounds) == selection_count(part->mapping->in_array);
}

void part_match_axes(const struct part *part, int partner[MAX_NDIM])
{
    const struct box *bounds = &part->mapping->bounds;
    if (!part->mapping->member)
        box_match_axes(bounds, &part->in_source, partner);
    for (int d = 0; part->mapping->member && d < bounds->ndim; d++)
        partner[d] = d - (bounds->ndim - part->in_source.ndim);
}

struct box part_box_in_source(const struct part *part, const struct box *box)
{
    struct box there = part->in_source;
    int partner[MAX_NDIM];
    part_match_axes(part, partner);
    for (int d = 0; d < box->ndim; d++) {
        if (partner[d] < 0)
            continue;
        there.start[partner[d]] += box->start[d] - part->mapping->bounds.start[d];
        there.size[partner[d]] = box->size[d];
    }
    return there;
}

/* A source's chunk on the array's axes. Where a virtual dataset's parts lie side by side and chunks
 * do not divide them, only the parts' edges are at regular steps. `*aligned` tells whether the
 * chunks lie on the array's own grid of them. */
static struct box unit_in_array(const struct part *part, const struct box *array_shape,
                                bool *aligned)
{
    const struct box *bounds = &part->mapping->bounds, *chunk = &part->traits.needs.unit;
    struct box unit = {.ndim = bounds->ndim};
    int partner[MAX_NDIM];
    part_match_axes(part, partner);
    *aligned = true;
    for (int d = 0; d < unit.ndim; d++) {
        const uint64_t side = partner[d] < 0 ? 1 : chunk->size[partner[d]], size = bounds->size[d];
        const bool is_last = bounds->start[d] + size == array_shape->size[d];
        if (part->mapping->member)
            unit.size[d] = is_last && bounds->start[d] % side == 0 ? side : MIN(side, size);
        else
            unit.size[d] = size % side == 0 || size == array_shape->size[d] ? side : size;
        *aligned &= bounds->start[d] % side == 0 &&
                    (partner[d] < 0 || part->in_source.start[partner[d]] % side == 0);
    }
    return unit;
}

static bool formats_equal(const struct chunk_format *a, const struct chunk_format *b)
{
    return a->bytes == b->bytes && a->item_bytes == b->item_bytes &&
           a->checksum_inside == b->checksum_inside && a->shuffled == b->shuffled &&
           a->checksum_outside == b->checksum_outside && a->swapped == b->swapped;
}

/* Tiles will follow the largest chunk. Where other sources' chunks differ, that costs only time. */
static void add_needs(struct read_needs *all, const struct part *part, const struct parts *parts)
{
    const struct read_needs *one = &part->traits.needs;
    bool aligned = false;
    all->library |= one->library || !part->is_box;
    all->decodes |= one->decodes;
    all->irregular |= one->irregular;
    for (int i = 0; i < 2; i++)
        all->decoder.bytes[i] = MAX(all->decoder.bytes[i], one->decoder.bytes[i]);
    all->shared_bytes = MAX(all->shared_bytes, one->shared_bytes);
    if (one->unit.ndim > 0 && box_congruent(&part->mapping->bounds, &part->in_source)) {
        struct box unit = unit_in_array(part, &parts->shape, &aligned);
        all->irregular |= box_count(&unit) != box_count(&one->unit) ||
                          (parts->of_series && !aligned) ||
                          (all->unit.ndim > 0 && !box_equal(&unit, &all->unit));
        if (all->unit.ndim == 0 || box_count(&unit) > box_count(&all->unit))
            all->unit = unit;
    }
    if (part == parts->part)
        all->format = one->format;
    all->suits_device = (all->suits_device || part == parts->part) && one->suits_device &&
                        aligned && !all->irregular && part->is_box && !part->nested &&
                        formats_equal(&all->format, &one->format);
}

uint64_t *parts_cuts(const struct parts *parts, size_t *count)
{
    uint64_t *cuts = NULL;
    *count = 0;
    for (const struct part *part = parts->part; part < parts->part + parts->count; part++) {
        const struct box *bounds = &part->mapping->bounds, *chunk = &part->traits.needs.unit;
        const uint64_t side = chunk->ndim == bounds->ndim ? chunk->size[parts->axis] : 1;
        for (uint64_t done = 0; done < bounds->size[parts->axis];
             done += side - (part->mapping->first + done) % side) {
            cuts = array_with_room(cuts, *count, sizeof *cuts);
            cuts[(*count)++] = bounds->start[parts->axis] + done;
        }
    }
    return cuts;
}

static bool survey_parts(struct parts *parts, const struct box *region, int depth,
                         struct survey *survey, const struct encoding *own, struct error *error);

/* Where there are more sources than can stay open, tiles that cut across them would open each again
 * and again. With this in place of a chunk, they go through one source after another. */
static struct box leading_slab(const struct box *box, size_t item_bytes)
{
    struct box slab = grid_of_slabs(box, 4 * MIB / item_bytes).first;
    memset(slab.start, 0, sizeof slab.start);
    return slab;
}

bool parts_look_at(struct variable *source, const struct box *region,
                   const struct read_terms *terms, bool raw, struct traits *traits,
                   struct error *error)
{
    *traits = (struct traits){
        .type = terms->type, .encoding.type = source->layout.type, .valid = valid_range_of_all()};
    traits->status = source->file->status;
    if (source->layout.storage != STORAGE_VIRTUAL) {
        traits->needs = access_needs(source, terms, region);
        traits->has_holes = access_meets_holes(source);
    }
    if (raw)
        return true;
    const bool ok = conventions_read(source, &traits->encoding, error);
    traits->valid = conventions_valid_range(source, &traits->encoding);
    return ok;
}

uint64_t parts_unmapped(const struct parts *parts, const struct box *region)
{
    uint64_t left = box_count(region);
    for (const struct part *part = parts->part; part < parts->part + parts->count; part++) {
        const struct box met = box_intersect(&part->mapping->bounds, region);
        left -= MIN(MIN(box_count(&met), selection_count(part->mapping->in_array)), left);
    }
    return left;
}

bool parts_are_alike(const struct parts *parts, struct error *error)
{
    for (const struct part *first = parts->part, *part = first; part < first + parts->count; part++)
        if (!encodings_mark_alike(&first->traits.encoding, &part->traits.encoding) ||
            !conventions_pack_alike(&first->traits.encoding, &part->traits.encoding))
            return FAIL(error,
                        "its virtual sources %s:%s and %s:%s differ in packing or in markers of "
                        "missing values; read them one by one, or as stored with --raw",
                        first->mapping->file, first->mapping->dataset, part->mapping->file,
                        part->mapping->dataset);
    return true;
}

/* For a source that is virtual itself, whose own sources must be alike. */
static bool survey_nested(struct part *part, int depth, struct survey *survey, struct error *error)
{
    const struct parts *nested = part->nested;
    struct traits *traits = &part->traits;
    if (!survey_parts(part->nested, &part->in_source, depth + 1, survey,
                      &(struct encoding){.type = traits->type}, error) ||
        !parts_are_alike(nested, error))
        return false;
    for (size_t i = 0; i < nested->count; i++)
        traits->valid = valid_range_within(traits->valid, nested->part[i].traits.valid);
    traits->needs = survey->needs;
    traits->has_holes = survey->has_holes;
    return nested->count == 0 ||
           conventions_inherit(&traits->encoding, &nested->part->traits.encoding, traits->type,
                               error);
}

static bool survey_source(struct part *part, struct variable *source, const struct parts *all,
                          int depth, const struct survey *survey, const struct encoding *own,
                          struct error *error)
{
    struct mapping *mapping = part->mapping;
    struct survey inner = {survey->terms, survey->raw, survey->dependencies, {0}, false};
    if (mapping->member)
        inner.terms.type = source->layout.type;
    if (source->layout.storage == STORAGE_VIRTUAL) {
        part->nested = allocate(1, sizeof *part->nested);
        if (!parts_list(part->nested, source, inner.terms.type, error))
            return false;
    }
    if (!dependencies_add(survey->dependencies, source, error) ||
        !(mapping->member || mapping_fit(mapping, &source->layout.shape, &part->in_source, error)))
        return false;
    if (!mapping->member)
        part->is_box = maps_box_to_box(part, &all->shape);
    inner.terms.library_only |= !part->is_box;
    struct encoding inherited = *own;
    bool ok =
        parts_look_at(source, &part->in_source, &inner.terms, survey->raw, &part->traits, error) &&
        (!part->nested || survey_nested(part, depth, &inner, error)) &&
        (mapping->member ||
         conventions_inherit(&inherited, &part->traits.encoding, source->layout.type, error));
    if (!mapping->member)
        part->traits.encoding = inherited;
    return ok || FAIL_IN_SOURCE(error, mapping);
}

static void take_member(struct part *part, const struct parts *all)
{
    const struct mapping *mapping = part->mapping;
    part->traits = mapping->member->traits;
    part->is_box = true;
    part->in_source = mapping->member->shape;
    if (part->in_source.ndim == all->shape.ndim) {
        memcpy(part->in_source.size, mapping->bounds.size, sizeof part->in_source.size);
        part->in_source.start[all->axis] = mapping->first;
    } else if (all->partial_axis > 0) {
        part->in_source.start[all->partial_axis - 1] = mapping->first;
        part->in_source.size[all->partial_axis - 1] = mapping->bounds.size[all->partial_axis];
    }
}

static bool survey_part(struct part *part, const struct parts *all, int depth,
                        struct survey *survey, const struct encoding *own, struct error *error)
{
    const struct member *member = part->mapping->member;
    struct read_needs *needs = &part->traits.needs;
    if (member)
        take_member(part, all);
    const bool needs_look = !member || member->needs_own_look;
    struct variable *source = needs_look ? mapping_open(part->mapping, error) : NULL;
    const bool ok =
        !needs_look || (source && survey_source(part, source, all, depth, survey, own, error));
    variable_close(source);
    if (ok && all->mappings.count > OPEN_SOURCES && needs->unit.ndim == 0 && !part->nested)
        needs->unit = leading_slab(&part->in_source, dtype_size(part->traits.type));
    if (ok)
        add_needs(&survey->needs, part, all);
    survey->has_holes |= part->traits.has_holes;
    return ok;
}

static int by_start(const void *a, const void *b, void *axis)
{
    uint64_t x = ((const struct part *)a)->mapping->bounds.start[*(int *)axis];
    uint64_t y = ((const struct part *)b)->mapping->bounds.start[*(int *)axis];
    return (x > y) - (x < y);
}

/* Along the axis that the parts cut finest, which leaves a search the fewest to look at. */
static void sort_parts(struct parts *parts)
{
    double least = INFINITY;
    for (int d = 0; d < parts->shape.ndim && !parts->of_series; d++) {
        double cover = 0;
        for (size_t i = 0; i < parts->count; i++)
            cover += (double)parts->part[i].mapping->bounds.size[d] / (double)parts->shape.size[d];
        if (cover < least) {
            least = cover;
            parts->axis = d;
        }
    }
    qsort_r(parts->part, parts->count, sizeof *parts->part, by_start, &parts->axis);
    uint64_t reach = 0;
    for (struct part *part = parts->part; part < parts->part + parts->count; part++) {
        const struct box *bounds = &part->mapping->bounds;
        parts->overlap |= bounds->start[parts->axis] < reach;
        reach = MAX(reach, bounds->start[parts->axis] + MAX(bounds->size[parts->axis], 1));
        part->reach = reach;
    }
}

static bool survey_parts(struct parts *parts, const struct box *region, int depth,
                         struct survey *survey, const struct encoding *own, struct error *error)
{
    if (depth == MAX_VIRTUAL_DEPTH)
        return FAIL(error, "its virtual sources are nested more than %d deep, or in a cycle",
                    depth);
    bool ok = true;
    parts->part = allocate(parts->mappings.count, sizeof *parts->part);
    for (size_t i = 0; ok && i < parts->mappings.count; i++) {
        struct mapping *mapping = &parts->mappings.mapping[i];
        if (!box_meets(&mapping->bounds, region))
            continue;
        parts->part[parts->count].mapping = mapping;
        ok = survey_part(&parts->part[parts->count++], parts, depth, survey, own, error);
    }
    sort_parts(parts);
    return ok;
}

bool parts_survey(struct parts *parts, const struct box *region, struct survey *survey,
                  const struct encoding *own, struct error *error)
{
    return survey_parts(parts, region, 0, survey, own, error);
}

static void add_files(struct variable *virtual, int depth, struct dependencies *sources)
{
    struct mappings mappings = {0};
    struct error ignored;
    mappings_list(virtual, &mappings, &ignored);
    for (size_t i = 0; i < mappings.count; i++) {
        struct variable *source = mapping_open(&mappings.mapping[i], &ignored);
        if (source && dependencies_add(sources, source, &ignored) &&
            source->layout.storage == STORAGE_VIRTUAL && depth + 1 < MAX_VIRTUAL_DEPTH)
            add_files(source, depth + 1, sources);
        variable_close(source);
    }
    mappings_free(&mappings);
}

void parts_add_all_files(struct variable *virtual, struct dependencies *sources)
{
    add_files(virtual, 0, sources);
}

static int by_mapping(const void *a, const void *b)
{
    const struct mapping *x = (*(const struct part *const *)a)->mapping;
    const struct mapping *y = (*(const struct part *const *)b)->mapping;
    return (x > y) - (x < y);
}

const struct part **parts_meeting(const struct parts *parts, const struct box *box, size_t *count)
{
    const uint64_t start = box->start[parts->axis], end = start + MAX(box->size[parts->axis], 1);
    size_t first = 0;
    for (size_t high = parts->count; first < high;) {
        size_t middle = (first + high) / 2;
        if (parts->part[middle].reach <= start)
            first = middle + 1;
        else
            high = middle;
    }
    const struct part **list = NULL;
    *count = 0;
    for (const struct part *part = parts->part + first;
         part < parts->part + parts->count && part->mapping->bounds.start[parts->axis] < end;
         part++) {
        if (box_meets(&part->mapping->bounds, box)) {
            list = array_with_room(list, *count, sizeof(void *));
            list[(*count)++] = part;
        }
    }
    if (*count > 1)
        qsort(list, *count, sizeof(void *), by_mapping);
    return list;
}
