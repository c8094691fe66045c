#include "src/record/result.h"

#include "src/core/real.h"
#include "src/query/location.h"

#include <inttypes.h>
#include <stdlib.h>

/* Nested lists, as NumPy's tolist gives them. `next` moves past the cells taken. */
static json *cells_record(const struct box *shape, int axis, enum dtype type,
                          const struct kept_cell **next)
{
    if (axis == shape->ndim) {
        const struct kept_cell *cell = (*next)++;
        return cell->absent ? NULL : json_element(type, cell->bits);
    }
    json *list = json_list();
    for (uint64_t i = 0; i < shape->size[axis]; i++)
        json_add(list, cells_record(shape, axis + 1, type, next));
    return list;
}

static json *value_record(struct rounded value, enum dtype type)
{
    if (value.kind == ROUNDED_ABSENT)
        return NULL;
    return value.kind == ROUNDED_LARGE ? json_integer(value.digits.text)
                                       : json_element(type, value.bits);
}

static json *coordinate_record(const struct shown_coordinate *coordinate, size_t index)
{
    const char *text = coordinate->texts.text[index];
    return coordinate->are_numbers ? json_real(strtod(text, NULL)) : json_text(text);
}

/* A result's figures, and what else is known of the elements that some of them are. */
struct figures {
    json *result, *positions;
};

/* Puts an index under `name`. */
static void put_position(struct figures *figures, const struct query *query, const char *name,
                         const struct position *position)
{
    const struct task *task = &query->computation->task;
    struct location location;
    if (position->at == 0) {
        json_put(figures->result, name, NULL);
        return;
    }
    location_of_element(query, ~position->at, &location);
    json_put(figures->result, name, json_sizes(location.index, location.ndim));
    figures->positions = figures->positions ? figures->positions : json_map();
    json *about = json_put(figures->positions, name, json_map()),
         *coordinates = json_put(about, "coordinates", json_map());
    for (int d = 0; d < location.ndim; d++)
        if (location.coordinate[d].texts.count > 0)
            json_put(coordinates, location.coordinate[d].name,
                     coordinate_record(&location.coordinate[d], 0));
    location_free(&location);
    json *values = task->keeps & KEEP_DIFFERENCES ? json_put(about, "values", json_list()) : NULL;
    for (int i = 0; values && i < 2; i++) {
        const struct encoding *input = &task->input[i];
        json_add(values, element_is_missing(input, position->element[i])
                             ? NULL
                             : json_element(input->type, position->element[i]));
    }
}

/* As in NumPy, the first NaN is both extremes. One that is a marker is neither. */
static const struct position *extreme_position(const struct stage *stage, enum figure figure)
{
    static const struct position none;
    const struct reduction *reduction = &stage->query.reduction;
    const struct totals *totals = stage->outcome.totals;
    if (box_count(query_region(&stage->query)) - totals->missing < reduction->terms.min_count)
        return &none;
    return &totals->position[totals->sum.word[EXACT_NANS] > 0             ? POSITION_ODD
                             : reduction_takes_highest(reduction, figure) ? POSITION_HIGHEST
                                                                          : POSITION_LOWEST];
}

static void put_extreme_positions(struct figures *figures, const struct stage *stage)
{
    const struct query *query = &stage->query;
    const struct totals *totals = stage->outcome.totals;
    const struct position *value = &totals->position[POSITION_ODD],
                          *marker = &totals->position[POSITION_MARKING_NAN];
    if (query->reduction.terms.figures & INDEX_FIGURES) {
        put_position(figures, query, reduction_name(&query->reduction, 0),
                     extreme_position(stage, *query->reduction.figure));
        return;
    }
    if (query->notes_nans)
        json_put(figures->result, "missing_nan", json_count(totals->counted[COUNTED_MARKING_NANS]));
    put_position(figures, query, "min_at", extreme_position(stage, FIGURE_MIN));
    put_position(figures, query, "max_at", extreme_position(stage, FIGURE_MAX));
    put_position(figures, query, "first_nan_at", marker->at > value->at ? marker : value);
}

