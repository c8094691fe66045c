#include "src/query/result_axes.h"

#include "src/query/description.h"

#include <stdlib.h>
#include <sys/param.h>

/* The times along an axis of the domain, or null. */
static const struct times *times_along(const struct query *query, int axis)
{
    const struct use *use = query_use_along(query, axis);
    return use && input_has_times_along(use->input, use_axis_along(use, axis)) ? &use->input->times
                                                                               : NULL;
}

static bool is_pooled(const struct query *query, int axis)
{
    return axis == query->grouped && groups_pool_years(&query->groups);
}

static bool is_unlimited(const struct use *use, int own)
{
    return use->result ? use->result->axis[own].is_unlimited
                       : input_axis_is_unlimited(use->input, own);
}

/* A time that was reduced is always one, so that such results can be appended to each other. So are
 * groups, and quantiles where there is no time: CDO can take no other new axis beside a height. */
axis_mask result_unlimited_axes(const struct query *query)
{
    const struct domain *domain = &query->domain;
    axis_mask unlimited = 0;
    for (int d = 0, position = 0; d < domain->shape.ndim && box_count(&query->format.shape) > 0;
         d++) {
        const struct use *use = domain->along[d];
        if (axis_in(query->dropped, d))
            continue;
        if (d == query->grouped || (use && domain->name[d] && !query->targets.name[d] &&
                                    (is_unlimited(use, use_axis_along(use, d)) ||
                                     (axis_in(query->reduced, d) && times_along(query, d)))))
            unlimited |= (axis_mask)1 << position;
        position++;
    }
    return query->layers == 0 ? unlimited : !unlimited && box_count(&query->format.shape) > 0;
}

static struct new_coordinate numbers_of(const struct times *times, const instant *value,
                                        const instant *bounds, uint64_t count)
{
    double *number = allocate(count, sizeof *number),
           *pairs = bounds ? allocate(2 * count, sizeof *pairs) : NULL;
    for (uint64_t i = 0; i < count; i++)
        number[i] = (double)clock_number(&times->clock, value[i]);
    for (uint64_t i = 0; bounds && i < 2 * count; i++)
        pairs[i] = (double)clock_number(&times->clock, bounds[i]);
    return (struct new_coordinate){number, pairs, .times = times};
}

static void widen(instant span[2], instant when)
{
    if (when == NO_INSTANT)
        return;
    span[0] = span[0] == NO_INSTANT ? when : MIN(span[0], when);
    span[1] = MAX(span[1], when);
}

/* Each cell gets the span of its steps as bounds, and the middle of that as its time. A
 * climatology's bounds span many years, so there it is the middle of the stamps. An axis that is
 * not reduced has a cell for each step. */
static struct new_coordinate times_of_cells(const struct query *query, int axis,
                                            const struct provenance_axis *made,
                                            const struct times *times)
{
    const struct pick *pick = &made->view->pick[times->axis];
    const uint64_t cells = made->length;
    instant *bounds = allocate(5 * cells, sizeof *bounds), *stamps = bounds + 2 * cells,
            *value = stamps + 2 * cells;
    for (uint64_t i = 0; i < 4 * cells; i++)
        bounds[i] = NO_INSTANT;
    for (uint64_t i = 0; i < pick->count; i++) {
        const uint64_t index = pick_index(pick, i),
                       cell = axis == query->grouped
                                  ? (uint64_t)sequence_at(&query->groups.of_step, i)
                              : made->reduced ? 0
                                              : i;
        widen(stamps + 2 * cell, times_at(times, index));
        for (int side = 0; side < 2; side++)
            widen(bounds + 2 * cell, times_bound(times, index, side));
    }
    const instant *spans = times->is_climatology ? stamps : bounds;
    for (uint64_t i = 0; i < cells; i++)
        value[i] = (spans[2 * i] + spans[2 * i + 1]) / 2;
    const struct new_coordinate coordinate =
        numbers_of(times, value, made->reduced || times->has_bounds ? bounds : NULL, cells);
    free(bounds);
    return coordinate;
}

