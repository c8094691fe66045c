#include "src/query/arrays.h"

#include "src/array/opening.h"
#include "src/core/budget.h"
#include "src/core/dtype.h"

#include <stdlib.h>
#include <sys/param.h>

/* Columns that lie at most this far apart, as in v[:,0] and v[:,2], are read together. */
enum { MAX_COLUMNS = 16 };

static int add(struct arrays *arrays, struct array_source source)
{
    source.array.source = arrays->count;
    source.array.type = source.encoding.type;
    for (int i = 0; i < arrays->count && source.input; i++)
        if (arrays->source[i].input == source.input && arrays->source[i].kind == source.kind &&
            arrays->source[i].constant == source.constant &&
            views_equal(&arrays->source[i].array.view, &source.array.view))
            return i;
    arrays->source = array_with_room(arrays->source, arrays->count, sizeof source);
    arrays->source[arrays->count] = source;
    return arrays->count++;
}

void arrays_remove_last(struct arrays *arrays)
{
    struct array_source *last = &arrays->source[--arrays->count];
    arrays->room += array_held_bytes(&last->array);
    buffer_close(&last->held);
}

void arrays_close(struct arrays *arrays)
{
    while (arrays->count > 0)
        arrays_remove_last(arrays);
    free(arrays->source);
}

/* False if there is no room. */
static bool make_room(struct arrays *arrays, struct array_source *source)
{
    const struct box bounds = view_bounds(&source->array.view, NULL);
    const size_t bytes = box_count(&bounds) * dtype_size(source->array.type);
    struct error ignored;
    if (bytes == 0 || bytes > arrays->room || box_count(&bounds) > MAX_LAUNCH_ELEMENTS ||
        !buffer_open(&source->held, bytes, &ignored))
        return false;
    arrays->room -= bytes;
    source->array.held = source->held.data;
    source->array.held_box = bounds;
    return true;
}

int arrays_add_computed(struct arrays *arrays, const struct encoding *encoding, axis_mask axes)
{
    const struct box shape = box_flatten(&arrays->shape, ~axes);
    struct view view = view_of_shape(&shape);
    for (int d = 0; d < view.ndim; d++)
        view.axis[d] = axis_in(axes, d) ? d : NO_AXIS;
    const int number = add(arrays, (struct array_source){SOURCE_COMPUTED, NULL, *encoding,
                                                         .array = {.view = view, .columns = 1}});
    if (make_room(arrays, &arrays->source[number]))
        return number;
    arrays_remove_last(arrays);
    return -1;
}

double *arrays_hold_doubles(struct arrays *arrays, struct graph *graph, axis_mask axes,
                            struct value *value, struct error *error)
{
    const struct encoding plain = {.type = DTYPE_FLOAT64};
    const struct box shape = box_flatten(&arrays->shape, ~axes);
    const int number = arrays_add_computed(arrays, &plain, axes);
    if (number < 0) {
        error_set(error, STATUS_FAILED,
                  "what its coordinates give takes %s, and may have a quarter of the memory "
                  "budget; give more with --memory",
                  text_size(box_count(&shape) * sizeof(double)).text);
        return NULL;
    }
    *value = graph_load(graph, number, 0, &plain, axes);
    return arrays->source[number].held.data;
}

bool array_source_read(const struct array_source *source, struct reader *reader,
                       const struct box *box, void *data, struct error *error)
{
    if (source->kind == SOURCE_ELEMENTS)
        return reader_read(reader, box, data, error);
    if (source->kind != SOURCE_INDICES) {
        reader_read_constants(source->input, source->constant, box, data);
        return true;
    }
    /* All but one of its axes are fixed at 0. */
    uint64_t first = 0;
    for (int d = 0; d < box->ndim; d++)
        first += box->start[d];
    for (uint64_t i = 0, count = box_count(box); i < count; i++)
        ((uint64_t *)data)[i] = first + i;
    return true;
}

static bool is_broadcast(const struct arrays *arrays, const struct array *array)
{
    const struct box own = box_flatten(&arrays->shape, ~view_axes(&array->view));
    return box_count(&own) < box_count(&arrays->shape);
}

