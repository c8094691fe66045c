#include "src/query/selector.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/query/choice.h"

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

/* Longitudes that cross the seam keep their order, so that a window runs across it too. */
static void take_across_seam(struct domain *domain, struct use *use, int own,
                             const struct sequence *positions)
{
    const uint64_t *reach = domain->reach[use->view.axis[own]],
                   first = (uint64_t)sequence_at(positions, 0),
                   last = (uint64_t)sequence_at(positions, positions->count - 1),
                   before = MIN(reach[0], first - last - 1),
                   after = MIN(reach[1], first - last - 1 - before);
    struct sequence all = {0};
    for (uint64_t i = 0; i < before + positions->count + after; i++)
        sequence_add(&all, i < before ? first - before + i
                           : i - before < positions->count
                               ? (uint64_t)sequence_at(positions, i - before)
                               : last + 1 + (i - before - positions->count));
    domain_narrow(domain, use, own, &all);
    sequence_free(&all);
}

static bool crosses_seam(const struct choice *choice)
{
    const struct sequence *positions = &choice->positions;
    uint64_t falls = 0;
    for (uint64_t i = 1; choice->has_longitudes && i < positions->count; i++)
        falls += sequence_at(positions, i) < sequence_at(positions, i - 1);
    return falls == 1 && sequence_at(positions, 0) - sequence_at(positions, positions->count - 1) >
                             (positions->count == 2);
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
    if (choice->has_reach) {
        if (crosses_seam(choice))
            take_across_seam(domain, use, own, &choice->positions);
        else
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
    struct choice choice = {first->name,      first->value,        first->own_units,
                            first->has_key,   first->key,          first->takes_nearest,
                            first->has_reach, .text = first->text, .option = first->option};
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

bool selector_apply(struct domain *domain, const struct selector *item, struct error *error)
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
    choice.has_reach = ok && axis_in(domain->reached, axis) &&
                       !domain_has_selected_along(domain, item->text, axis);
    for (struct use *use = domain->use; ok && use < end; use++)
        ok = use == chooser || use_has_selected(use, item->text) ||
             follow(domain, use, axis, axis_in(chooser->apart, own), &choice, error);
    if (ok)
        take_choice(domain, chooser, own, &choice);
    if (ok && choice.taken)
        text_list_add(&domain->notes, "the nearest to %s is %s", item->text, choice.taken);
    if (ok && !choice.has_reach) {
        text_list_add(&domain->selected, "%s", item->text);
        if (choice.single && choice.positions.count == 1)
            domain_drop(domain, axis);
    }
    choice_free(&choice);
    return ok;
}

struct selector selector_parse(const char *text)
{
    const size_t before = strcspn(text, "=");
    char *left = text_format("%.*s", (int)before, text);
    struct selector item = {text, .name = text_trimmed(left),
                            .value = text_trimmed(text + before + (text[before] != '\0'))};
    size_t length;
    item.has_key = date_key_split(item.name, &length, &item.key);
    if (item.has_key)
        item.name[length] = '\0';
    free(left);
    return item;
}

int selector_find_axis(const struct domain *domain, const char *name)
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
