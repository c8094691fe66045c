#include "src/query/alignment.h"

#include "src/array/axis.h"
#include "src/array/series.h"
#include "src/format/file.h"

#include <stdlib.h>

/* A use along one axis of the domain. */
struct side {
    struct use *use;
    int own;
    bool has_times, has_coordinate;
    struct coordinate coordinate;
};

/* False if the use is broadcast or looked up along the axis.  */
static bool open_any_side(struct use *use, int axis, struct side *side)
{
    *side = (struct side){use, use_axis_along(use, axis), .has_times = false};
    if (side->own == NO_AXIS)
        return false;
    side->has_times =
        use->input->axis_name[side->own] && input_has_times_along(use->input, side->own);
    side->has_coordinate = coordinate_of_axis(&side->coordinate, use->input, side->own);
    return true;
}

/* False too if it lies there as the user has put it. */
static bool open_side(struct use *use, int axis, struct side *side)
{
    *side = (struct side){0};
    return !use_is_positional(use, use_axis_along(use, axis)) && open_any_side(use, axis, side);
}

static struct axis_line line_of(const struct side *side, bool by_times)
{
    const struct pick pick = side->use->view.pick[side->own];
    return by_times ? axis_line_of_times(&side->use->input->times, pick)
                    : axis_line_of(&side->coordinate, pick, side->use->role[side->own]);
}

/* False unless both have times, or both a coordinate. */
static bool find_lines(const struct side *a, const struct side *b, struct axis_line line[2])
{
    const bool by_times = a->has_times && b->has_times;
    if (!by_times && !(a->has_coordinate && b->has_coordinate))
        return false;
    line[0] = line_of(a, by_times);
    line[1] = line_of(b, by_times);
    return axis_line_is_whole(&line[0]) && axis_line_is_whole(&line[1]);
}

static bool is_joined(const struct side *side)
{
    const struct input *input = side->use->input;
    return input->series && input->members.files.count > 1 && input->parts.axis == side->own;
}

/* Variables of the same files that share a dimension are paired by that alone. */
static bool share_dimension(const struct side *a, const struct side *b)
{
    const struct input *first = a->use->input, *second = b->use->input;
    if (first == second)
        return a->own == b->own;
    if (!text_lists_equal(&first->members.files, &second->members.files) ||
        !texts_equal(first->axis_name[a->own], second->axis_name[b->own]))
        return false;
    if (is_joined(a) || is_joined(b))
        return is_joined(a) && is_joined(b) && series_run_alike(first, second);
    return a->has_coordinate && b->has_coordinate &&
           variables_are_one(a->coordinate.variable, b->coordinate.variable);
}

/* Finds the auxiliary latitude or longitude of a use, and gives its line along the side's axis,
 * through the middle of what the use sees. */
static bool open_auxiliary(const struct side *side, enum role role, struct coordinate *variable,
                           struct axis_line *line)
{
    const struct use *use = side->use;
    bool found = coordinate_of_role(variable, use->input, role);
    *line = (struct axis_line){NULL, variable, {.ndim = variable->shape.ndim}, role};
    int along = 0;
    for (int d = 0; found && d < variable->shape.ndim; d++) {
        const int own = variable->axis[d];
        found = own != NO_AXIS && own != use->looked_up && use->view.pick[own].count > 0;
        const struct pick *pick = &use->view.pick[found ? own : 0];
        line->view.pick[d] = own == side->own ? *pick : pick_part(pick, pick->count / 2, 1, found);
        line->view.axis[d] = own == side->own ? 0 : NO_AXIS;
        along += own == side->own;
    }
    return found && along == 1 && axis_line_is_whole(line);
}

/* True if the two lines cross their other axes at the same places of the domain. */
static bool cross_alike(const struct side *side[2], const struct coordinate variable[2])
{
    axis_mask axes[2] = {0, 0};
    for (int i = 0; i < 2; i++) {
        const struct use *use = side[i]->use;
        for (int d = 0; d < variable[i].shape.ndim; d++) {
            const int own = variable[i].axis[d], axis = use->view.axis[own];
            if (use_is_positional(use, own))
                return false;
            axes[i] |= axis != NO_AXIS && use->role[own] != ROLE_TIME ? (axis_mask)1 << axis : 0;
        }
    }
    return axes[0] == axes[1];
}

