#include "src/query/comparison.h"

#include "src/cf/related.h"

#include <stdlib.h>

/* Gives `shape` the lengths that the names in an expression have on the domain's axes. False if it
 * has no names. */
static bool widen_shape(const struct domain *domain, const struct syntax *node, struct box *shape)
{
    bool has_names = node->kind == SYNTAX_NAME;
    const struct view *view = has_names ? &domain->use[node->use].view : NULL;
    for (int d = 0; view && d < view->ndim; d++)
        if (view->axis[d] != NO_AXIS && shape->size[view->axis[d]] == 1)
            shape->size[view->axis[d]] = view->pick[d].count;
    for (int i = 0; i < node->arguments; i++)
        has_names |= widen_shape(domain, node->argument[i], shape);
    return has_names;
}

static bool are_bare(const struct query *query)
{
    return query->value[0]->kind == SYNTAX_NAME && query->value[1]->kind == SYNTAX_NAME;
}

static struct box own_shape(const struct query *query, int side)
{
    return use_shape(&query->domain.use[query->value[side]->use]);
}

void comparison_pair_coordinates(struct query *query)
{
    if (!are_bare(query) || query->request->selection.by_value)
        return;
    struct use *use[2] = {&query->domain.use[query->value[0]->use],
                          &query->domain.use[query->value[1]->use]};
    if (use[0]->input->variable->is_dimension && use[1]->input->variable->is_dimension)
        use[1]->indexed = ~(axis_mask)0;
}

static bool differ(const struct box shape[2], struct error *error)
{
    error_set(error, STATUS_DIFFERENT, "the shapes differ: %s and %s", box_describe(&shape[0]).text,
              box_describe(&shape[1]).text);
    return false;
}

int comparison_date_conversion(const struct query *query, struct conversion *conversion)
{
    const struct input *input[2];
    const char *calendar[2];
    int moved = -1;
    for (int i = 0; i < 2; i++)
        if (!(input[i] = query->units[query->value[i] - query->tree.node].dates))
            return -1;
    for (int i = 0; i < 2; i++)
        calendar[i] = calendar_of(input[i]->variable);
    for (int i = 1; i >= 0 && moved < 0; i--)
        if (units_convert_dated(input[i]->units, calendar[i], input[!i]->units, calendar[!i],
                                conversion) &&
            conversion->factor >= 1)
            moved = i;

    return moved;
}

bool comparison_check_units(const struct query *query, struct error *error)
{
    const struct expression_units *a = &query->units[query->value[0] - query->tree.node],
                                  *b = &query->units[query->value[1] - query->tree.node];
    struct conversion ignored;
    if (query->request->conversion.ignore_units || comparison_date_conversion(query, &ignored) >= 0)
        return true;
    char *text = units_mismatch(&query->domain, a, b);
    if (!text && a->state == UNITS_ARE_KNOWN && b->state == UNITS_ARE_KNOWN && a->is_stated &&
        b->is_stated && !a->dates != !b->dates)
        text = text_format("only the %s holds dates", a->dates ? "first" : "second");
    const bool agree = !text;
    if (!agree)
        error_set(error, STATUS_DIFFERENT, "%s; --ignore-units compares the numbers", text);
    free(text);
    return agree;
}

bool comparison_check_axes(const struct query *query, struct error *error)
{
    if (!are_bare(query))
        return true;
    const struct box shape[2] = {own_shape(query, 0), own_shape(query, 1)};
    return shape[0].ndim == shape[1].ndim || differ(shape, error);
}

bool comparison_check_shapes(const struct query *query, struct error *error)
{
    struct box shape[2];
    bool have_names = true;
    for (int side = 0; side < 2; side++) {
        shape[side] = box_flatten(&query->domain.shape, UINT32_MAX);
        have_names &= widen_shape(&query->domain, query->value[side], &shape[side]);
        if (are_bare(query) && !query->domain.by_name)
            shape[side] = own_shape(query, side);
    }
    return !have_names || box_equal(&shape[0], &shape[1]) || differ(shape, error);
}
