#include "src/job/copy/cuts.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/format/axes.h"
#include "src/query/defining.h"
#include "src/query/selection.h"

#include <stdlib.h>
#include <string.h>

struct guide {
    struct guide *next;
    struct request request;
    struct query query;
    char *path, *by_value;
    uint64_t items_taken, values_taken; /* a bit for each item of --slice and of --sel */
};

enum { MAX_VALUES = 64 };

struct request request_for_variable(const struct request *request, const char *path)
{
    struct request own = *request;
    own.operation.kind = OPERATION_CALCULATE;
    own.selection = (struct request_selection){0};
    own.stage = (struct request_stage){.variable = path, .is_one_of_many = true};
    return own;
}

bool lacks_dimensions(struct variable *variable)
{
    bool lacks = variable->layout.shape.ndim > 0;
    for (int d = 0; lacks && d < variable->layout.shape.ndim; d++)
        lacks = !axis_name(variable, d);
    return lacks;
}

/* A vector without a dimension may be one itself, as the axes of NeXus are. The caller frees it. */
static char *key_of(struct variable *variable, int axis)
{
    const struct variable *dimension = axis_dimension(variable, axis);
    if (!dimension && axis_label(variable, axis))
        return text_format("label %s", axis_label(variable, axis));
    dimension = dimension || variable->layout.shape.ndim > 1 ? dimension : variable;
    return dimension ? text_format("%s:%s", dimension->file->path, dimension->path)
                     : text_format("%s %d", variable->path, axis);
}

static struct cut *known_cut(const struct cuts *cuts, struct variable *variable, int axis)
{
    char *key = key_of(variable, axis);
    struct cut *cut = map_get(&cuts->by_dimension, key);
    free(key);
    return cut;
}

const struct cut *cuts_along(const struct cuts *cuts, struct variable *variable, int axis)
{
    const struct cut *cut = known_cut(cuts, variable, axis);
    return cut && (cut->is_joined || cut->is_selected) ? cut : NULL;
}

/* By an axis, or by an auxiliary coordinate along one. */
static bool goes_by(const struct request *request, struct variable *variable, const char *name)
{
    char *by_role = request->selection.nearest && role_of_name(name) != ROLE_NONE
                        ? related_of_role(variable, role_of_name(name))
                        : NULL;
    struct variable *auxiliary = related_variable(variable, by_role ? by_role : name);
    free(by_role);
    bool goes =
        texts_equal(request->reading.stack, name) || variable_has_axis(variable, name, true);
    for (int d = 0;
         auxiliary && auxiliary->layout.shape.ndim > 0 && d < variable->layout.shape.ndim; d++)
        goes |=
            axis_name(variable, d) && texts_equal(axis_name(variable, d), axis_name(auxiliary, 0));
    return goes;
}

/* The first guide takes the items of --slice that go by position, and in a series every item, since
 * files of one time each have no time axis of their own. */
static void take_selection(struct guide *guide, const struct request *request,
                           struct variable *variable, bool is_first)
{
    const struct slice *slice = &request->selection.slice;
    struct slice *own = &guide->request.selection.slice;
    struct text_list values = selection_items(request->selection.by_value);
    struct times lone = {0};
    const bool has_lone_time = is_first && (time_variable_find(variable, &lone) ||
                                            time_variable_find_lone(variable, &lone));
    for (int i = 0; i < slice->items; i++) {
        const char *name = slice->item[i].name;
        if (*name ? goes_by(request, variable, name) ||
                        (has_lone_time && times_are_called(&lone, name))
                  : is_first && !lacks_dimensions(variable)) {
            own->item[own->items++] = slice->item[i];
            guide->items_taken |= UINT64_C(1) << i;
        }
    }
    for (size_t i = 0; i < values.count && i < MAX_VALUES; i++) {
        char *name = selection_coordinate(values.text[i]), *before = guide->by_value;
        if (goes_by(request, variable, name) || (has_lone_time && times_are_called(&lone, name))) {
            guide->by_value =
                text_format("%s%s%s", before ? before : "", before ? "," : "", values.text[i]);
            guide->values_taken |= UINT64_C(1) << i;
            free(before);
        }
        free(name);
    }
    guide->request.selection.by_value = guide->by_value;
    guide->request.selection.nearest = request->selection.nearest;
    times_free(&lone);
    text_list_free(&values);
}

