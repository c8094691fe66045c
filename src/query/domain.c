#include "src/query/domain.h"

#include "src/array/axis.h"
#include "src/core/parse.h"

#include <inttypes.h>
#include <stdlib.h>

void domain_close(struct domain *domain)
{
    for (size_t i = 0; i < domain->tables; i++) {
        sequence_free(domain->table[i]);
        free(domain->table[i]);
    }
    free(domain->table);
    free(domain->use);
    text_list_free(&domain->warnings);
    text_list_free(&domain->notes);
    text_list_free(&domain->selected);
}

static bool index_axis(struct use *use, int own, const struct slice_item *item, struct error *error)
{
    const uint64_t length = use->view.pick[own].count;
    use->indexed |= (axis_mask)!slice_takes_all(item) << own;
    return slice_apply(item, &use->view.pick[own], error) &&
           (length == 0 || use->view.pick[own].count > 0 ||
            FAIL(error, "the index of %s selects nothing of an axis of length %" PRIu64,
                 use->node->name, length));
}

static bool index_by_name(struct use *use, const struct slice_item *item, axis_mask *gone,
                          struct error *error)
{
    for (int d = 0; d < use->view.ndim; d++) {
        if (input_axis_is_called(use->input, d, item->name)) {
            *gone |= (axis_mask)(item->kind == ITEM_INDEX) << d;
            return index_axis(use, d, item, error);
        }
    }
    return FAIL_USAGE(error, "%s has no dimension '%s'", use->node->name, item->name);
}

/* Axes that the brackets do not mention are whole. */
static bool apply_brackets(struct use *use, const struct slice *index, struct error *error)
{
    const int ndim = use->view.ndim, unmentioned = ndim - slice_positions(index);
    int order[2 * MAX_NDIM + 1], count = 0, next = 0;
    axis_mask gone = 0;
    if (unmentioned < 0)
        return FAIL_USAGE(error, "%s has too many indices for its shape, %s", use->node->name,
                          box_describe(&use->input->shape).text);
    for (const struct slice_item *item = index->item; item < index->item + index->items; item++) {
        if (*item->name && !index_by_name(use, item, &gone, error))
            return false;
        if (item->kind == ITEM_NEW_AXIS)
            order[count++] = NO_AXIS;
        for (int i = 0; item->kind == ITEM_ELLIPSIS && i < unmentioned; i++)
            order[count++] = next++;
        if (*item->name || item->kind > ITEM_INDEX)
            continue;
        if (!index_axis(use, next, item, error))
            return false;
        gone |= (axis_mask)(item->kind == ITEM_INDEX) << next;
        order[count++] = next++;
    }
    while (next < ndim)
        order[count++] = next++;
    for (int i = 0; i < count; i++) {
        if (order[i] != NO_AXIS && axis_in(gone, order[i]))
            continue;
        if (use->ndim == MAX_NDIM)
            return FAIL_USAGE(error, "an array has at most %d axes", MAX_NDIM);
        use->own_axis[use->ndim++] = order[i];
    }
    return true;
}

static bool uses_equal(const struct use *a, const struct use *b)
{
    return a->input == b->input && a->measure == b->measure && a->ndim == b->ndim &&
           a->indexed == b->indexed && views_equal(&a->view, &b->view) &&
           memcmp(a->own_axis, b->own_axis, sizeof a->own_axis) == 0;
}

bool domain_add_use(struct domain *domain, struct input *input, struct syntax *node,
                    enum measure measure, struct error *error)
{
    static const struct slice whole;
    struct use use = {
        input, node, node->result, measure, view_of_shape(&input->shape), .looked_up = NO_AXIS};
    if (!apply_brackets(&use, node->index ? node->index : &whole, error))
        return syntax_blame(node, error);
    for (node->use = 0; node->use < domain->uses; node->use++)
        if (uses_equal(&domain->use[node->use], &use))
            return true;
    if (domain->uses == MAX_USES)
        return FAIL_AT(error, node, "the inputs are indexed in more than %d ways", MAX_USES);
    for (int d = 0; d < use.view.ndim; d++)
        use.role[d] = axis_role(input, d);
    domain->use = array_with_room(domain->use, domain->uses, sizeof use);
    domain->use[domain->uses++] = use;
    return true;
}

bool use_is_positional(const struct use *use, int own)
{
    return own != NO_AXIS && (axis_in(use->indexed, own) ||
                              input_axis_is_by_position(use->input, own, use->role[own]));
}

static uint64_t length_along(const struct use *use, int axis)
{
    const int own = view_own_axis(&use->view, axis);
    return own == NO_AXIS || own == use->looked_up ? 1 : use->view.pick[own].count;
}