static bool has_angles(const struct side *side)
{
    const enum role role = side->use->role[side->own];
    return side->has_coordinate && (role == ROLE_LATITUDE || role == ROLE_LONGITUDE);
}

/* For a regular grid against one with auxiliary latitudes and longitudes. */
static char *regular_differs(const struct side *regular, const struct side *other, bool is_first)
{
    struct coordinate variable;
    struct axis_line line[2];
    line[!is_first] = line_of(regular, false);
    return open_auxiliary(other, line[!is_first].role, &variable, &line[is_first])
               ? axis_lines_differ(&line[0], &line[1])
               : NULL;
}

/* On a curvilinear or unstructured grid, the latitudes and longitudes are auxiliary. They can show
 * that two grids differ, but give no order to bring one into. */
static char *auxiliaries_differ(const struct side *a, const struct side *b)
{
    const struct side *side[2] = {a, b};
    char *text = NULL;
    if (text_lists_equal(&a->use->input->members.files, &b->use->input->members.files))
        return NULL;
    if (has_angles(a) != has_angles(b))
        return has_angles(a) ? regular_differs(a, b, true) : regular_differs(b, a, false);
    for (enum role role = ROLE_LATITUDE; !text && role <= ROLE_LONGITUDE; role++) {
        struct coordinate variable[2] = {0};
        struct axis_line line[2];
        if (open_auxiliary(a, role, &variable[0], &line[0]) &&
            open_auxiliary(b, role, &variable[1], &line[1]) && cross_alike(side, variable))
            text = axis_lines_differ(&line[0], &line[1]);
    }
    return text;
}

/* --skip-absent may have left each with other files of one series. */
static char *files_differ(const struct side *a, const struct side *b)
{
    const struct input *first = a->use->input, *second = b->use->input;
    const bool differ = (first->members.skipped > 0 || second->members.skipped > 0) &&
                        strcmp(first->name.file, second->name.file) == 0 &&
                        !text_lists_equal(&first->members.files, &second->members.files) &&
                        !first->is_one_copy && !second->is_one_copy;
    return differ ? text_format("%s", "--skip-absent has left them different files") : NULL;
}

static bool reorder(struct domain *domain, const struct axis_line line[2], struct side *side)
{
    const uint64_t count = view_count(&line->view);
    uint64_t *position = count <= MAX_REORDERED ? allocate(count, sizeof *position) : NULL;
    const bool ok = position && axis_lines_reorder(&line[0], &line[1], position);
    struct sequence positions = {0};
    for (uint64_t i = 0; ok && i < count; i++)
        sequence_add(&positions, position[i]);
    if (ok) {
        domain_narrow(domain, side->use, side->own, &positions);
        side->use->reordered |= (axis_mask)1 << side->own;
    }
    sequence_free(&positions);
    free(position);
    return ok;
}

/* Brings the second into the first one's order. Gives null if they then agree, and otherwise says
 * how they differ, which the caller frees. `*is_decided` is false if they have no coordinates to go
 * by. */
static char *align_pair(struct domain *domain, const struct side *a, struct side *b,
                        bool is_last_try, bool *is_decided)
{
    struct axis_line line[2];
    *is_decided = true;
    if (share_dimension(a, b) &&
        picks_equal(&a->use->view.pick[a->own], &b->use->view.pick[b->own]))
        return NULL;
    *is_decided = find_lines(a, b, line);
    if (a->use->view.pick[a->own].count != b->use->view.pick[b->own].count)
        return *is_decided && !is_last_try ? text_format("%s", "the lengths differ") : NULL;
    char *text = *is_decided   ? axis_lines_differ(&line[0], &line[1])
                 : is_last_try ? files_differ(a, b)
                               : NULL;
    if (text && *is_decided && reorder(domain, line, b)) {
        free(text);
        return NULL;
    }
    return text;
}

