#include "src/query/selection.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/core/parse.h"
#include "src/query/choice.h"
#include "src/query/nearest.h"
#include "src/query/slicing.h"

#include <stdlib.h>
#include <sys/param.h>

/* The use's own axis of this name, or else the one of the role that the name stands for. */
static int axis_called(const struct use *use, const char *name, bool by_role)
{
    for (int own = 0; own < use->view.ndim; own++)
        if (by_role ? role_of_name(name) != ROLE_NONE && use->role[own] == role_of_name(name)
                    : input_axis_is_called(use->input, own, name))
            return own;
    return NO_AXIS;
}

/* Finds the coordinate that a name means, if the use has one, and gives the own axis that it lies
 * along. `hint` is the axis to take if the use knows no such name, or NO_AXIS. */
static bool find_coordinate(const struct use *use, const char *name, int hint,
                            struct coordinate *coordinate, int *own, struct error *error)
{
    *coordinate = (struct coordinate){0};
    *own = axis_called(use, name, false);
    if (*own == NO_AXIS && coordinate_named(coordinate, use->input, name, NULL)) {
        *own = coordinate->shape.ndim == 1 ? coordinate->axis[0] : NO_AXIS;
        return coordinate->shape.ndim < 2 ||
               FAIL_USAGE(error,
                          "%s has several axes; cut it with --slice, find a point with --nearest, "
                          "or in a computation use "
                          "--where, as in --where '%s > 30'",
                          name, name);
    }
    *own = *own != NO_AXIS ? *own : hint != NO_AXIS ? hint : axis_called(use, name, true);
    if (*own != NO_AXIS && !coordinate_of_axis(coordinate, use->input, *own))
        *own = NO_AXIS;
    return true;
}

/* Sets `*own` to the use's axis that the choice is along, or NO_AXIS if it has no such coordinate.
 */
static bool choose_for(const struct use *use, int hint, struct choice *choice, int *own,
                       struct error *error)
{
    const struct times *times = &use->input->times;
    struct coordinate coordinate;
    bool has_times = false;
    if (!input_times(use->input, &has_times, error))
        return false;
    const bool means_time =
        has_times && (input_times_are_called(use->input, choice->name) || hint == times->axis);
    *own = times->axis;
    coordinate = (struct coordinate){0};
    bool ok = means_time || find_coordinate(use, choice->name, hint, &coordinate, own, error);
    if (*own != NO_AXIS && (use->view.axis[*own] == NO_AXIS || *own == use->looked_up))
        *own = NO_AXIS;
    if (ok && *own != NO_AXIS) {
        const bool is_auxiliary =
            !means_time && hint == NO_AXIS && !coordinate.variable->is_dimension;
        choice->pick = use->view.pick[*own];
        const struct axis_line line =
            means_time
                ? axis_line_of_times(times, choice->pick)
                : axis_line_of(&coordinate, choice->pick,
                               is_auxiliary ? role_of_variable(coordinate.variable, choice->name)
                                            : use->role[*own]);
        ok = choice_make(choice, &line, error);
    }
    return ok;
}

static bool check_choice(struct domain *domain, const struct use *use, const struct choice *choice,
                         struct error *error)
{
    const struct operand *name = &use->input->name;
    if (choice->positions.count == 0)
        return FAIL(error, "%s %s selects nothing%s%s; the coordinate %s%s", choice->option,
                    choice->text, use == domain->primary ? "" : " of ",
                    use == domain->primary ? "" : name->file,
                    choice->has ? "goes from " : "has no values", choice->has ? choice->has : "");
    if (choice->overruns)
        text_list_add(&domain->warnings,
                      "%s %s runs past the data: in %s the coordinate goes from %s", choice->option,
                      choice->text, name->file, choice->has);
    return true;
}

/* A stack of files with different periods needs a selection that ends where they part. */
static void note_shared_times(struct use *use, int own, const struct choice *choice)
{
    const struct series *series = use->input->series;
    if (series && series->shared.are_partial && own == use->input->parts.partial_axis &&
        choice->from < choice->to)
        use->fits_stack =
            choice->from > series->shared.before && choice->to <= series->shared.after;
}

/* All from the first position to the last, and as far beyond them as later windows reach. */
static void take_with_reach(const struct domain *domain, struct use *use, int own,
                            const struct sequence *positions)
{
    const uint64_t *reach = domain->reach[use->view.axis[own]];
    uint64_t low = UINT64_MAX, high = 0;
    for (uint64_t i = 0; i < positions->count; i++) {
        low = MIN(low, (uint64_t)sequence_at(positions, i));
        high = MAX(high, (uint64_t)sequence_at(positions, i));
    }
    low -= MIN(low, reach[0]);
    use->view.pick[own] = pick_part(&use->view.pick[own], low, 1,
                                    MIN(high + 1 + reach[1], use->view.pick[own].count) - low);
}

