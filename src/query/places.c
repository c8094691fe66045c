#include "src/query/places.h"

#include "src/storage/companion.h"

#include <stdio.h>
#include <stdlib.h>

/* A coordinate that cannot be read is left out. */
static void add_axis(struct place *place, struct input *input, int own, uint64_t index)
{
    const int d = place->ndim++;
    struct companion coordinate = {0};
    struct error ignored;
    long double value;
    bool has_times = false;
    place->index[d] = index;
    place->coordinate[d].name = input ? input->axis_name[own] : NULL;
    if (!place->coordinate[d].name)
        return;
    if (input_times(input, &has_times, &ignored) && has_times && input->times.axis == own &&
        index < input->times.count) {
        place->coordinate[d].text = times_describe(&input->times, input->times.value[index]);
    } else if (companion_of_axis(&coordinate, input, own) && index < *coordinate.shape.size &&
               companion_numbers(&coordinate, &(struct box){1, {index}, {1}}, &value, &ignored)) {
        struct phrase *text = &place->coordinate[d].text;
        snprintf(text->text, sizeof text->text, "%.*Lg",
                 coordinate.encoding.type == DTYPE_FLOAT32 ? 7 : 15, value);
        place->coordinate[d].is_number = true;
        place->coordinate[d].number = strtod(text->text, NULL);
    }
    companion_close(&coordinate);
}

uint64_t place_along(const struct query *query, int axis, uint64_t position)
{
    const struct use *use = query->frame.along[axis];
    return use ? pick_index(&use->view.pick[use_axis_along(use, axis)], position) : position;
}

void place_of_element(const struct query *query, uint64_t element, struct place *place)
{
    const struct frame *frame = &query->frame;
    const struct use *lead = frame->lead;
    uint64_t position[MAX_NDIM];
    bool spans = lead != NULL;
    *place = (struct place){0};
    for (int d = frame->shape.ndim - 1; d >= 0; element /= frame->shape.size[d--]) {
        position[d] = element % frame->shape.size[d];
        spans = spans && (frame->shape.size[d] == 1 || view_own_axis(&lead->view, d) != NO_AXIS);
    }
    for (int own = 0; spans && own < lead->view.ndim; own++) {
        const int d = lead->view.axis[own];
        add_axis(place, lead->input, own,
                 pick_index(&lead->view.pick[own], d == NO_AXIS ? 0 : position[d]));
    }
    for (int d = 0; !spans && d < frame->shape.ndim; d++) {
        const struct use *use = frame->along[d];
        add_axis(place, use ? use->input : NULL, use ? use_axis_along(use, d) : NO_AXIS,
                 place_along(query, d, position[d]));
    }
}
