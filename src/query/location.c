#include "src/query/location.h"

#include "src/write/csv_columns.h"

#include "src/array/axis.h"

/* A coordinate that cannot be read is left out. */
static struct shown_coordinate show(struct input *input, int own, struct pick pick)
{
    struct shown_coordinate shown = {.name = input ? input->axis_name[own] : NULL};
    struct coordinate coordinate;
    struct axis_values values = {0};
    struct error ignored;
    const bool has_times = shown.name && input_has_times_along(input, own);
    if (!has_times && !(shown.name && coordinate_of_axis(&coordinate, input, own)))
        return shown;
    const struct axis_line line = has_times ? axis_line_of_times(&input->times, pick)
                                            : axis_line_of(&coordinate, pick, ROLE_NONE);
    const bool ok = axis_line_read(&line, 0, pick.count, &values, &ignored);
    for (uint64_t i = 0; ok && i < pick.count; i++)
        text_list_add(&shown.texts, "%s", axis_values_show(&values, i).text);
    shown.are_numbers = values.kind == AXIS_NUMBERS;
    axis_values_free(&values);
    return shown;
}

static void add_axis(struct location *location, const struct use *use, int own, uint64_t position)
{
    const uint64_t index = use ? pick_index(&use->view.pick[own], position) : position;
    location->index[location->ndim] = use ? use_whole_index(use, own, index) : index;
    location->coordinate[location->ndim++] =
        show(use ? use->input : NULL, own, pick_range(index, 1));
}

uint64_t location_index(const struct query *query, int axis, uint64_t position)
{
    const struct use *use = query->domain.along[axis];
    const int own = use ? use_axis_along(use, axis) : NO_AXIS;
    return use ? use_whole_index(use, own, pick_index(&use->view.pick[own], position)) : position;
}

struct shown_coordinate location_coordinate(const struct query *query, int axis)
{
    const struct use *use = query->domain.along[axis];
    const int own = use ? use_axis_along(use, axis) : NO_AXIS;
    return use ? show(use->input, own, use->view.pick[own]) : (struct shown_coordinate){0};
}

struct shown_coordinate location_of_targets(const struct query *query, int axis)
{
    const struct new_coordinate *made = &query->targets.coordinate[axis];
    struct shown_coordinate shown = {query_axis_name(query, axis), .are_numbers = !made->times};
    for (uint64_t i = 0; made->value && i < query->computation->map.targets[axis]; i++)
        text_list_add(&shown.texts, "%s", new_coordinate_text(made, i).text);
    return shown;
}

void location_of_element(const struct query *query, uint64_t element, struct location *location)
{
    const struct domain *domain = &query->domain;
    const struct use *primary = domain->primary;
    uint64_t position[MAX_NDIM];
    bool spans = primary != NULL;
    location->ndim = 0;
    for (int d = domain->shape.ndim - 1; d >= 0; element /= domain->shape.size[d--]) {
        position[d] = element % domain->shape.size[d];
        spans =
            spans && (domain->shape.size[d] == 1 || view_own_axis(&primary->view, d) != NO_AXIS);
    }
    for (int own = 0; spans && own < primary->view.ndim; own++) {
        const int d = primary->view.axis[own];
        add_axis(location, primary, own, d == NO_AXIS ? 0 : position[d]);
    }
    for (int d = 0; !spans && d < domain->shape.ndim; d++) {
        const struct use *use = domain->along[d];
        add_axis(location, use, use ? use_axis_along(use, d) : NO_AXIS, position[d]);
    }
}

void location_free(struct location *location)
{
    for (int d = 0; d < location->ndim; d++)
        text_list_free(&location->coordinate[d].texts);
}