/* Puts what is held into the order in which its view sees it, so that it can be resident. A view
 * that repeats elements, as a lookup does, would take more room that way. */
static void put_in_order(struct arrays *arrays, struct array_source *source)
{
    struct array *array = &source->array;
    struct view own = array->view;
    struct box shape = {.ndim = own.ndim};
    struct buffer ordered;
    struct error ignored;
    const size_t item = dtype_size(array->type), bytes = view_count(&own) * item;
    if (view_is_strided(&own) || view_count(&own) > box_count(&array->held_box) ||
        bytes > arrays->room || !buffer_open(&ordered, bytes, &ignored))
        return;
    for (int d = 0; d < own.ndim; d++) {
        shape.size[d] = own.pick[d].count;
        own.axis[d] = d;
        array->view.pick[d] = pick_range(0, shape.size[d]);
    }
    view_gather(&own, &shape, item, &array->held_box, array->held, ordered.data);
    arrays->room += array_held_bytes(array) - bytes;
    buffer_close(&source->held);
    source->held = ordered;
    array->held = ordered.data;
    array->held_box = shape;
}

static bool hold(struct arrays *arrays, struct array_source *source, struct error *error)
{
    const struct box bounds = view_bounds(&source->array.view, NULL);
    const bool repeats = is_broadcast(arrays, &source->array) ||
                         box_count(&bounds) < view_count(&source->array.view);
    if (!repeats || source->feed || !make_room(arrays, source))
        return true;
    struct phases ignored = {{0}};
    struct reader reader = {0};
    bool ok =
        (source->kind != SOURCE_ELEMENTS || reader_open(&reader, source->input, &ignored, error)) &&
        array_source_read(source, &reader, &bounds, source->held.data, error);
    reader_close(&reader);
    if (ok)
        put_in_order(arrays, source);
    return ok;
}

/* A measure reads nothing of its input, which is surveyed for it only if nothing else uses that. */
static bool is_surveyed(const struct domain *domain, const struct use *use)
{
    for (const struct use *other = domain->use; other < domain->use + domain->uses; other++)
        if (use->measure != MEASURE_NONE && other->measure == MEASURE_NONE &&
            other->input == use->input)
            return false;
    return true;
}

static bool survey_inputs(const struct domain *domain, size_t budget, struct error *error)
{
    const struct use *end = domain->use + domain->uses;
    for (const struct use *use = domain->use; use < end; use++) {
        struct box region = view_bounds(&use->view, NULL);
        bool is_first = is_surveyed(domain, use);
        for (const struct use *other = domain->use; other < end; other++) {
            if (!is_surveyed(domain, other))
                continue;
            const struct box bounds = view_bounds(&other->view, NULL);
            is_first &= other >= use || other->input != use->input;
            if (other->input == use->input)
                region = box_around(&region, &bounds);
        }
        if (is_first && !input_survey(use->input, &region, error))
            return false;
        if (is_first)
            input_prepare(use->input, budget_share(budget, SHARE_INDEXES) / MAX(domain->uses, 2));
    }
    return true;
}

/* The view that takes in the use's column, and those near it that other uses take. */
static struct array with_columns(const struct domain *domain, const struct use *use)
{
    struct array array = {.view = use->view, .columns = 1};
    const int last = use->view.ndim - 1;
    if (last < 0 || use->view.axis[last] != NO_AXIS || use->input->packing_varies ||
        use->input->range_varies || domain->shape.ndim == MAX_NDIM)
        return array;
    uint64_t low = use->view.pick[last].start, high = low;
    for (const struct use *other = domain->use; other < domain->use + domain->uses; other++) {
        struct view moved = other->view;
        moved.pick[last].start = use->view.pick[last].start;
        if (other->input == use->input && other->measure == MEASURE_NONE &&
            views_equal(&moved, &use->view)) {
            low = MIN(low, other->view.pick[last].start);
            high = MAX(high, other->view.pick[last].start);
        }
    }
    if (high > low && high - low < MAX_COLUMNS) {
        array.columns = (uint32_t)(high - low + 1);
        array.view.pick[last] = pick_range(low, array.columns);
        array.view.axis[last] = domain->shape.ndim;
    }
    return array;
}

