#include "src/query/inner.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the `ndim` axes of a stage's domain, those that the use may have. */
static axis_mask axes_among(const struct use *use, int ndim)
{
    if (use->result && use->result->ndim == ndim)
        return first_axes(ndim) & ~use->result->dropped;
    return use->ndim >= ndim ? first_axes(ndim) : 0;
}

static axis_mask axes_of_all(const struct domain *domain, int ndim)
{
    axis_mask axes = 0;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        axes |= axes_among(use, ndim);
    return axes;
}

static void restore_axes(const struct domain *domain, struct use *use)
{
    const axis_mask wanted = axes_of_all(domain, use->result->ndim);
    use->ndim = 0;
    for (int d = 0, own = 0; d < use->result->ndim; d++)
        if (axis_in(wanted, d))
            use->own_axis[use->ndim++] = axis_in(use->result->dropped, d) ? NO_AXIS : own++;
}

void inner_restore_axes(struct domain *domain)
{
    struct use *const end = domain->use + domain->uses;
    bool all_are_named = true;
    int before = 0, now = 0;
    for (const struct use *use = domain->use; use < end; use++)
        for (int p = 0; p < use->ndim; p++)
            all_are_named &= use->own_axis[p] != NO_AXIS && use->input->axis_name[use->own_axis[p]];
    for (struct use *use = domain->use; use < end; use++) {
        if (use->result && use->ndim > 0 && use->measure == MEASURE_NONE && !all_are_named)
            restore_axes(domain, use);
        before = MAX(before, use->result ? use->result->ndim : 0);
        now = MAX(now, use->ndim);
    }
    const axis_mask present = axes_of_all(domain, before);
    domain->lacking = __builtin_popcount(present) == now ? first_axes(before) & ~present : 0;
}

static bool find_own_axis(const struct query *query, const char *word, int *axis,
                          struct error *error)
{
    const struct stage_terms *terms = query->request->stage.call->stage;
    if (domain_find_axis(&query->domain, terms->function, word, axis, error))
        return true;
    if (!stage_is_window(terms) && figure_in(EXTREME_FIGURES, terms->figure))
        text_append(error->text, sizeof error->text, "; %simum(a, b) compares two values",
                    terms->function);
    return false;
}

static bool find_own_axes(const struct query *query, axis_mask *axes, struct error *error)
{
    const struct stage_terms *terms = query->request->stage.call->stage;
    struct text_list words = text_words(terms->axes, ",");
    bool ok = true;
    *axes = terms->axes || terms->by ? 0 : UINT32_MAX;
    for (size_t i = 0; ok && i < words.count; i++) {
        int axis;
        ok = find_own_axis(query, words.text[i], &axis, error);
        *axes |= ok ? (axis_mask)1 << axis : 0;
    }
    const struct use *timed = query->groups.use;
    if (timed && timed->view.axis[timed->input->times.axis] != NO_AXIS)
        *axes |= (axis_mask)1 << timed->view.axis[timed->input->times.axis];
    text_list_free(&words);
    return ok;
}

static axis_mask axes_of_times(const struct domain *domain)
{
    axis_mask axes = 0;
    for (int d = 0; d < domain->shape.ndim; d++)
        if (domain->along[d] &&
            domain->along[d]->role[use_axis_along(domain->along[d], d)] == ROLE_TIME)
            axes |= (axis_mask)1 << d;
    return axes;
}

/* Returns the axes that any window of the job runs along. */
static axis_mask add_reaches(struct domain *domain, const struct syntax_tree *tree)
{
    struct error ignored;
    axis_mask axes = 0;
    for (const struct syntax *node = tree->node; node < tree->node + tree->nodes; node++) {
        int axis;
        if (!node->stage || !stage_is_window(node->stage) ||
            !domain_find_axis(domain, "", node->stage->axes, &axis, &ignored))
            continue;
        axes |= (axis_mask)1 << axis;
        domain->reach[axis][0] += node->stage->window.before;
        domain->reach[axis][1] += node->stage->window.after;
    }
    return axes;
}

/* A window over groups such as years needs whole groups beyond the selected period. One over values
 * that look a climatology up needs months that were not selected, which leaves the others as they
 * are. */