/* The first length that is not 1 is the axis's. A coordinate comes from the primary if it can. */
void domain_describe_axes(struct domain *domain)
{
    for (int d = 0; d < domain->shape.ndim; d++) {
        domain->shape.size[d] = 1;
        for (int i = domain->uses - 1; i >= 0; i--)
            if (length_along(&domain->use[i], d) != 1)
                domain->shape.size[d] = length_along(&domain->use[i], d);
        domain->name[d] = NULL;
        domain->along[d] = NULL;
        for (int i = -1; i < domain->uses && !domain->name[d]; i++) {
            const struct use *use = i < 0 ? domain->primary : &domain->use[i];
            const int own = use_axis_along(use, d);
            domain->name[d] = own == NO_AXIS ? NULL : use->input->axis_name[own];
            if (own != NO_AXIS && (!domain->along[d] || domain->name[d]))
                domain->along[d] = use;
        }
        for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
            const int own = use_axis_along(use, d);
            if (own != NO_AXIS && axis_in(use->gives_coordinate, own)) {
                domain->along[d] = use;
                domain->name[d] = use->input->axis_name[own];
            }
        }
    }
}

int use_axis_along(const struct use *use, int axis)
{
    const int own = view_own_axis(&use->view, axis);
    return own == use->looked_up ? NO_AXIS : own;
}

/* An axis goes by the name that any use has for it. */
static axis_mask axes_called(const struct domain *domain, const char *word, bool by_role)
{
    axis_mask found = 0;
    for (const struct use *use = domain->use; use < domain->use + domain->uses && !found; use++)
        for (int d = 0; d < use->view.ndim; d++)
            if (use->view.axis[d] != NO_AXIS && d != use->looked_up &&
                (by_role ? use->role[d] == role_of_name(word)
                         : input_axis_is_called(use->input, d, word)))
                found |= (axis_mask)1 << use->view.axis[d];
    return found;
}

bool domain_find_axis(const struct domain *domain, const char *option, const char *word, int *axis,
                      struct error *error)
{
    const int ndim = domain->shape.ndim, numbered = ndim - (domain->added != 0);
    char known[1024] = "";
    if (parse_axis_number(word, numbered, axis)) {
        *axis += *axis != NO_AXIS && domain->added & first_axes(*axis + 1);
        return *axis != NO_AXIS ||
               FAIL_USAGE(error, "%s %s is out of range for %d axes", option, word, numbered);
    }
    axis_mask found = axes_called(domain, word, false);
    if (!found && role_of_name(word) != ROLE_NONE)
        found = axes_called(domain, word, true);
    *axis = found ? __builtin_ctz(found) : NO_AXIS;
    for (int d = 0; d < ndim; d++)
        if (domain->name[d])
            text_append(known, sizeof known, "%s%s", *known ? ", " : "; its dimensions are ",
                        domain->name[d]);
    if (found & (found - 1))
        return FAIL_USAGE(error, "%s: several axes are called '%s'; give an index", option, word);
    return found || FAIL_USAGE(error, "%s: it has no dimension '%s'%s", option, word,
                               *known ? known : "; its axes have no names, so give indices");
}

void domain_shorten(struct domain *domain, int axis, uint64_t length)
{
    domain->shape.size[axis] = length;
    for (struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        const int own = view_own_axis(&use->view, axis);
        if (own != NO_AXIS)
            use->view.pick[own].count = length;
    }
}

bool domain_add_axis(struct domain *domain, int axis, struct error *error)
{
    if (domain->shape.ndim == MAX_NDIM)
        return FAIL_USAGE(error, "an array has at most %d axes, and this job adds one", MAX_NDIM);
    for (int d = domain->shape.ndim++; d > axis; d--) {
        domain->shape.size[d] = domain->shape.size[d - 1];
        domain->name[d] = domain->name[d - 1];
        domain->along[d] = domain->along[d - 1];
    }
    domain->shape.size[axis] = 1;
    domain->name[axis] = NULL;
    domain->along[axis] = NULL;
    domain->added = (axis_mask)1 << axis;
    for (struct use *use = domain->use; use < domain->use + domain->uses; use++)
        for (int own = 0; own < use->view.ndim; own++)
            use->view.axis[own] += use->view.axis[own] >= axis;
    return true;
}

bool use_has_selected(const struct use *use, const char *item)
{
    return use->result && text_list_has(&use->result->selected, item);
}

bool domain_has_selected(const struct domain *domain, const char *item)
{
    bool has = false;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        has |= use_has_selected(use, item);
    return has;
}

bool domain_has_selected_along(const struct domain *domain, const char *item, int axis)
{
    bool has = false;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        has |= use_has_selected(use, item) && use_axis_along(use, axis) != NO_AXIS;
    return has;
}

bool use_is_cut(const struct use *use, int own)
{
    const struct result_axis *axis = use->result ? &use->result->axis[own] : NULL;
    return axis && !(pick_is_range(&axis->origin) && axis->origin.count == axis->whole_length);
}

uint64_t use_whole_length(const struct use *use, int own)
{
    return use->result ? use->result->axis[own].whole_length : use->input->shape.size[own];
}