static bool refuse(const struct side *a, const struct side *b, const char *text,
                   struct error *error)
{
    const struct operand *first = &a->use->input->name, *second = &b->use->input->name;
    const char *name = a->use->input->axis_name[a->own];
    error_set(error, STATUS_DIFFERENT,
              "the coordinates of %s:%s and %s:%s differ along %s: %s; --by-position%s%s pairs "
              "them as they lie",
              first->file, first->dataset, second->file, second->dataset, name ? name : "an axis",
              text, name ? " " : "", name ? name : "");
    if (a->has_times)
        text_append(error->text, sizeof error->text,
                    ", --sel takes a period that both have, and --by looks up a climatology");
    else if (a->use->role[a->own] >= ROLE_LATITUDE && a->has_coordinate && b->has_coordinate)
        text_append(error->text, sizeof error->text,
                    ", and cudist regrid brings one to the other's grid");
    else if (!a->has_coordinate || !b->has_coordinate)
        text_append(error->text, sizeof error->text,
                    ", and an index such as x[::-1] reverses one that lies the other way round");
    return false;
}

/* Each use follows the first before it that it can be compared with. The second try is only for
 * those that the first has set apart, and for what has no coordinates of its own. */
static bool align_use(struct domain *domain, int axis, struct side *side, bool is_last_try,
                      struct error *error)
{
    const axis_mask bit = (axis_mask)1 << side->own;
    bool ok = true, is_decided = false;
    for (struct use *earlier = domain->use; ok && !is_decided && earlier < side->use; earlier++) {
        struct side first;
        char *text = NULL;
        if (open_side(earlier, axis, &first) && !(earlier->apart >> first.own & 1)) {
            struct axis_line line[2];
            const bool has_lines = find_lines(&first, side, line);
            is_decided = is_last_try && has_lines && !(side->use->apart & bit);
            text = is_decided ? NULL : align_pair(domain, &first, side, is_last_try, &is_decided);
            if (is_last_try && !text &&
                !(has_lines && side->use->role[side->own] != ROLE_NONE &&
                  earlier->role[first.own] != ROLE_NONE) &&
                earlier->view.pick[first.own].count == side->use->view.pick[side->own].count)
                text = auxiliaries_differ(&first, side);
            /* The result has the first operand's order, and so its coordinate. */
            if (is_decided && side->use == domain->primary && side->use->reordered & bit)
                earlier->gives_coordinate |= (axis_mask)1 << first.own;
        }
        side->use->apart |= text ? bit : 0;
        ok = !text || !is_last_try || refuse(&first, side, text, error);
        free(text);
    }
    return ok;
}

/* A mask or weights go with the result's coordinates. So where an index has put those in another
 * order, as in x[::-1], they follow. */
static void follow_index(struct domain *domain, int axis, struct side *side)
{
    struct use *first = &domain->use[domain->along[axis] - domain->use];
    struct side indexed = {0};
    struct axis_line line[2];
    if (!side->use->is_value && open_any_side(first, axis, &indexed) &&
        axis_in(first->indexed, indexed.own) && find_lines(&indexed, side, line) &&
        view_count(&line[0].view) == view_count(&line[1].view)) {
        char *text = axis_lines_differ(&line[0], &line[1]);
        if (text)
            reorder(domain, line, side);
        free(text);
    }
}

static bool align(struct domain *domain, bool is_last_try, struct error *error)
{
    bool ok = true;
    for (int axis = 0; ok && axis < domain->shape.ndim; axis++) {
        for (int i = 1; ok && i < domain->uses && domain->shape.size[axis] > 1; i++) {
            struct side side;
            if (open_side(&domain->use[i], axis, &side)) {
                ok = align_use(domain, axis, &side, is_last_try, error);
                if (!is_last_try && domain->along[axis])
                    follow_index(domain, axis, &side);
            }
        }
    }
    return ok;
}

void alignment_begin(struct domain *domain)
{
    struct error unused;
    align(domain, false, &unused);
}

bool alignment_finish(struct domain *domain, struct error *error)
{
    return align(domain, true, error);
}