/* They are held if they take little room, so that what depends on them alone is computed once. */
struct value arrays_load_indices(struct arrays *arrays, struct graph *graph, const struct use *use,
                                 int own)
{
    const struct encoding plain = {.type = DTYPE_INT64};
    struct view view = use->view;
    for (int d = 0; d < view.ndim; d++) {
        view.pick[d] = d == own ? view.pick[d] : pick_range(0, 1);
        view.axis[d] = d == own ? view.axis[d] : NO_AXIS;
    }
    const int number = add(arrays, (struct array_source){SOURCE_INDICES, use->input, plain,
                                                         .array = {.view = view, .columns = 1}});
    const struct box bounds = view_bounds(&view, NULL);
    struct error never;
    if (!arrays->source[number].array.held &&
        box_count(&bounds) * sizeof(int64_t) <= budget_share(arrays->room, SHARE_HELD_INDICES))
        hold(arrays, &arrays->source[number], &never);
    return graph_load(graph, number, 0, &plain, view_axes(&view));
}

/* A constant of the parts changes only along the axes that some part does not span. */
static struct value load_constants(struct arrays *arrays, struct graph *graph,
                                   const struct use *use, enum part_constant constant)
{
    const struct parts *parts = &use->input->parts;
    const struct encoding plain = {.type = DTYPE_FLOAT64};
    struct view view = use->view;
    for (int d = 0; d < view.ndim; d++) {
        bool spanned = view.pick[d].count > 0;
        for (size_t i = 0; i < parts->count; i++)
            spanned &= parts->part[i].mapping->bounds.size[d] == parts->shape.size[d];
        if (spanned) {
            view.pick[d] = pick_range(0, 1);
            view.axis[d] = NO_AXIS;
        }
    }
    return graph_load(graph,
                      add(arrays, (struct array_source){SOURCE_CONSTANTS,
                                                        use->input,
                                                        plain,
                                                        {.view = view, .columns = 1},
                                                        .constant = constant}),
                      0, &plain, view_axes(&view));
}

/* Two roundings, as NumPy's `element * scale + offset` has. */
static void unpack(struct arrays *arrays, struct graph *graph, const struct use *use,
                   struct loaded *loaded)
{
    const struct input *input = use->input;
    if (input->packing_varies || input->encoding.packed) {
        loaded->scale = input->packing_varies
                            ? load_constants(arrays, graph, use, PART_SCALE)
                            : graph_real(graph, DTYPE_FLOAT64, input->encoding.scale);
        loaded->offset = input->packing_varies
                             ? load_constants(arrays, graph, use, PART_OFFSET)
                             : graph_real(graph, DTYPE_FLOAT64, input->encoding.offset);
        const struct value scaled = graph_binary(
            graph, OP_MUL, graph_cast(graph, loaded->element, DTYPE_FLOAT64, 0), loaded->scale);
        loaded->value = graph_binary(graph, OP_ADD, scaled, loaded->offset);
    } else {
        loaded->value =
            conventions_has_truths(input->variable)
                ? graph_as_truth(graph, loaded->element)
                : graph_cast(graph, loaded->element, dtype_of_values(&input->stated), 0);
    }
}

/* Gives `outside` one more way to be true, unless no value of the type is beyond the bound. */
static void add_bound(struct graph *graph, struct value value, long double bound, bool is_lowest,
                      struct value *outside)
{
    const enum dtype type = value.type;
    const long double whole = is_lowest ? ceill(bound) : floorl(bound);
    struct value beyond;
    if (isinf(bound) || (!dtype_is_float(type) &&
                         (is_lowest ? whole <= dtype_lowest(type) : whole >= dtype_highest(type))))
        return;
    if (!dtype_is_float(type) && (whole < dtype_lowest(type) || whole > dtype_highest(type))) {
        beyond = graph_truth(graph, true);
    } else {
        const struct value limit = dtype_is_float(type) ? graph_real(graph, type, (double)bound)
                                                        : graph_integer(graph, type, (int128)whole);
        beyond = graph_binary(graph, OP_LESS, is_lowest ? value : limit, is_lowest ? limit : value);
    }
    *outside = outside->node == NO_NODE ? beyond : graph_binary(graph, OP_OR, *outside, beyond);
}