static void take_choice(struct domain *domain, struct use *use, int own,
                        const struct choice *choice)
{
    if (axis_in(domain->reached, use->view.axis[own])) {
        take_with_reach(domain, use, own, &choice->positions);
        note_shared_times(use, own, choice);
        return;
    }
    use->narrowed |= (axis_mask)1 << own;
    domain_narrow(domain, use, own, &choice->positions);
    note_shared_times(use, own, choice);
    if (choice->has_longitudes) {
        use->longitudes = choice->longitudes;
        use->shifted |= (axis_mask)1 << own;
    }
}

/* A use that is set apart has other coordinates than the first one, so it chooses by its own. So
 * does one of another length, if it can. */
static bool follow(struct domain *domain, struct use *use, int axis, bool is_apart,
                   const struct choice *first, struct error *error)
{
    const int own = use_axis_along(use, axis);
    if (own == NO_AXIS)
        return true;
    const bool is_as_long = use->view.pick[own].count == first->pick.count;
    struct choice choice = {
        first->name, first->value,         first->own_units,    first->has_key,
        first->key,  first->takes_nearest, .text = first->text, .option = first->option};
    int along = NO_AXIS;
    bool ok = (is_as_long && !is_apart && !axis_in(use->apart, own)) ||
              axis_in(use->indexed, own) || choose_for(use, own, &choice, &along, error) ||
              FAIL_WITHIN(error, "%s %s", first->option, first->name);
    if (ok && along == own)
        ok = check_choice(domain, use, &choice, error);
    else if (ok && !is_as_long)
        ok = FAIL(error, "%s:%s has %s %s, and another length than the input that --sel goes by",
                  use->input->name.file, use->input->name.dataset,
                  axis_in(use->indexed, own) ? "an index along" : "no coordinate", first->name);
    if (ok)
        take_choice(domain, use, own, along == own ? &choice : first);
    choice_free(&choice);
    return ok;
}

/* One NAME=VALUE. */
struct item {
    const char *text, *option;
    char *name, *value;
    bool has_key, takes_nearest;
    enum date_key key;
    int axis; /* of the domain, or NO_AXIS if no use has such a coordinate */
    bool is_taken;
};

static bool select_by(struct domain *domain, const struct item *item, struct error *error)
{
    struct choice choice = {item->name,
                            item->value,
                            NULL,
                            item->has_key,
                            item->key,
                            item->takes_nearest,
                            .text = item->text,
                            .option = item->option};
    struct use *chooser = domain->use, *end = domain->use + domain->uses;
    int axis, own = NO_AXIS;
    bool ok = true;
    while (ok && chooser < end && own == NO_AXIS) {
        ok = use_has_selected(chooser, item->text) ||
             choose_for(chooser, NO_AXIS, &choice, &own, error) ||
             FAIL_WITHIN(error, "%s %s", item->option, item->name);
        chooser += own == NO_AXIS;
    }
    if (ok && own == NO_AXIS) {
        choice_free(&choice);
        if (!domain_has_selected(domain, item->text))
            return domain_find_axis(domain, item->option, item->name, &axis, error) &&
                   FAIL_USAGE(error, "%s: %s has no coordinate; --slice selects by index",
                              item->option, item->name);
        text_list_add(&domain->selected, "%s", item->text);
        return true;
    }
    ok = ok && check_choice(domain, chooser, &choice, error);
    axis = ok ? chooser->view.axis[own] : NO_AXIS;
    for (struct use *use = domain->use; ok && use < end; use++)
        ok = use == chooser || use_has_selected(use, item->text) ||
             follow(domain, use, axis, axis_in(chooser->apart, own), &choice, error);
    if (ok)
        take_choice(domain, chooser, own, &choice);
    if (ok && choice.taken)
        text_list_add(&domain->notes, "the nearest to %s is %s", item->text, choice.taken);
    if (ok && !axis_in(domain->reached, axis)) {
        text_list_add(&domain->selected, "%s", item->text);
        if (choice.single && choice.positions.count == 1)
            domain_drop(domain, axis);
    }
    choice_free(&choice);
    return ok;
}