uint64_t use_whole_index(const struct use *use, int own, uint64_t index)
{
    return use->result ? pick_index(&use->result->axis[own].origin, index) : index;
}

bool domain_has_totals(const struct domain *domain)
{
    bool has = false;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        has |= use->is_value && use->result && use->result->is_total;
    return has;
}

void domain_drop(struct domain *domain, int axis)
{
    *(domain->is_inner ? &domain->single : &domain->dropped) |=
        (axis_mask)1 << axis & ~domain->consumed;
}

void domain_narrow(struct domain *domain, struct use *use, int own,
                   const struct sequence *positions)
{
    struct pick *pick = &use->view.pick[own];
    struct sequence *table = allocate(1, sizeof *table);
    for (uint64_t i = 0; i < positions->count; i++)
        sequence_add(table, pick_index(pick, (uint64_t)sequence_at(positions, i)));
    *pick = pick_of_indices(table, use->input->shape.size[own]);
    if (!pick->table) {
        sequence_free(table);
        free(table);
        return;
    }
    domain->table = array_with_room(domain->table, domain->tables, sizeof(void *));
    domain->table[domain->tables++] = table;
}

struct box use_shape(const struct use *use)
{
    struct box shape = {.ndim = use->ndim};
    for (int p = 0; p < use->ndim; p++)
        shape.size[p] = use->own_axis[p] == NO_AXIS ? 1 : use->view.pick[use->own_axis[p]].count;
    return shape;
}

/* "a.nc:/t is 3x4 (time, x)" */
static char *describe_use(const struct use *use)
{
    struct box shape = use_shape(use);
    char names[1024] = "";
    bool named = false;
    for (int p = 0; p < use->ndim; p++) {
        const int own = use->own_axis[p];
        const char *name = own == NO_AXIS ? NULL : use->input->axis_name[own];
        text_append(names, sizeof names, "%s%s", p ? ", " : " (", name ? name : "-");
        named |= name != NULL;
        if (own != NO_AXIS && own == use->looked_up)
            shape.size[p] = use->input->shape.size[own];
    }
    return text_format("%s:%s%s is %s%s%s", use->input->name.file, use->input->name.dataset,
                       use->node->index ? ", as indexed," : "", box_describe(&shape).text,
                       named ? names : "", named ? ")" : "");
}

static bool refuse_shapes(const struct domain *domain, const struct use *a, const struct use *b,
                          int axis, struct error *error)
{
    char *first = describe_use(a), *second = describe_use(b);
    error_set(error, STATUS_FAILED, "the shapes differ: %s, but %s; ", first, second);
    const int own = use_axis_along(a, axis);
    if (domain->by_name && own != NO_AXIS && a->role[own] >= ROLE_LATITUDE)
        text_append(error->text, sizeof error->text,
                    "cudist regrid brings one to the other's grid; or ");
    if (domain->by_name)
        text_append(error->text, sizeof error->text,
                    "select the same part of %s from both with --sel or --slice%s",
                    domain->name[axis] ? domain->name[axis] : "it",
                    a->looked_up == NO_AXIS && b->looked_up == NO_AXIS
                        ? ", or look up a climatology with --by"
                        : "");
    else
        text_append(error->text, sizeof error->text,
                    "axes that have no name or role in common are matched from the last; "
                    "in an expression, x[:,None] adds an axis");
    free(first);
    free(second);
    return false;
}

static void drop_axes(struct domain *domain)
{
    for (struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        for (int d = 0; d < use->view.ndim; d++) {
            int *axis = &use->view.axis[d];
            if (*axis != NO_AXIS && axis_in(domain->dropped, *axis)) {
                use->fixed |= (axis_mask)(d != use->looked_up) << d;
                *axis = NO_AXIS;
            } else if (*axis != NO_AXIS) {
                *axis -= __builtin_popcount(domain->dropped & (((axis_mask)1 << *axis) - 1));
            }
        }
    }
    domain->shape.ndim -= __builtin_popcount(domain->dropped);
    domain->dropped = 0;
}

bool domain_settle(struct domain *domain, struct error *error)
{
    for (int d = 0; d < domain->shape.ndim; d++) {
        const struct use *first = NULL;
        for (struct use *use = domain->use; use < domain->use + domain->uses; use++) {
            const uint64_t length = length_along(use, d);
            const int own = view_own_axis(&use->view, d);
            if (own == NO_AXIS || own == use->looked_up)
                continue;
            if (first && length != length_along(first, d))
                return refuse_shapes(domain, first, use, d, error);
            first = first ? first : use;
        }
    }
    drop_axes(domain);
    domain_describe_axes(domain);
    return box_count(&domain->shape) <= MAX_ARRAY_BYTES ||
           FAIL(error, "the operands broadcast to %s, which is past the limit of %s for an array",
                box_describe(&domain->shape).text, text_size(MAX_ARRAY_BYTES).text);
}
