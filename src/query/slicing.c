#include "src/query/slicing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

static bool slice_axis(struct domain *domain, int axis, const struct slice_item *item,
                       const char *label, struct error *error)
{
    uint64_t length = 0;
    bool empties = false, is_needed = !domain_has_selected(domain, label);
    for (struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        const int own = use_axis_along(use, axis);
        if (own == NO_AXIS || use_has_selected(use, label))
            continue;
        length = MAX(length, use->view.pick[own].count);
        is_needed = true;
        if (!slice_apply(item, &use->view.pick[own], error))
            return FAIL_WITHIN(error, "--slice");
        empties |= length > 0 && use->view.pick[own].count == 0;
    }
    length = length > 0 ? length : domain->shape.size[axis];
    if (empties)
        return FAIL(error, "--slice selects nothing of axis %d, which has length %" PRIu64, axis,
                    length);
    if (is_needed && slice_overruns(item, length))
        text_list_add(&domain->warnings,
                      "--slice runs past the end of axis %d, which has length %" PRIu64, axis,
                      length);
    if (item->kind == ITEM_INDEX)
        domain_drop(domain, axis);
    return true;
}

/* Indices would mean others in a result that has been cut, so an axis that later windows reach
 * along is left whole. */
static bool take_item(struct domain *domain, int axis, const struct slice_item *item,
                      axis_mask replaced, struct error *error)
{
    char *label = text_format("--slice %s", item->name);
    bool ok = true, is_applied = true;
    if (*item->name && !domain_find_axis(domain, "--slice", item->name, &axis, error)) {
        is_applied = domain_has_selected(domain, label);
        ok = is_applied || domain->is_inner;
    } else if (axis_in(domain->sliced, axis)) {
        ok = FAIL_USAGE(error, "--slice names axis %d twice", axis);
    } else {
        const axis_mask bit = (axis_mask)1 << axis;
        domain->sliced |= bit;
        if (domain_has_selected_along(domain, label, axis))
            domain->unselected &= ~bit;
        else
            domain->unselected |= domain->reached & bit & ~replaced;
        is_applied = replaced & bit ? domain->consumed & bit : !(domain->unselected & bit);
        ok = !is_applied || replaced & bit || slice_axis(domain, axis, item, label, error);
    }
    if (is_applied)
        text_list_add(&domain->selected, "%s", label);
    free(label);
    return ok;
}

bool slicing_apply(struct domain *domain, const struct slice *slice, axis_mask replaced,
                   struct error *error)
{
    const int unmentioned = domain->shape.ndim - slice_positions(slice);
    int next = 0;
    bool ok = unmentioned >= 0 || domain->is_inner ||
              FAIL_USAGE(error, "--slice has %d axes, but the shape is %s", slice_positions(slice),
                         box_describe(&domain->shape).text);
    for (const struct slice_item *item = slice->item; ok && item < slice->item + slice->items;
         item++) {
        if (item->kind != ITEM_ELLIPSIS && (*item->name || !domain->is_inner))
            ok = take_item(domain, next, item, replaced, error);
        next += item->kind == ITEM_ELLIPSIS ? unmentioned : !*item->name;
    }
    return ok;
}
