#include "src/query/handover.h"

#include "src/query/measures.h"
#include "src/query/result_axes.h"
#include "src/query/storing.h"

#include <stdlib.h>

/* A grouped result that nothing has looked up hands its key on, with its axis. */
static void describe_groups(const struct query *query, struct stage_result *result)
{
    const struct domain *domain = &query->domain;
    result->is_grouped = query->grouped != NO_AXIS;
    result->key = query->groups.key;
    for (int d = 0; d < domain->shape.ndim && !result->is_grouped; d++) {
        const struct use *use = domain->along[d];
        if (use && !axis_in(query->reduced, d) &&
            use_axis_along(use, d) == groups_axis_of_result(use)) {
            result->is_grouped = true;
            result->key = use->result->key;
        }
    }
}

static void find_origin(const struct use *use, int own, struct result_axis *axis)
{
    const struct pick *pick = &use->view.pick[own];
    axis->whole_length = use_whole_length(use, own);
    axis->origin = *pick;
    if (!pick->table && !use_is_cut(use, own))
        return;
    for (uint64_t i = 0; i < pick->count; i++)
        sequence_add(&axis->table, use_whole_index(use, own, pick_index(pick, i)));
    axis->origin = pick_of_indices(&axis->table, axis->whole_length);
}

static double *find_extents(const struct query *query, const struct use *use, int own)
{
    const struct request_stage *stage = &query->request->stage;
    const enum role role = use->role[own];
    struct error ignored;
    if (!(role == ROLE_TIME
              ? stage->has_durations
              : stage->has_areas && (role == ROLE_LATITUDE || role == ROLE_LONGITUDE)))
        return NULL;
    double *extent = allocate(use->view.pick[own].count + 1, sizeof *extent);
    if (measure_extents(use, own, extent, &ignored))
        return extent;
    free(extent);
    return NULL;
}

/* A group lasts as long as its steps together. */
static double *durations_of_groups(const struct query *query)
{
    const struct groups *groups = &query->groups;
    double *steps = find_extents(query, groups->use, groups->use->input->times.axis),
           *sums = steps ? allocate(groups->count + 1, sizeof *sums) : NULL;
    for (uint64_t i = 0; steps && i < groups->of_step.count; i++)
        sums[sequence_at(&groups->of_step, i)] += steps[i];
    free(steps);
    return sums;
}

static void describe_axes(const struct query *query, struct stage_result *result)
{
    const struct domain *domain = &query->domain;
    const axis_mask unlimited = result_unlimited_axes(query);
    for (int d = 0, place = 0; d < domain->shape.ndim; d++) {
        if (axis_in(query->dropped, d))
            continue;
        const uint64_t length = query->format.shape.size[place];
        const struct use *use = d == query->grouped ? NULL : domain->along[d];
        struct result_axis *axis = &result->axis[place];
        *axis = (struct result_axis){pick_range(0, length), length,
                                     .is_single = axis_in(domain->single, d),
                                     .is_unlimited = axis_in(unlimited, place)};
        place++;
        if (d == query->grouped)
            axis->extent = durations_of_groups(query);
        if (!use)
            continue;
        find_origin(use, use_axis_along(use, d), axis);
        axis->extent = find_extents(query, use, use_axis_along(use, d));
    }
}

void handover_describe(const struct query *query, enum figure figure, struct stage_result *result)
{
    const struct domain *domain = &query->domain;
    result->kept_name = text_copy(storing_name_of_values(query));
    text_list_merge(&result->selected, &domain->selected);
    describe_groups(query, result);
    describe_axes(query, result);
    result->ndim = domain->shape.ndim + __builtin_popcount(domain->lacking);
    result->dropped = domain->lacking;
    for (int d = 0, own = 0; d < result->ndim; d++)
        if (!axis_in(domain->lacking, d) && axis_in(query->dropped, own++))
            result->dropped |= (axis_mask)1 << d;
    result->is_total = figure == FIGURE_SUM || domain_has_totals(domain);
    for (int i = 0; i < query->scope.inputs; i++)
        result->is_shifted |= scope_is_shifted(&query->scope, i);
    result->markers_met = scope_markers_met(&query->scope);
}

void handover_free(struct stage_result *result)
{
    for (int d = 0; d < MAX_NDIM; d++) {
        sequence_free(&result->axis[d].table);
        free(result->axis[d].extent);
    }
    file_set_free(&result->files);
    text_list_free(&result->selected);
    free(result->dataset);
    free(result->kept_name);
}
