#include "src/query/matching.h"

static const char *name_at(const struct use *use, int position)
{
    const int own = use->own_axis[position];
    return own == NO_AXIS          ? NULL
           : own == use->looked_up ? use->stands_for
                                   : use->input->axis_name[own];
}

static enum role role_at(const struct use *use, int position)
{
    const int own = use->own_axis[position];
    return own == NO_AXIS ? ROLE_NONE : own == use->looked_up ? ROLE_TIME : use->role[own];
}

static uint64_t length_at(const struct use *use, int position)
{
    return use_shape(use).size[position];
}

/* A new axis, as in x[:,None], says where the others go. A name that stands twice says nothing. */
static bool goes_by_name(const struct use *use)
{
    for (int p = 0; p < use->ndim; p++) {
        if (use->own_axis[p] == NO_AXIS)
            return false;
        for (int other = 0; other < p; other++)
            if (name_at(use, p) && texts_equal(name_at(use, p), name_at(use, other)))
                return false;
    }
    return true;
}

static bool have_one_name(const struct use *a, int p, const struct use *b, int q)
{
    return name_at(a, p) && texts_equal(name_at(a, p), name_at(b, q));
}

/* "Y" is all that some files say of a latitude. */
static bool have_one_role(const struct use *a, int p, const struct use *b, int q)
{
    return role_at(a, p) != ROLE_NONE && role_at(b, q) != ROLE_NONE &&
           !roles_conflict(role_at(a, p), role_at(b, q));
}

/* The primary's position for each of a use's. */
struct partners {
    int of[MAX_NDIM];
    axis_mask taken;
};

/* Places the axes that the test pairs with just one free axis of a use that has been placed. */
static void place_where(bool (*pairs)(const struct use *, int, const struct use *, int),
                        const struct use *use, const struct use *placed, struct partners *partners)
{
    for (int p = 0; p < use->ndim && goes_by_name(placed); p++) {
        axis_mask found = 0;
        for (int q = 0; q < placed->ndim && partners->of[p] == NO_AXIS; q++)
            found |= (axis_mask)pairs(use, p, placed, q) << placed->view.axis[placed->own_axis[q]];
        found &= ~partners->taken;
        if (__builtin_popcount(found) == 1) {
            partners->of[p] = __builtin_ctz(found);
            partners->taken |= found;
        }
    }
}

/* A use with a name that the primary lacks, beside several of the primary's axes that it would fit.
 */
static bool is_in_doubt(const struct use *use, int p, const struct use *primary, axis_mask unused)
{
    bool is = false;
    for (int q = 0; q < primary->ndim; q++)
        is |= axis_in(unused, q) && name_at(use, p) && name_at(primary, q) &&
              length_at(primary, q) == length_at(use, p) &&
              !roles_conflict(role_at(use, p), role_at(primary, q));
    return is;
}

static bool check_place(const struct use *use, int p, const struct use *primary,
                        const struct partners *partners, bool by_rule, struct error *error)
{
    const int q = partners->of[p];
    const struct operand *first = &primary->input->name, *second = &use->input->name;
    if (length_at(use, p) == 1 || length_at(use, p) != length_at(primary, q) ||
        use_is_positional(use, use->own_axis[p]) ||
        use_is_positional(primary, primary->own_axis[q]))
        return true;
    /* Within one file, two names are two dimensions. */
    const bool are_two =
        by_rule && name_at(use, p) && name_at(primary, q) && strcmp(first->file, second->file) == 0;
    if (are_two || roles_conflict(role_at(use, p), role_at(primary, q)))
        return FAIL(error,
                    "the axis %s of %s:%s would be paired with the axis %s of %s:%s, which means "
                    "something else; --by-position pairs them all the same",
                    name_at(use, p), second->file, second->dataset, name_at(primary, q),
                    first->file, first->dataset);
    return !by_rule || !is_in_doubt(use, p, primary, ~partners->taken) ||
           FAIL(error,
                "the axis %s of %s:%s could stand for several axes of %s:%s; say which, as in "
                "x[:,None], or match axes from the last with --by-position",
                name_at(use, p), second->file, second->dataset, first->file, first->dataset);
}

static bool place_use(struct domain *domain, struct use *use, struct error *error)
{
    const struct use *primary = domain->primary;
    const bool by_name = use != primary && goes_by_name(use) && goes_by_name(primary);
    struct partners partners = {.taken = 0};
    axis_mask by_rule = 0;
    for (int p = 0; p < use->ndim; p++)
        partners.of[p] = NO_AXIS;
    /* The primary has the first word, but may lack the names that the others share. */
    for (const struct use *placed = primary, *next = domain->use;
         use != primary && goes_by_name(use) && placed; placed = next < use ? next++ : NULL) {
        place_where(have_one_name, use, placed, &partners);
        place_where(have_one_role, use, placed, &partners);
    }
    for (int p = use->ndim, q = primary->ndim; p > 0 && q > 0;) {
        if (partners.of[--p] != NO_AXIS)
            continue;
        do
            q--;
        while (q > 0 && axis_in(partners.taken, q));
        partners.of[p] = q;
        partners.taken |= (axis_mask)1 << q;
        by_rule |= (axis_mask)1 << p;
    }
    domain->by_name &= use == primary || by_rule == 0;
    for (int d = 0; d < use->view.ndim; d++)
        use->view.axis[d] = NO_AXIS;
    for (int p = 0; p < use->ndim; p++) {
        if (use->own_axis[p] != NO_AXIS)
            use->view.axis[use->own_axis[p]] = partners.of[p];
        if (use != primary &&
            !check_place(use, p, primary, &partners, by_name && axis_in(by_rule, p), error))
            return false;
    }
    return true;
}

bool matching_apply(struct domain *domain, struct error *error)
{
    struct use *end = domain->use + domain->uses;
    for (const struct use *use = domain->use; use < end; use++)
        if (!domain->primary || use->ndim > domain->primary->ndim ||
            (use->ndim == domain->primary->ndim && domain->primary->looked_up != NO_AXIS))
            domain->primary = use;
    if (!domain->primary)
        return true;
    domain->shape.ndim = domain->primary->ndim;
    domain->by_name = true;
    place_use(domain, &domain->use[domain->primary - domain->use], error);
    for (struct use *use = domain->use; use < end; use++)
        if (use != domain->primary && !place_use(domain, use, error))
            return false;
    domain_describe_axes(domain);
    for (struct use *use = domain->use; use < end; use++)
        for (int d = 0; d < use->view.ndim; d++)
            if (use->view.axis[d] != NO_AXIS && d != use->looked_up &&
                use->view.pick[d].count == 1 && domain->shape.size[use->view.axis[d]] != 1)
                use->view.axis[d] = NO_AXIS;
    domain_describe_axes(domain);
    return true;
}