bool inner_prepare_selection(struct query *query, struct error *error)
{
    const struct request_stage *stage = &query->request->stage;
    const struct window *window = &stage->call->stage->window;
    const struct groups *groups = &query->groups;
    struct domain *domain = &query->domain;
    if (!find_own_axes(query, &domain->consumed, error))
        return false;
    if (window->kind != WINDOW_NONE && !window_is_cumulative(window))
        domain->consumed = 0;
    const axis_mask windowed = add_reaches(domain, stage->tree), times = axes_of_times(domain);
    domain->is_inner = true;
    domain->reached = windowed & ~domain->consumed;
    domain->unselected = stage->selects_late ? ~domain->consumed : 0;
    if (stage->slides_over_groups)
        domain->keeps_period =
            groups->use && !groups_pool_years(groups) ? times : times & ~domain->consumed;
    if (groups->use && windowed & times && (groups->key == KEY_MONTH || groups->key == KEY_DAY))
        domain->unselected_keys = 1u << KEY_MONTH | 1u << KEY_SEASON;
    if (groups->use && windowed & times && groups->key == KEY_SEASON)
        domain->unselected_keys = 1u << KEY_SEASON;
    return true;
}

static const struct pick *window_pick(const struct query *query)
{
    const struct use *use = query->domain.along[query->window_axis];
    return use ? &use->view.pick[use_axis_along(use, query->window_axis)] : NULL;
}

static uint64_t distance(const struct pick *pick, uint64_t position)
{
    return (uint64_t)llabs((int64_t)(pick_index(pick, position) - pick_index(pick, position - 1)));
}

bool inner_window_jumps(const struct query *query, uint64_t position)
{
    return position > 0 && query->window_stride > 0 &&
           distance(window_pick(query), position) > query->window_stride;
}

static uint64_t least_distance(const struct pick *pick)
{
    uint64_t least = UINT64_MAX;
    for (uint64_t i = 1; i < pick->count; i++)
        least = MIN(least, distance(pick, i));
    return least;
}

/* A gap is a step half as long again as the shortest. That lets the lengths of months pass. The
 * first and the last of some means may be of part of a period, which makes their steps short. */
static bool check_gaps(const struct query *query, const struct times *times, struct error *error)
{
    const struct pick *pick = window_pick(query);
    instant shortest = LATEST_INSTANT, longest = 0;
    uint64_t at = 0;
    for (uint64_t i = 1; i < pick->count; i++) {
        const instant step = times_at(times, pick_index(pick, i)) -
                             times_at(times, pick_index(pick, i - 1)),
                      length = MAX(step, -step);
        if (inner_window_jumps(query, i))
            continue;
        if (!times->has_bounds || pick->count < 4 || (i > 1 && i + 1 < pick->count))
            shortest = MIN(shortest, length);
        at = length > longest ? i : at;
        longest = MAX(longest, length);
    }
    return 2 * longest <= 3 * shortest ||
           FAIL(error,
                "%s would reach across a gap in time, from %s to %s; select a period without one, "
                "or count steps as they lie with --by-position time",
                query->request->stage.call->stage->function,
                times_describe(times, times_at(times, pick_index(pick, at - 1))).text,
                times_describe(times, times_at(times, pick_index(pick, at))).text);
}

bool inner_place_window(struct query *query, struct error *error)
{
    const struct stage_terms *terms = query->request->stage.call->stage;
    const struct window *window = &terms->window;
    if (!find_own_axis(query, terms->axes, &query->window_axis, error))
        return false;
    const struct use *use = query->domain.along[query->window_axis];
    const int own = use ? use_axis_along(use, query->window_axis) : NO_AXIS;
    const uint64_t length = use && !axis_in(use->indexed, own)
                                ? use_whole_length(use, own)
                                : query->domain.shape.size[query->window_axis];
    if (window_length(window) > MAX(length, 1))
        return FAIL_USAGE(error,
                          "%s takes %" PRIu64 " steps, but %s has only %" PRIu64
                          "; make the window shorter",
                          terms->function, window_length(window), terms->axes, length);
    if (use && axis_in(use->narrowed, own) && window_pick(query)->table)
        query->window_stride = least_distance(window_pick(query));
    const bool spans_steps = window_length(window) > 1 || window->kind == WINDOW_RUN_LENGTH;
    return !spans_steps || !use || !input_has_times_along(use->input, own) ||
           input_axis_is_by_position(use->input, own, ROLE_TIME) ||
           check_gaps(query, &use->input->times, error);
}
