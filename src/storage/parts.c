#include "src/storage/parts.h"

#include "src/storage/conventions.h"
#include "src/storage/part_cache.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_VIRTUAL_DEPTH = 8 };

bool parts_list(struct parts *parts, struct dataset *virtual, enum dtype type, struct error *error)
{
    hid_t creation = H5Dget_create_plist(virtual->id);
    uint64_t fill = 0;
    H5Pget_fill_value(creation, h5_native(type), &fill);
    h5_close(creation);
    parts->fill = element_load(type, &fill, 0);
    bool ok = mappings_list(virtual->id, &virtual->layout.shape, &parts->mappings, error);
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
           box_count(bounds) == (uint64_t)H5Sget_select_npoints(part->mapping->in_array);
}

/* A source's chunk on the array's axes. Where parts lie side by side and chunks do not divide them,
 * only the parts' edges are at regular steps. */
static struct box unit_in_array(const struct part *part, const struct box *chunk,
                                const struct box *array_shape)
{
    const struct box *bounds = &part->mapping->bounds;
    struct box unit = {.ndim = bounds->ndim};
    int partner[MAX_NDIM];
    box_match_axes(bounds, &part->in_source, partner);
    for (int d = 0; d < unit.ndim; d++) {
        uint64_t side = partner[d] < 0 ? 1 : chunk->size[partner[d]];
        bool regular = bounds->size[d] % side == 0 || bounds->size[d] == array_shape->size[d];
        unit.size[d] = regular ? side : bounds->size[d];
    }
    return unit;
}

/* Tiles will follow the largest chunk. Where other sources' chunks differ, that costs only time. */
static void add_needs(struct read_needs *all, const struct read_needs *one, const struct part *part,
                      const struct box *array_shape)
{
    all->library |= one->library || !part->is_box;
    all->decodes |= one->decodes;
    all->irregular |= one->irregular;
    for (int i = 0; i < 2; i++)
        all->decoder.bytes[i] = MAX(all->decoder.bytes[i], one->decoder.bytes[i]);
    all->shared_bytes = MAX(all->shared_bytes, one->shared_bytes);
    if (one->unit.ndim > 0 && box_congruent(&part->mapping->bounds, &part->in_source)) {
        struct box unit = unit_in_array(part, &one->unit, array_shape);
        all->irregular |= box_count(&unit) != box_count(&one->unit) ||
                          (all->unit.ndim > 0 && !box_equal(&unit, &all->unit));
        if (all->unit.ndim == 0 || box_count(&unit) > box_count(&all->unit))
            all->unit = unit;
    }
}

static bool survey_parts(struct parts *parts, const struct box *region, int depth,
                         struct survey *survey, struct encoding *encoding, struct error *error);

/* Where there are more sources than can stay open, tiles that cut across them would open each again
 * and again. With this in place of a chunk, they go through one source after another. */
static struct box leading_slab(const struct box *box, size_t item_bytes)
{
    struct box slab = grid_of_slabs(box, 4 * MIB / item_bytes).first;
    memset(slab.start, 0, sizeof slab.start);
    return slab;
}

/* Sets `encoding` to the source's own, on the array's type. */
static bool survey_source(struct part *part, struct dataset *source, const struct parts *all,
                          int depth, struct survey *survey, struct encoding *encoding,
                          struct error *error)
{
    const struct box *array_shape = &all->shape;
    const bool crowded = all->mappings.count > OPEN_SOURCES;
    struct survey inner = {survey->terms, survey->raw, survey->sources, {0}, false};
    struct encoding own = {.type = source->layout.type};
    if (source->layout.storage == STORAGE_VIRTUAL) {
        part->nested = allocate(1, sizeof *part->nested);
        if (!parts_list(part->nested, source, survey->terms.type, error))
            return false;
    }
    if (!sources_add(survey->sources, source, error) ||
        !mapping_fit(part->mapping, &source->layout.shape, error))
        return false;
    fstat(source->descriptor, &part->status);
    h5_selection_bounds(part->mapping->in_source, &part->in_source);
    part->is_box = maps_box_to_box(part, array_shape);
    inner.terms.library_only |= !part->is_box;
    if (!part->nested) {
        inner.needs = dataset_needs(source, &inner.terms, &part->in_source);
        inner.has_holes = dataset_has_holes(source);
        if (crowded && inner.needs.unit.ndim == 0)
            inner.needs.unit = leading_slab(&part->in_source, source->layout.item_bytes);
    }
    bool ok = (survey->raw || conventions_read(source->id, &own, error)) &&
              (!part->nested ||
               survey_parts(part->nested, &part->in_source, depth + 1, &inner, &own, error)) &&
              conventions_inherit(encoding, &own, source->layout.type, error);
    add_needs(&survey->needs, &inner.needs, part, array_shape);
    survey->has_holes |= inner.has_holes;
    return ok || FAIL_WITHIN(error, "its virtual source %s:%s", part->mapping->file,
                             part->mapping->dataset);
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
    for (int d = 0; d < parts->shape.ndim; d++) {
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
                         struct survey *survey, struct encoding *encoding, struct error *error)
{
    if (depth == MAX_VIRTUAL_DEPTH)
        return FAIL(error, "its virtual sources are nested more than %d deep, or in a cycle",
                    depth);
    struct encoding common = {0};
    bool ok = true;
    parts->part = allocate(parts->mappings.count, sizeof *parts->part);
    for (size_t i = 0; ok && i < parts->mappings.count; i++) {
        struct mapping *mapping = &parts->mappings.mapping[i];
        if (!box_meets(&mapping->bounds, region))
            continue;
        struct part *part = &parts->part[parts->count++];
        struct encoding own = {.type = survey->terms.type};
        struct dataset source = {0};
        part->mapping = mapping;
        ok = mapping_open(mapping, survey->sources, &source, error) &&
             survey_source(part, &source, parts, depth, survey, &own, error);
        dataset_close(&source);
        if (part == parts->part)
            common = own;
        ok = ok && (conventions_equal(&common, &own) ||
                    FAIL(error,
                         "its virtual sources %s:%s and %s:%s differ in packing or in markers of "
                         "missing values; read them one by one, or as stored with --raw",
                         parts->part->mapping->file, parts->part->mapping->dataset, mapping->file,
                         mapping->dataset));
    }
    sort_parts(parts);
    return ok &&
           (parts->count == 0 || conventions_inherit(encoding, &common, survey->terms.type, error));
}

bool parts_survey(struct parts *parts, const struct box *region, struct survey *survey,
                  struct encoding *encoding, struct error *error)
{
    return survey_parts(parts, region, 0, survey, encoding, error);
}

static void add_files(const struct dataset *virtual, int depth, struct sources *sources)
{
    struct mappings mappings = {0};
    struct box shape = virtual->layout.shape;
    struct error ignored;
    mappings_list(virtual->id, &shape, &mappings, &ignored);
    for (size_t i = 0; i < mappings.count; i++) {
        struct dataset source = {0};
        if (mapping_open(&mappings.mapping[i], sources, &source, &ignored) &&
            sources_add(sources, &source, &ignored) && source.layout.storage == STORAGE_VIRTUAL &&
            depth + 1 < MAX_VIRTUAL_DEPTH)
            add_files(&source, depth + 1, sources);
        dataset_close(&source);
    }
    mappings_free(&mappings);
}

void parts_add_all_files(const struct dataset *virtual, struct sources *sources)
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