static bool open_guide(struct cuts *cuts, const struct items *items, const struct item *item,
                       const struct request *request, struct stage_resources *resources,
                       struct error *error)
{
    const struct context *context = resources->context;
    struct variable *variable = item_open(items, item, error);
    if (!team_agree(context->team, variable != NULL, error) || !variable) {
        variable_close(variable);
        return false;
    }
    struct guide *guide = allocate(1, sizeof *guide);
    guide->next = cuts->guides;
    guide->path = text_copy(item->path);
    guide->request = request_for_variable(request, guide->path);
    guide->request.stage.guide = cuts->series;
    take_selection(guide, request, variable, !cuts->guides);
    variable_close(variable);
    cuts->guides = guide;
    return query_open_domain(&guide->query, &guide->request,
                             &(struct query_resources){context->team, &resources->files,
                                                       context->memory, context->device_memory},
                             error);
}

/* How well an item would guide the others: data before coordinates, then what has times, then by
 * axes and size. 0 if it cannot. */
static double fitness(const struct items *items, const struct item *item)
{
    struct error ignored;
    struct times times = {0};
    struct variable *variable = item->kind == ITEM_ARRAY ? item_open(items, item, &ignored) : NULL;
    const bool can = variable && variable->layout.numeric && !variable->is_bare;
    const double fit = !can ? 0
                            : 1 + 1e6 * !item->is_coordinate +
                                  1e4 * time_variable_find(variable, &times) +
                                  1e2 * variable->layout.shape.ndim +
                                  log2(1 + (double)box_count(&variable->layout.shape));
    times_free(&times);
    variable_close(variable);
    return fit;
}

struct candidate {
    const struct item *item;
    double fitness;
};

static int by_fitness(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    return x->fitness != y->fitness ? (x->fitness < y->fitness) - (x->fitness > y->fitness)
                                    : (x->item > y->item) - (x->item < y->item);
}

/* The best come first, and one with a fitness of 0 last. The caller frees them. */
static struct candidate *list_candidates(const struct items *items)
{
    struct candidate *candidates = allocate(items->count + 1, sizeof *candidates);
    for (size_t i = 0; i < items->count; i++)
        candidates[i] = (struct candidate){&items->item[i], fitness(items, &items->item[i])};
    qsort(candidates, items->count, sizeof *candidates, by_fitness);
    return candidates;
}

bool cuts_join(struct cuts *cuts, const struct items *items, const struct request *request,
               struct stage_resources *resources, struct error *error)
{
    struct candidate *best = list_candidates(items);
    const bool ok =
        (best->fitness > 0 || FAIL(error, "%s has no array of numbers by which to join its series",
                                   items->file->path)) &&
        open_guide(cuts, items, best->item, request, resources, error);
    free(best);
    if (!ok)
        return false;
    const struct input *input = cuts->guides->query.scope.input;
    cuts->series = input;
    return (input->series && !input->is_one_copy) ||
           FAIL(error,
                "%s: the files have the same %s, and no axis to be joined along; give --stack "
                "NAME, or --each",
                input->name.file, input->path);
}

static bool note_cut(struct cuts *cuts, const struct use *use, int own, struct error *error)
{
    const struct input *input = use->input;
    const struct pick whole = pick_range(0, input->shape.size[own]);
    const struct cut cut = {use->view.pick[own],
                            whole.count,
                            axis_in(use->shifted, own) ? &use->longitudes : NULL,
                            input,
                            input->series && cuts->series && own == input->parts.axis,
                            !picks_equal(&use->view.pick[own], &whole) ||
                                axis_in(use->shifted, own),
                            (input->times.path && input->times.axis == own) ||
                                role_of_name(input->axis_name[own]) == ROLE_TIME};
    if (own < input_new_axes(input)) {
        cuts->stack = cuts->stack.guide ? cuts->stack : cut;
        return true;
    }
    char *key = key_of(input->variable, own - input_new_axes(input));
    struct cut **known = (struct cut **)map_slot(&cuts->by_dimension, key);
    free(key);
    if (*known && (*known)->is_selected)
        return !cut.is_selected || picks_equal(&cut.pick, &(*known)->pick) ||
               FAIL(error,
                    "the selection takes another part of %s from %s than from %s; copy them apart "
                    "with --vars",
                    input->axis_name[own], input->path, (*known)->guide->path);
    if (!*known || cut.is_selected) {
        free(*known);
        *known = memcpy(allocate(1, sizeof cut), &cut, sizeof cut);
    }
    return true;
}