struct text_list selection_items(const char *text)
{
    struct text_list items = {0};
    int depth = 0;
    for (const char *start = text, *at = text; start; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at && (*at != ',' || depth > 0))
            continue;
        text_list_add(&items, "%.*s", (int)(at - start), start);
        start = *at ? at + 1 : NULL;
    }
    return items;
}

static struct item item_of(const char *text)
{
    const size_t before = strcspn(text, "=");
    char *left = text_format("%.*s", (int)before, text);
    struct item item = {text, .name = text_trimmed(left),
                        .value = text_trimmed(text + before + (text[before] != '\0'))};
    size_t length;
    item.has_key = date_key_split(item.name, &length, &item.key);
    if (item.has_key)
        item.name[length] = '\0';
    free(left);
    return item;
}

char *selection_coordinate(const char *text)
{
    const struct item item = item_of(text);
    free(item.value);
    return item.name;
}

static int axis_selected_by(const struct domain *domain, const char *name)
{
    struct error ignored;
    struct coordinate coordinate;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        const struct input *input = use->input;
        bool has_times = false;
        int own = NO_AXIS;
        if (input_times(use->input, &has_times, &ignored) && has_times &&
            input_times_are_called(input, name))
            own = input->times.axis;
        else if (!find_coordinate(use, name, NO_AXIS, &coordinate, &own, &ignored))
            own = NO_AXIS;
        if (own != NO_AXIS && own != use->looked_up && use->view.axis[own] != NO_AXIS)
            return use->view.axis[own];
    }
    return NO_AXIS;
}

struct items {
    struct item *item;
    size_t count;
    size_t required, own; /* the first ones: of the stage's own sel=, and also of those around it */
};

static bool add_items(struct items *items, const struct domain *domain,
                      const struct text_list *texts, const char *option, bool nearest,
                      struct error *error)
{
    for (size_t i = 0; i < texts->count; i++) {
        items->item = array_with_room(items->item, items->count, sizeof *items->item);
        struct item *item = &items->item[items->count++];
        *item = item_of(texts->text[i]);
        item->option = option;
        item->takes_nearest = nearest;
        item->axis = axis_selected_by(domain, item->name);
        if (!*item->name || !*item->value)
            return FAIL_USAGE(error, "%s: '%s' is not a selection such as lat=30:60,level=500",
                              option, item->text);
    }
    return true;
}

/* The first of a stage's own items takes the place of later ones of its kind along its axis. */
static bool is_replaced(const struct items *items, const struct item *item)
{
    bool is = false;
    for (const struct item *own = items->item; own < MIN(item, items->item + items->own); own++)
        is |= own->axis == item->axis && own->axis != NO_AXIS && own->has_key == item->has_key &&
              (!own->has_key || own->key == item->key);
    return is;
}

/* The item that gives one value for the use's auxiliary coordinate of this role, or null. */
static struct item *item_for(const struct items *items, const struct use *use, enum role role,
                             struct coordinate *coordinate, double *degrees)
{
    struct error ignored;
    if (!coordinate_of_role(coordinate, use->input, role) || coordinate->shape.ndim == 0)
        return NULL;
    for (struct item *item = items->item; item < items->item + items->count; item++)
        if (item->takes_nearest && !use_has_selected(use, item->text) &&
            (role_of_name(item->name) == role ||
             strcmp(item->name, basename(coordinate->variable->path)) == 0) &&
            parse_real(item->value, degrees, &ignored))
            return item;
    return NULL;
}

static void take_point(struct domain *domain, const struct use *chooser,
                       const struct nearest_point *point, const char *text)
{
    for (int d = 0; d < chooser->view.ndim; d++) {
        const int axis = axis_in(point->axes, d) ? chooser->view.axis[d] : NO_AXIS;
        const uint64_t length = chooser->view.pick[d].count;
        for (struct use *use = domain->use; axis != NO_AXIS && use < domain->use + domain->uses;
             use++) {
            const int own = use_axis_along(use, axis);
            if (own != NO_AXIS && use->view.pick[own].count == length &&
                !use_has_selected(use, text))
                use->view.pick[own] = pick_part(&use->view.pick[own], point->position[d], 1, 1);
        }
        if (axis != NO_AXIS)
            domain_drop(domain, axis);
    }
}