static struct new_coordinate keys_of_groups(const struct groups *groups)
{
    int64_t *value = groups->key == KEY_SEASON ? NULL : allocate(groups->count + 1, sizeof *value);
    const char **label = value ? NULL : allocate(groups->count + 1, sizeof *label);
    for (uint64_t i = 0; i < groups->count; i++) {
        if (value)
            value[i] = groups->key_value[i];
        else
            label[i] = season_names[groups->key_value[i]];
    }
    return (struct new_coordinate){.key = value, .label = label};
}

static struct provenance_axis provenance_of_axis(const struct query *query, int d)
{
    const struct use *use = query->targets.name[d] ? NULL : query_use_along(query, d);
    struct provenance_axis axis = {
        query_axis_name(query, d),
        use ? use->input : NULL,
        use ? &use->view : NULL,
        axis_in(query->reduced, d),
        axis_in(query->dropped, d),
        query_cells(query).size[d],
        {0},
        use && axis_in(use->shifted, use_axis_along(use, d)) ? &use->longitudes : NULL,
        query_is_mapped(query, d)};
    const struct times *times = query->domain.shape.size[d] > 0 ? times_along(query, d) : NULL;
    if (axis.is_mapped) {
        axis.coordinate = query->targets.coordinate[d];
    } else if (is_pooled(query, d)) {
        axis.coordinate = keys_of_groups(&query->groups);
    } else if (times && (axis.reduced || times->is_text || times->is_shifted)) {
        axis.coordinate = times_of_cells(query, d, &axis, times);
    }
    return axis;
}

static struct provenance_layers layers_of(const struct query *query)
{
    const struct request *request = query->request;
    const double *edges = request->reduction.edges;
    if (query->layers == 0)
        return (struct provenance_layers){0};
    struct provenance_layers layers = {edges ? "bin" : "quantile", query->layers,
                                       allocate(query->layers, sizeof(double)),
                                       edges ? allocate(2 * query->layers, sizeof(double)) : NULL,
                                       edges ? description_units(query) : NULL};
    for (uint64_t i = 0; i < layers.count; i++) {
        layers.value[i] = edges ? edges[i] / 2 + edges[i + 1] / 2
                                : fraction_value(request->reduction.quantiles.q[i]);
        if (edges)
            memcpy(layers.bounds + 2 * i, edges + i, 2 * sizeof *edges);
    }
    return layers;
}

struct provenance result_provenance(const struct query *query)
{
    const struct use *primary = query->domain.primary;
    struct provenance provenance = {query->request->command_line, query->scope.inputs,
                                    query->scope.input, .layers = layers_of(query)};
    if (!primary)
        return provenance;
    provenance.results_are_fields =
        query->request->operation.figures == FIGURE(MEAN) && query->request->stage.name;
    const struct target_grid *grid = &query->targets.grid;
    provenance.is_regridded = request_regrids(query->request);
    if (provenance.is_regridded && !grid->is_rectilinear)
        provenance.grid = (struct new_grid){
            grid->shape,
            {query->computation->map.target_axis[0], query->computation->map.target_axis[1]},
            {grid->centre[0], grid->centre[1]},
            {grid->corner[0], grid->corner[1]},
            grid->corners};
    provenance.primary = primary->input;
    provenance.view = &primary->view;
    provenance.fixed =
        query->domain.uses == 1 && primary->measure == MEASURE_NONE ? UINT32_MAX : primary->fixed;
    provenance.ndim = query->domain.shape.ndim;
    for (int d = 0; d < provenance.ndim; d++)
        provenance.axis[d] = provenance_of_axis(query, d);
    return provenance;
}

void result_provenance_free(struct provenance *provenance)
{
    free(provenance->layers.value);
    free(provenance->layers.bounds);
    free(provenance->layers.units);
    for (int d = 0; d < provenance->ndim; d++)
        if (!provenance->axis[d].is_mapped)
            new_coordinate_free(&provenance->axis[d].coordinate);
}
