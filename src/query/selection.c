#include "src/query/selection.h"

#include "src/core/parse.h"
#include "src/query/nearest.h"
#include "src/query/selector.h"
#include "src/query/slicing.h"

#include <stdlib.h>
#include <sys/param.h>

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

char *selection_coordinate(const char *text)
{
    const struct selector item = selector_parse(text);
    free(item.value);
    return item.name;
}

struct items {
    struct selector *item;
    size_t count;
    size_t required, own; /* the first ones: of the stage's own sel=, and also of those around it */
};

static bool add_items(struct items *items, const struct domain *domain,
                      const struct text_list *texts, const char *option, bool nearest,
                      struct error *error)
{
    for (size_t i = 0; i < texts->count; i++) {
        items->item = array_with_room(items->item, items->count, sizeof *items->item);
        struct selector *item = &items->item[items->count++];
        *item = selector_parse(texts->text[i]);
        item->option = option;
        item->takes_nearest = nearest;
        item->axis = selector_find_axis(domain, item->name);
        if (!*item->name || !*item->value)
            return FAIL_USAGE(error, "%s: '%s' is not a selection such as lat=30:60,level=500",
                              option, item->text);
    }
    return true;
}

/* The first of a stage's own items takes the place of later ones of its kind along its axis. */
static bool is_replaced(const struct items *items, const struct selector *item)
{
    bool is = false;
    for (const struct selector *own = items->item; own < MIN(item, items->item + items->own); own++)
        is |= own->axis == item->axis && own->axis != NO_AXIS && own->has_key == item->has_key &&
              (!own->has_key || own->key == item->key);
    return is;
}

/* The item that gives one value for the use's auxiliary coordinate of this role, or null. */
static struct selector *item_for(const struct items *items, const struct use *use, enum role role,
                                 struct coordinate *coordinate, double *degrees)
{
    struct error ignored;
    if (!coordinate_of_role(coordinate, use->input, role) || coordinate->shape.ndim == 0)
        return NULL;
    for (struct selector *item = items->item; item < items->item + items->count; item++)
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
        struct selector *latitude = item_for(items, use, ROLE_LATITUDE, &coordinate[0], &wanted[0]),
                        *longitude =
                            item_for(items, use, ROLE_LONGITUDE, &coordinate[1], &wanted[1]);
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
static bool is_left_for_later(const struct domain *domain, const struct selector *item)
{
    const bool is_period = !item->has_key || item->key == KEY_YEAR;
    struct error ignored;
    int axis;
    if (item->axis != NO_AXIS)
        return axis_in(domain->unselected | (is_period ? domain->keeps_period : domain->reached),
                       item->axis) &&
               !domain_has_selected_along(domain, item->text, item->axis);
    return domain->is_inner && !domain_has_selected(domain, item->text) &&
           !(domain_find_axis(domain, "", item->name, &axis, &ignored) &&
             axis_in(domain->consumed, axis));
}

static bool take_item(struct domain *domain, const struct items *items, const struct selector *item,
                      struct error *error)
{
    const size_t place = item - items->item;
    const bool is_passed_over = is_replaced(items, item) ||
                                (place >= items->own && item->has_key && item->axis != NO_AXIS &&
                                 domain->unselected_keys >> item->key & 1);
    if (is_passed_over && axis_in(domain->consumed, item->axis))
        text_list_add(&domain->selected, "%s", item->text);
    return item->is_taken || is_passed_over ||
           (place >= items->required && is_left_for_later(domain, item)) ||
           selector_apply(domain, item, error);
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

static void drop_single_axes(struct domain *domain)
{
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        for (int own = 0; use->result && own < use->view.ndim; own++)
            if (use->result->axis[own].is_single && use->view.axis[own] != NO_AXIS)
                domain_drop(domain, use->view.axis[own]);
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
    for (struct selector *item = items.item; item < items.item + items.count; item++)
        ok = ok && take_item(domain, &items, item, error);
    for (struct selector *item = items.item; item < items.item + items.count; item++) {
        free(item->name);
        free(item->value);
    }
    free(items.item);
    drop_single_axes(domain);
    for (int i = 0; i < 3; i++)
        text_list_free(&texts[i]);
    return ok && check_stacks(domain, error);
}