static void put_comparison(struct figures *figures, const struct stage *stage)
{
    const struct query *query = &stage->query;
    const struct totals *totals = stage->outcome.totals;
    const uint64_t elements = box_count(query_region(query));
    const struct pair_figures pairs =
        round_pairs(totals, elements - totals->counted[COUNTED_UNSUMMED]);
    json *result = figures->result;
    json_put(result, "equal", json_flag(totals->counted[COUNTED_DIFFERENT] == 0));
    json_put(result, "count", json_count(elements - totals->flagged[FLAG_EXCLUDED]));
    if (query->where)
        json_put(result, "excluded", json_count(totals->flagged[FLAG_EXCLUDED]));
    json_put(result, "different", json_count(totals->counted[COUNTED_DIFFERENT]));
    put_position(figures, query, "first_at", &totals->position[POSITION_ODD]);
    json_put(result, "max_abs", json_element(DTYPE_FLOAT64, totals->highest));
    put_position(figures, query, "max_abs_at", &totals->position[POSITION_HIGHEST]);
    json_put(result, "max_rel", json_element(DTYPE_FLOAT64, totals->lowest));
    put_position(figures, query, "max_rel_at", &totals->position[POSITION_LOWEST]);
    json_put(result, "nan_mismatches", json_count(totals->counted[COUNTED_NAN_MISMATCHES]));
    json_put(result, "missing_mismatches", json_count(totals->counted[COUNTED_MISSING_MISMATCHES]));
    /* An excluded pair is missing on both sides. */
    json_put(result, "both_missing",
             json_count(totals->counted[COUNTED_BOTH_MISSING] - totals->flagged[FLAG_EXCLUDED]));
    json_put(result, "bias", value_record(pairs.bias, DTYPE_FLOAT64));
    json_put(result, "rmse", value_record(pairs.rmse, DTYPE_FLOAT64));
    json_put(result, "correlation", value_record(pairs.correlation, DTYPE_FLOAT64));
}

static void put_histogram(json *result, const struct stage *stage)
{
    const struct query *query = &stage->query;
    const uint64_t bins = query->request->reduction.bins,
                   *table = stage->outcome.histogram + FIRST_TABLE;
    const enum dtype type = query->reduction.result->type;
    json_put(result, "nan_count", json_element(type, stage->outcome.histogram[NAN_COUNTER]));
    json_put(result, "below", json_element(type, table[0]));
    json_put(result, "above", json_element(type, table[bins + 1]));
    json *edges = json_put(result, "edges", json_list());
    for (uint64_t i = 0; i <= bins; i++)
        json_add(edges, json_real(stage->query.request->reduction.edges[i]));
    json *counts = json_put(result, "counts", json_list());
    for (uint64_t i = 1; i <= bins; i++)
        json_add(counts, json_element(type, table[i]));
}

/* A figure called `count` or `missing` takes the place of the total. */
static void put_figures(json *result, const struct stage *stage)
{
    const struct query *query = &stage->query;
    const struct reduction *reduction = &query->reduction;
    const struct kept_cell *next = stage->outcome.cells;
    for (int i = 0; i < reduction->figures; i++) {
        const char *name =
            request_regrids(query->request) ? "values" : reduction_name(reduction, i);
        const enum dtype type = reduction->result[i].type;
        if (next)
            json_put(result, name, cells_record(&query->format.shape, 0, type, &next));
        else if (!query->along_axes && reduction->figure[i] != FIGURE_MISSING &&
                 figure_in(COUNT_FIGURES | EXTREME_FIGURES | SUMMED_FIGURES, reduction->figure[i]))
            json_put(result, name,
                     value_record(reduction_value(reduction, i, stage->outcome.totals,
                                                  reduction->terms.most_steps),
                                  type));
    }
}

static json *named_label(const char *name, const char *value)
{
    char text[256];
    snprintf(text, sizeof text, "%s=%s", name, value);
    return json_text(text);
}

