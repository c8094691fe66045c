#include "src/query/selection.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/query/choice.h"

#include <stdlib.h>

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
                          "%s has several axes; cut it with --slice, or in a computation use "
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
        return FAIL(error, "--sel %s=%s selects nothing%s%s; the coordinate %s%s", choice->name,
                    choice->value, use == domain->primary ? "" : " of ",
                    use == domain->primary ? "" : name->file,
                    choice->has ? "goes from " : "has no values", choice->has ? choice->has : "");
    if (choice->overruns)
        text_list_add(&domain->warnings,
                      "--sel %s=%s runs past the data: in %s the coordinate goes from %s",
                      choice->name, choice->value, name->file, choice->has);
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

static void take_choice(struct domain *domain, struct use *use, int own,
                        const struct choice *choice)
{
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
    struct choice choice = {first->name, first->value, .units = first->own_units};
    int along = NO_AXIS;
    bool ok = (is_as_long && !is_apart && !axis_in(use->apart, own)) ||
              axis_in(use->indexed, own) || choose_for(use, own, &choice, &along, error) ||
              FAIL_WITHIN(error, "--sel %s", first->name);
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

static bool select_by(struct domain *domain, const char *name, const char *value,
                      struct error *error)
{
    struct choice choice = {name, value, .units = NULL};
    struct use *chooser = domain->use, *end = domain->use + domain->uses;
    int axis, own = NO_AXIS;
    bool ok = true;
    while (ok && chooser < end && own == NO_AXIS) {
        ok = choose_for(chooser, NO_AXIS, &choice, &own, error) ||
             FAIL_WITHIN(error, "--sel %s", name);
        chooser += own == NO_AXIS;
    }
    if (ok && own == NO_AXIS)
        ok = domain_find_axis(domain, "--sel", name, &axis, error) &&
             FAIL_USAGE(error, "--sel: %s has no coordinate; --slice selects by index", name);
    ok = ok && check_choice(domain, chooser, &choice, error);
    axis = ok ? chooser->view.axis[own] : NO_AXIS;
    for (struct use *use = domain->use; ok && use < end; use++)
        ok = use == chooser ||
             follow(domain, use, axis, axis_in(chooser->apart, own), &choice, error);
    if (ok) {
        take_choice(domain, chooser, own, &choice);
        domain->dropped |= (axis_mask)(choice.single && choice.positions.count == 1) << axis;
    }
    choice_free(&choice);
    return ok;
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

bool selection_apply(struct domain *domain, const char *text, struct error *error)
{
    char *copy = text ? text_copy(text) : NULL, *rest = copy;
    bool ok = true;
    while (ok && rest) {
        char *item = strsep(&rest, ","), *name = text_trimmed(strsep(&item, "=")),
             *value = text_trimmed(item ? item : "");
        ok = *name && *value
                 ? select_by(domain, name, value, error)
                 : FAIL_USAGE(error, "--sel: '%s' is not a selection such as lat=30:60,level=500",
                              text);
        free(name);
        free(value);
    }
    free(copy);
    return ok && check_stacks(domain, error);
}