/* Under --nearest, a latitude and a longitude that are auxiliary coordinates choose together. */
static bool select_point(struct domain *domain, const struct items *items, struct error *error)
{
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        struct coordinate coordinate[2];
        struct nearest_point point;
        double wanted[2];
        struct item *latitude = item_for(items, use, ROLE_LATITUDE, &coordinate[0], &wanted[0]),
                    *longitude = item_for(items, use, ROLE_LONGITUDE, &coordinate[1], &wanted[1]);
        if (!latitude || !longitude || !coordinates_lie_alike(&coordinate[0], &coordinate[1]))
            continue;
        latitude->is_taken = longitude->is_taken = true;
        if (!nearest_find(use, coordinate, wanted, &point, error))
            return FAIL_WITHIN(error, "%s %s,%s", latitude->option, latitude->text,
                               longitude->text);
        for (int d = 0; d < use->view.ndim; d++)
            if (axis_in(point.axes, d) && use->view.axis[d] != NO_AXIS &&
                axis_in(domain->reached | domain->unselected, use->view.axis[d]))
                return true;
        take_point(domain, use, &point, latitude->text);
        text_list_add(&domain->selected, "%s", latitude->text);
        text_list_add(&domain->selected, "%s", longitude->text);
        text_list_add(&domain->notes, "the nearest to %s,%s is %.7g, %.7g, which is %.1f km away",
                      latitude->text, longitude->text, point.latitude, point.longitude,
                      point.kilometres);
        return true;
    }
    return true;
}

/* An inner stage leaves to later ones what it has no coordinate for, and what they need whole. */
static bool take_item(struct domain *domain, const struct items *items, const struct item *item,
                      struct error *error)
{
    const bool is_replaced_here = is_replaced(items, item);
    if (is_replaced_here && axis_in(domain->consumed, item->axis))
        text_list_add(&domain->selected, "%s", item->text);
    if (item->is_taken || is_replaced_here)
        return true;
    struct error ignored;
    int axis;
    const bool is_left = item->axis != NO_AXIS
                             ? axis_in(domain->unselected, item->axis)
                             : domain->is_inner && !domain_has_selected(domain, item->text) &&
                                   !(domain_find_axis(domain, "", item->name, &axis, &ignored) &&
                                     axis_in(domain->consumed, axis));
    return (is_left && item >= items->item + items->required) || select_by(domain, item, error);
}

static bool check_stacks(const struct domain *domain, struct error *error)
{
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        const struct input *input = use->input;
        if (!input->series || !input->series->shared.are_partial)
            continue;
        const int axis = input->parts.partial_axis;
        const struct box *shared = &input->parts.mappings.mapping->bounds,
                         seen = view_bounds(&use->view, NULL);
        if (use->fits_stack && seen.start[axis] >= shared->start[axis] &&
            seen.start[axis] + seen.size[axis] <= shared->start[axis] + shared->size[axis])
            continue;
        return FAIL(error,
                    "--stack: the files of %s cover different periods; select within the one that "
                    "all have, --sel time=%s:%s",
                    input->name.file,
                    times_describe(&input->times, input->series->shared.first).text,
                    times_describe(&input->times, input->series->shared.last).text);
    }
    return true;
}

/* Unlike the job's selection, that of the stage itself is never left to a later stage. */
bool selection_apply(struct domain *domain, const struct request_selection *selection,
                     struct error *error)
{
    struct text_list texts[3] = {selection_items(selection->own),
                                 selection_items(selection->inherited),
                                 selection_items(selection->by_value)};
    struct items items = {0};
    axis_mask replaced = 0;
    bool ok =
        add_items(&items, domain, &texts[0], selection->own_option, selection->nearest, error);
    items.required = items.count;
    ok = ok &&
         add_items(&items, domain, &texts[1], selection->own_option, selection->nearest, error);
    items.own = items.count;
    ok = ok && add_items(&items, domain, &texts[2], "--sel", selection->nearest, error);
    for (size_t i = 0; i < items.own; i++) {
        const axis_mask bit =
            items.item[i].axis == NO_AXIS ? 0 : (axis_mask)1 << items.item[i].axis;
        replaced |= items.item[i].has_key ? 0 : bit;
        domain->reached &= i < items.required ? ~bit : UINT32_MAX;
    }
    ok = ok && slicing_apply(domain, &selection->slice, replaced, error) &&
         select_point(domain, &items, error);
    for (struct item *item = items.item; item < items.item + items.count; item++)
        ok = ok && take_item(domain, &items, item, error);
    for (struct item *item = items.item; item < items.item + items.count; item++) {
        free(item->name);
        free(item->value);
    }
    free(items.item);
    for (int i = 0; i < 3; i++)
        text_list_free(&texts[i]);
    return ok && check_stacks(domain, error);
}