static bool note_guide(struct cuts *cuts, struct job *job, struct error *error)
{
    const struct domain *domain = &cuts->guides->query.domain;
    const struct series *series = domain->use->input->series;
    bool ok = true;
    for (int own = 0; ok && own < domain->use->view.ndim; own++)
        ok = note_cut(cuts, domain->use, own, error);
    text_list_merge(&job->warnings, &domain->warnings);
    text_list_merge(&job->notes, &domain->notes);
    if (series && series->warning && !text_list_has(&job->warnings, series->warning))
        text_list_add(&job->warnings, "%s", series->warning);
    return ok;
}

/* A series may have several axes of time, each of which is joined. */
static bool has_new_dimension(const struct cuts *cuts, const struct items *items,
                              const struct item *item, bool only_of_time)
{
    struct error ignored;
    struct variable *variable = item_open(items, item, &ignored);
    struct times times = {0};
    const int of_time =
        only_of_time && variable && !item->is_coordinate && time_variable_find(variable, &times)
            ? times.axis
            : NO_AXIS;
    bool has = false;
    for (int d = 0; variable && d < variable->layout.shape.ndim; d++)
        has |= (!only_of_time || d == of_time) && axis_name(variable, d) &&
               !known_cut(cuts, variable, d);
    times_free(&times);
    variable_close(variable);
    return has;
}

static bool check_all_taken(const struct cuts *cuts, const struct items *items,
                            const struct request_selection *selection, struct error *error)
{
    struct text_list values = selection_items(selection->by_value);
    uint64_t items_taken = 0, values_taken = 0;
    bool ok = true;
    for (const struct guide *guide = cuts->guides; guide; guide = guide->next) {
        items_taken |= guide->items_taken;
        values_taken |= guide->values_taken;
    }
    for (int i = 0; ok && i < selection->slice.items; i++)
        ok = !*selection->slice.item[i].name || items_taken >> i & 1 ||
             FAIL_USAGE(error, "%s: --slice: no array of numbers has a dimension '%s'",
                        items->file->path, selection->slice.item[i].name);
    for (size_t i = 0; ok && i < values.count; i++)
        ok = (i < MAX_VALUES && values_taken >> i & 1) ||
             FAIL_USAGE(error,
                        "%s: --sel %s: no array of numbers has such a coordinate; cudist ls shows "
                        "them, and a range is written lat=30:60",
                        items->file->path, values.text[i]);
    text_list_free(&values);
    return ok;
}

bool cuts_select(struct cuts *cuts, const struct items *items, const struct request *request,
                 struct job *job, struct error *error)
{
    struct stage_resources *resources = &job->resources;
    const struct team *team = resources->context->team;
    const bool selects = request->selection.slice.items > 0 || request->selection.by_value;
    bool ok = !cuts->guides || team_agree(team, note_guide(cuts, job, error), error);
    if (!selects && !cuts->series)
        return ok;
    struct candidate *candidates = list_candidates(items);
    for (const struct candidate *next = candidates; ok && next->fitness > 0; next++)
        if (has_new_dimension(cuts, items, next->item, !selects))
            ok = open_guide(cuts, items, next->item, request, resources, error) &&
                 team_agree(team, note_guide(cuts, job, error), error);
    free(candidates);
    return ok && check_all_taken(cuts, items, &request->selection, error);
}

void cuts_free(struct cuts *cuts)
{
    for (struct guide *guide; (guide = cuts->guides); free(guide)) {
        cuts->guides = guide->next;
        query_close(&guide->query);
        free(guide->by_value);
        free(guide->path);
    }
    map_free(&cuts->by_dimension, free);
}