static json *group_label(const struct groups *groups, uint64_t group)
{
    return named_label(date_key_names[groups->key],
                       date_key_show(groups->key, groups->key_value[group]).text);
}

static json *key_label(int64_t key)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, key);
    return named_label("label", text);
}

/* For each axis of a printed result, what its cells stand for. Null if that is just their own
 * index. */
static json *labels_record(const struct query *query)
{
    const struct box cells = query_cells(query);
    json *labels = json_list(), *layers = query->layers > 0 ? json_add(labels, json_list()) : NULL;
    bool are_needed = layers || query->grouped != NO_AXIS;
    for (uint64_t i = 0; i < query->layers; i++)
        json_add(
            layers,
            named_label("q",
                        text_real(fraction_value(query->request->reduction.quantiles.q[i])).text));
    for (int d = 0; d < cells.ndim; d++) {
        json *list = axis_in(query->dropped, d) ? NULL : json_add(labels, json_list());
        const int64_t *keys = query->targets.coordinate[d].key;
        for (uint64_t i = 0; list && i < cells.size[d]; i++) {
            const uint64_t index = axis_in(query->reduced, d) ? i : location_index(query, d, i);
            json_add(list, d == query->grouped ? group_label(&query->groups, i)
                           : keys              ? key_label(keys[i])
                                               : json_count(index));
            are_needed |= index != i || keys;
        }
    }
    if (!are_needed)
        json_object_put(labels);
    return are_needed ? labels : NULL;
}

/* For each axis of a printed result, its coordinate's name and values, or null. Null if none has
 * any. */
static json *coordinates_record(const struct query *query)
{
    json *axes = json_list();
    bool has_any = false;
    if (query->layers > 0)
        json_add(axes, NULL);
    for (int d = 0; d < query->domain.shape.ndim; d++) {
        struct shown_coordinate shown = query_is_mapped(query, d) ? location_of_targets(query, d)
                                        : axis_in(query->reduced, d)
                                            ? (struct shown_coordinate){0}
                                            : location_coordinate(query, d);
        json *axis = shown.texts.count > 0 ? json_map() : NULL;
        if (!axis_in(query->dropped, d))
            json_add(axes, axis);
        if (!axis)
            continue;
        json_put(axis, "name", json_text(shown.name));
        json *values = json_put(axis, "values", json_list());
        for (size_t i = 0; i < shown.texts.count; i++)
            json_add(values, coordinate_record(&shown, i));
        text_list_free(&shown.texts);
        has_any = true;
    }
    if (!has_any)
        json_object_put(axes);
    return has_any ? axes : NULL;
}

static void put_counts(json *result, const struct stage *stage)
{
    const struct totals *totals = stage->outcome.totals;
    json_put(result, "count", json_count(box_count(query_region(&stage->query)) - totals->missing));
    json_put(result, "missing", json_count(totals->missing - totals->flagged[FLAG_EXCLUDED]));
    if (stage->query.where)
        json_put(result, "excluded", json_count(totals->flagged[FLAG_EXCLUDED]));
    if (totals->flagged[FLAG_OUT_OF_RANGE] > 0)
        json_put(result, "outside_valid_range", json_count(totals->flagged[FLAG_OUT_OF_RANGE]));
}

struct result_notes record_result(json *result, const struct stage *stage)
{
    const struct query *query = &stage->query;
    struct figures figures = {result, NULL};
    if (query->reduction.keeps & KEEP_DIFFERENCES) {
        put_comparison(&figures, stage);
        return (struct result_notes){figures.positions, NULL, NULL};
    }
    if (!request_regrids(query->request))
        put_counts(result, stage);
    (stage->outcome.histogram ? put_histogram : put_figures)(result, stage);
    if (query->reduction.keeps & KEEP_POSITIONS)
        put_extreme_positions(&figures, stage);
    const bool has_cells = stage->outcome.cells && box_count(&query->format.shape) > 0;
    return (struct result_notes){figures.positions, has_cells ? labels_record(query) : NULL,
                                 has_cells ? coordinates_record(query) : NULL};
}
