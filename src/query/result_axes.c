#include "src/query/result_axes.h"

#include "src/query/description.h"

#include <stdlib.h>

/* The times along an axis of the frame, or null. */
static const struct times *times_along(const struct query *query, int axis)
{
    const struct use *use = axis == query->grouped ? query->groups.use : query->frame.along[axis];
    return use && input_has_times_along(use->input, use_axis_along(use, axis)) ? &use->input->times
                                                                               : NULL;
}

static bool is_pooled(const struct query *query, int axis)
{
    return axis == query->grouped && groups_pool_years(&query->groups);
}

/* A time that was reduced is always one, so that such results can be appended to each other. So are
 * groups, and quantiles where there is no time: CDO can take no other new axis beside a height. */
axis_mask result_unlimited_axes(const struct query *query)
{
    const struct frame *frame = &query->frame;
    axis_mask unlimited = 0;
    for (int d = 0, position = 0; d < frame->shape.ndim && box_count(&query->format.shape) > 0;
         d++) {
        const struct use *use = frame->along[d];
        if (axis_in(query->dropped, d))
            continue;
        if (d == query->grouped || (use && frame->name[d] &&
                                    (input_axis_is_unlimited(use->input, use_axis_along(use, d)) ||
                                     (axis_in(query->reduced, d) && times_along(query, d)))))
            unlimited |= (axis_mask)1 << position;
        position++;
    }
    return query->layers == 0 ? unlimited : !unlimited && box_count(&query->format.shape) > 0;
}

/* Each cell gets the span of its steps as bounds, and the middle of that as its time. */
static struct new_coordinate reduced_times(const struct query *query, int axis,
                                           const struct origin_axis *made,
                                           const struct times *times)
{
    const struct pick *pick = &made->view->pick[times->axis];
    double *value = allocate(made->length + 1, sizeof *value),
           *bounds = allocate(2 * made->length + 1, sizeof *bounds);
    for (uint64_t i = 0; i < 2 * made->length; i++)
        bounds[i] = NAN;
    for (uint64_t i = 0; i < pick->count; i++) {
        double *span = bounds + 2 * (axis == query->grouped ? query->groups.of_step[i] : 0);
        for (int side = 0; side < 2; side++) {
            const double time =
                (double)(times->bounds ? times->bounds[2 * pick_index(pick, i) + side]
                                       : times->value[pick_index(pick, i)]);
            span[0] = fmin(span[0], time);
            span[1] = fmax(span[1], time);
        }
    }
    for (uint64_t i = 0; i < made->length; i++)
        value[i] = (bounds[2 * i] + bounds[2 * i + 1]) / 2;
    return (struct new_coordinate){value, bounds, NULL};
}

static struct new_coordinate keys_of_groups(const struct groups *groups)
{
    double *value = groups->key == KEY_SEASON ? NULL : allocate(groups->count + 1, sizeof *value);
    const char **label = value ? NULL : allocate(groups->count + 1, sizeof *label);
    for (uint64_t i = 0; i < groups->count; i++) {
        if (value)
            value[i] = (double)groups->key_value[i];
        else
            label[i] = season_names[groups->key_value[i]];
    }
    return (struct new_coordinate){value, NULL, label};
}

static struct origin_axis origin_of_axis(const struct query *query, int d)
{
    const struct use *use = d == query->grouped ? query->groups.use : query->frame.along[d];
    struct origin_axis axis = {query->frame.name[d],
                               use ? use->input : NULL,
                               use ? &use->view : NULL,
                               axis_in(query->reduced, d),
                               axis_in(query->dropped, d),
                               query_cells(query).size[d],
                               {0}};
    const struct times *times =
        axis.reduced && query->frame.shape.size[d] > 0 ? times_along(query, d) : NULL;
    if (is_pooled(query, d)) {
        axis.name = date_key_names[query->groups.key];
        axis.coordinate = keys_of_groups(&query->groups);
    } else if (times) {
        axis.coordinate = reduced_times(query, d, &axis, times);
    }
    return axis;
}

static struct origin_layers layers_of(const struct query *query)
{
    const struct request *request = query->request;
    const double *edges = request->edges;
    if (query->layers == 0)
        return (struct origin_layers){0};
    struct origin_layers layers = {edges ? "bin" : "quantile", query->layers,
                                   allocate(query->layers, sizeof(double)),
                                   edges ? allocate(2 * query->layers, sizeof(double)) : NULL,
                                   edges ? description_units(query) : NULL};
    for (uint64_t i = 0; i < layers.count; i++) {
        layers.value[i] =
            edges ? edges[i] / 2 + edges[i + 1] / 2 : fraction_value(request->quantiles.q[i]);
        if (edges)
            memcpy(layers.bounds + 2 * i, edges + i, 2 * sizeof *edges);
    }
    return layers;
}

struct origin result_origin(const struct query *query)
{
    const struct use *lead = query->frame.lead;
    struct origin origin = {query->request->command_line, query->scope.inputs, query->scope.input,
                            .layers = layers_of(query), .results = query->request->variable_names};
    if (!lead)
        return origin;
    origin.lead = lead->input;
    origin.view = &lead->view;
    origin.fixed = query->frame.uses == 1 ? UINT32_MAX : lead->fixed;
    origin.ndim = query->frame.shape.ndim;
    for (int d = 0; d < origin.ndim; d++)
        origin.axis[d] = origin_of_axis(query, d);
    return origin;
}

void result_origin_free(struct origin *origin)
{
    free(origin->layers.value);
    free(origin->layers.bounds);
    free(origin->layers.units);
    for (int d = 0; d < origin->ndim; d++) {
        free((void *)origin->axis[d].coordinate.value);
        free((void *)origin->axis[d].coordinate.bounds);
        free((void *)origin->axis[d].coordinate.label);
    }
}
