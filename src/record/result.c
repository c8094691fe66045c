#include "src/record/result.h"

#include "src/query/places.h"

#include <inttypes.h>

/* Nested lists, as NumPy's tolist gives them. `next` moves past the cells taken. */
static json *cells_record(const struct box *shape, int axis, enum dtype type,
                          const struct printed_cell **next)
{
    if (axis == shape->ndim) {
        const struct printed_cell *cell = (*next)++;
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

/* Puts an index under `name`, and what else is known of that element under `positions`. */
static void put_position(json *record, const struct query *query, const char *name,
                         const struct position *position)
{
    const struct task *task = &query->computation->task;
    struct place place;
    if (position->at == 0) {
        json_put(json_at(record, "result"), name, NULL);
        return;
    }
    place_of_element(query, ~position->at, &place);
    json_put(json_at(record, "result"), name, json_sizes(place.index, place.ndim));
    json *positions = json_at(record, "positions");
    json *about = json_put(positions ? positions : json_put(record, "positions", json_map()), name,
                           json_map());
    json *coordinates = json_put(about, "coordinates", json_map());
    for (int d = 0; d < place.ndim; d++)
        if (*place.coordinate[d].text.text)
            json_put(coordinates, place.coordinate[d].name,
                     place.coordinate[d].is_number ? json_real(place.coordinate[d].number)
                                                   : json_text(place.coordinate[d].text.text));
    json *values = task->keeps & KEEP_DIFFERENCES ? json_put(about, "values", json_list()) : NULL;
    for (int i = 0; values && i < 2; i++) {
        const struct encoding *input = &task->input[i];
        json_add(values, element_is_missing(input, position->element[i])
                             ? NULL
                             : json_element(input->type, position->element[i]));
    }
}

/* As in NumPy, the first NaN is both extremes. One that is a marker is neither. */
static const struct position *extreme_position(const struct job *job, enum figure figure)
{
    static const struct position none;
    const struct reduction *reduction = &job->query.reduction;
    const struct totals *totals = job->outcome.totals;
    if (box_count(query_region(&job->query)) - totals->missing < reduction->terms.min_count)
        return &none;
    return &totals->position[totals->sum.word[EXACT_NANS] > 0             ? POSITION_ODD
                             : reduction_takes_highest(reduction, figure) ? POSITION_HIGHEST
                                                                          : POSITION_LOWEST];
}

static void put_extreme_positions(json *record, const struct job *job)
{
    const struct query *query = &job->query;
    const struct totals *totals = job->outcome.totals;
    const struct position *value = &totals->position[POSITION_ODD],
                          *marker = &totals->position[POSITION_MARKING_NAN];
    if (query->reduction.terms.figures & INDEX_FIGURES) {
        put_position(record, query, reduction_name(&query->reduction, 0),
                     extreme_position(job, *query->reduction.figure));
        return;
    }
    if (query->notes_nans)
        json_put(json_at(record, "result"), "missing_nan",
                 json_count(totals->counted[COUNTED_MARKING_NANS]));
    put_position(record, query, "min_at", extreme_position(job, FIGURE_MIN));
    put_position(record, query, "max_at", extreme_position(job, FIGURE_MAX));
    put_position(record, query, "first_nan_at", marker->at > value->at ? marker : value);
}

static void put_comparison(json *record, const struct job *job)
{
    const struct query *query = &job->query;
    const struct totals *totals = job->outcome.totals;
    const uint64_t elements = box_count(query_region(query));
    const struct pair_figures pairs =
        round_pairs(totals, elements - totals->counted[COUNTED_UNSUMMED]);
    json *result = json_at(record, "result");
    json_put(result, "equal", json_flag(totals->counted[COUNTED_DIFFERENT] == 0));
    json_put(result, "count", json_count(elements - totals->flagged[FLAG_EXCLUDED]));
    if (query->where)
        json_put(result, "excluded", json_count(totals->flagged[FLAG_EXCLUDED]));
    json_put(result, "different", json_count(totals->counted[COUNTED_DIFFERENT]));
    put_position(record, query, "first_at", &totals->position[POSITION_ODD]);
    json_put(result, "max_abs", json_element(DTYPE_FLOAT64, totals->highest));
    put_position(record, query, "max_abs_at", &totals->position[POSITION_HIGHEST]);
    json_put(result, "max_rel", json_element(DTYPE_FLOAT64, totals->lowest));
    put_position(record, query, "max_rel_at", &totals->position[POSITION_LOWEST]);
    json_put(result, "nan_mismatches", json_count(totals->counted[COUNTED_NAN_MISMATCHES]));
    json_put(result, "missing_mismatches", json_count(totals->counted[COUNTED_MISSING_MISMATCHES]));
    /* An excluded pair is missing on both sides. */
    json_put(result, "both_missing",
             json_count(totals->counted[COUNTED_BOTH_MISSING] - totals->flagged[FLAG_EXCLUDED]));
    json_put(result, "bias", value_record(pairs.bias, DTYPE_FLOAT64));
    json_put(result, "rmse", value_record(pairs.rmse, DTYPE_FLOAT64));
    json_put(result, "correlation", value_record(pairs.correlation, DTYPE_FLOAT64));
}

json *result_of_unequal(const char *reason)
{
    static const char *const unknown[] = {"count",        "different",      "first_at",
                                          "max_abs",      "max_abs_at",     "max_rel",
                                          "max_rel_at",   "nan_mismatches", "missing_mismatches",
                                          "both_missing", "bias",           "rmse",
                                          "correlation"};
    json *result = json_map();
    json_put(result, "equal", json_flag(false));
    json_put(result, "reason", json_text(reason));
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        json_put(result, unknown[i], NULL);
    return result;
}

static void put_histogram(json *result, const struct job *job)
{
    const uint64_t bins = job->request.bins, *table = job->outcome.histogram + FIRST_TABLE;
    json_put(result, "nan_count", json_count(job->outcome.histogram[NAN_COUNTER]));
    json_put(result, "below", json_count(table[0]));
    json_put(result, "above", json_count(table[bins + 1]));
    json *edges = json_put(result, "edges", json_list());
    for (uint64_t i = 0; i <= bins; i++)
        json_add(edges, json_real(job->request.edges[i]));
    json_put(result, "counts", json_sizes(table + 1, (int)bins));
}

/* A figure called `count` or `missing` takes the place of the total. */
static void put_figures(json *result, const struct job *job)
{
    const struct query *query = &job->query;
    const struct reduction *reduction = &query->reduction;
    const struct printed_cell *next = job->outcome.printed;
    for (int i = 0; i < reduction->figures; i++) {
        const char *name = reduction_name(reduction, i);
        const enum dtype type = reduction->result[i].type;
        if (next)
            json_put(result, name, cells_record(&query->format.shape, 0, type, &next));
        else if (!query->along_axes && reduction->figure[i] != FIGURE_MISSING &&
                 reduction->figure[i] < FIGURE_ARGMIN)
            json_put(result, name,
                     value_record(reduction_value(reduction, i, job->outcome.totals,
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
    struct phrase key;
    snprintf(key.text, sizeof key.text, "%" PRId64, groups->key_value[group]);
    return named_label(date_key_names[groups->key], groups->key == KEY_SEASON
                                                        ? season_names[groups->key_value[group]]
                                                        : key.text);
}

/* For each axis of a printed result, what its cells stand for. Null if that is just their own
 * index. */
static json *labels_record(const struct query *query)
{
    const struct box cells = query_cells(query);
    json *labels = json_list(), *layers = query->layers > 0 ? json_add(labels, json_list()) : NULL;
    bool are_needed = layers || query->grouped != NO_AXIS;
    for (uint64_t i = 0; i < query->layers; i++)
        json_add(layers,
                 named_label("q", text_real(fraction_value(query->request->quantiles.q[i])).text));
    for (int d = 0; d < cells.ndim; d++) {
        json *list = axis_in(query->dropped, d) ? NULL : json_add(labels, json_list());
        for (uint64_t i = 0; list && i < cells.size[d]; i++) {
            const uint64_t index = axis_in(query->reduced, d) ? i : place_along(query, d, i);
            json_add(list,
                     d == query->grouped ? group_label(&query->groups, i) : json_count(index));
            are_needed |= index != i;
        }
    }
    if (!are_needed)
        json_object_put(labels);
    return are_needed ? labels : NULL;
}

void record_result(json *record, const struct job *job)
{
    const struct query *query = &job->query;
    const struct totals *totals = job->outcome.totals;
    json *result = json_put(record, "result", json_map());
    if (query->reduction.keeps & KEEP_DIFFERENCES) {
        put_comparison(record, job);
        return;
    }
    json_put(result, "count", json_count(box_count(query_region(query)) - totals->missing));
    json_put(result, "missing", json_count(totals->missing - totals->flagged[FLAG_EXCLUDED]));
    if (query->where)
        json_put(result, "excluded", json_count(totals->flagged[FLAG_EXCLUDED]));
    if (totals->flagged[FLAG_OUT_OF_RANGE] > 0)
        json_put(result, "outside_valid_range", json_count(totals->flagged[FLAG_OUT_OF_RANGE]));
    if (job->outcome.histogram) {
        put_histogram(result, job);
        return;
    }
    put_figures(result, job);
    if (query->reduction.keeps & KEEP_POSITIONS)
        put_extreme_positions(record, job);
    json *labels =
        job->outcome.printed && box_count(&query->format.shape) > 0 ? labels_record(query) : NULL;
    if (labels)
        json_put(record, "labels", labels);
}
