#include "src/core/totals.h"

static void merge_exact(struct exact *into, const struct exact *from)
{
    for (int i = 0; i < EXACT_WORDS; i++)
        into->word[i] += from->word[i];
    exact_carry(exact_view_of(into));
}

void totals_merge(struct totals *into, const struct totals *from)
{
    into->missing += from->missing;
    into->misfits += from->misfits;
    into->collisions += from->collisions;
    into->changed += from->changed;
    merge_exact(&into->sum, &from->sum);
    merge_exact(&into->products, &from->products);
    shared_raise(&into->highest, from->highest);
    shared_raise(&into->lowest, from->lowest);
}

/* Terms arrive as doubles, whose 53 bits may reach 52 below the type's smallest value. */
struct exact_view exact_view_for(enum dtype type)
{
    int below = type == DTYPE_FLOAT64 ? 1088 : dtype_is_float(type) ? 224 : 64;
    int above = type == DTYPE_FLOAT64 ? 1024 : dtype_is_float(type) ? 128 : 64;
    return (struct exact_view){NULL, EXACT_FIRST_DIGIT + (below + above + 64) / 32, below};
}

struct axes axes_of_tile(const struct box *tile, axis_mask reduced)
{
    struct axes axes = {.cells = {.count = 1}, .steps = {.count = 1}};
    const struct axis_set *previous = NULL;
    uint32_t stride = 1;
    for (int d = tile->ndim - 1; d >= 0; d--) {
        struct axis_set *set = axis_in(reduced, d) ? &axes.steps : &axes.cells;
        uint32_t size = (uint32_t)tile->size[d];
        if (size == 1)
            continue;
        if (set != previous) {
            set->size[set->groups] = 1;
            set->stride[set->groups++] = stride;
        }
        set->size[set->groups - 1] *= size;
        set->count *= size;
        stride *= size;
        previous = set;
    }
    const struct axis_set single = {.count = 1, .groups = 1, .size = {1}, .stride = {1}};
    if (axes.cells.groups == 0)
        axes.cells = single;
    if (axes.steps.groups == 0)
        axes.steps = single;
    return axes;
}

void exact_add_partial(struct exact_view sum, const struct partial *partial)
{
    exact_add(sum, term_of_real(partial->high));
    exact_add(sum, term_of_real(partial->low));
}

void exact_add_cell(struct exact_view sum, const struct encoding *encoding, const struct axes *axes,
                    const void *tile, uint32_t cell)
{
    uint32_t base = axis_offset(&axes->cells, cell);
    for (uint32_t step = 0; step < axes->steps.count; step++) {
        uint64_t bits = element_load(encoding->type, tile, base + axis_offset(&axes->steps, step));
        if (!element_is_missing(encoding, bits))
            exact_add(sum, term_of_element(encoding->type, bits));
    }
}