static void check_range(struct arrays *arrays, struct graph *graph, const struct use *use,
                        struct loaded *loaded)
{
    const struct input *input = use->input;
    struct value outside = {.node = NO_NODE};
    if (input->range_varies) {
        const struct value element = graph_cast(graph, loaded->element, DTYPE_FLOAT64, 0);
        const struct value below =
            graph_binary(graph, OP_LESS, element, load_constants(arrays, graph, use, PART_LOWEST));
        outside =
            graph_binary(graph, OP_OR, below,
                         graph_binary(graph, OP_LESS,
                                      load_constants(arrays, graph, use, PART_HIGHEST), element));
    } else {
        add_bound(graph, loaded->element, input->valid.lowest, true, &outside);
        add_bound(graph, loaded->element, input->valid.highest, false, &outside);
    }
    if (outside.node == NO_NODE)
        return;
    loaded->element =
        graph_flag(graph, loaded->element, outside, FLAG(MISSING) | FLAG(OUT_OF_RANGE));
    loaded->array = NO_ARRAY;
}

static struct loaded read_use(struct arrays *arrays, const struct domain *domain,
                              struct graph *graph, const struct use *use)
{
    const struct array array = with_columns(domain, use);
    const bool keeps = use->input->options->keeps_elements;
    const struct encoding encoding =
        keeps ? (struct encoding){.type = DTYPE_UINT8 +
                                          __builtin_ctzl(dtype_size(use->input->encoding.type))}
              : use->input->encoding;
    const int last = array.view.ndim - 1,
              number =
                  add(arrays,
                      (struct array_source){SOURCE_ELEMENTS, use->input, encoding, .array = array,
                                            .feed = use->result ? use->result->feed : NULL});
    const uint64_t column =
        array.columns > 1 ? use->view.pick[last].start - array.view.pick[last].start : 0;
    struct loaded loaded = {
        .element = graph_load(graph, number, column, &encoding, view_axes(&use->view)),
        .encoding = encoding,
        .array = array.columns == 1 && !is_broadcast(arrays, &array) ? number : NO_ARRAY};
    loaded.value = loaded.element;
    if (keeps)
        return loaded;
    check_range(arrays, graph, use, &loaded);
    unpack(arrays, graph, use, &loaded);
    return loaded;
}

/* A kernel is told of an array's strides along so many axes at most. */
static bool check_axes(const struct arrays *arrays, struct error *error)
{
    int long_axes = 0;
    bool broadcasts = false;
    for (int d = 0; d < arrays->shape.ndim; d++)
        long_axes += arrays->shape.size[d] > 1;
    for (int i = 0; i < arrays->count; i++)
        broadcasts |= is_broadcast(arrays, &arrays->source[i].array);
    return !broadcasts || long_axes <= MAX_AXIS_GROUPS ||
           FAIL_USAGE(error, "operands are broadcast to at most %d axes that are longer than 1",
                      MAX_AXIS_GROUPS);
}

bool arrays_open(struct arrays *arrays, const struct domain *domain, size_t budget, size_t room,
                 struct graph *graph, struct loaded *loaded, struct error *error)
{
    arrays->shape = domain->shape;
    arrays->room = room;
    if (!survey_inputs(domain, budget, error))
        return false;
    for (int i = 0; i < domain->uses; i++)
        if (domain->use[i].measure == MEASURE_NONE)
            loaded[i] = read_use(arrays, domain, graph, &domain->use[i]);
    bool ok = check_axes(arrays, error);
    for (int i = 0; ok && i < arrays->count; i++)
        ok = hold(arrays, &arrays->source[i], error);
    return ok;
}
