/* The accumulators of a reduction along axes. A cell is one element of the result; its steps are
 * the elements of the input that go into it. */
#pragma once

#include "kernels/common/running.h"
#include "kernels/common/task.h"

enum { MAX_AXIS_GROUPS = 17 };

/* The kept or the reduced axes of a row-major box, with neighbours merged, innermost first. */
struct axis_set {
    uint32_t count; /* the product of the sizes */
    int groups;
    uint32_t size[MAX_AXIS_GROUPS], stride[MAX_AXIS_GROUPS];
};

/* Step `s` of cell `c` is the element at axis_offset(cells, c) + axis_offset(steps, s). */
struct axes {
    struct axis_set cells, steps;
};

PORTABLE uint32_t axis_offset(const struct axis_set *set, uint32_t index)
{
    uint32_t offset = 0;
    int last = set->groups - 1;
    for (int i = 0; i < last; i++) {
        offset += index % set->size[i] * set->stride[i];
        index /= set->size[i];
    }
    return offset + index * set->stride[last];
}

/* One cell's accumulators. All zeros is the empty state. The keys are as in `struct totals`, except
 * that a NaN makes both NAN_KEY. */
struct cell {
    struct running sum, products, squares; /* the last are weighted, or those of a pair's first */
    struct running second_sum, second_squares;
    uint64_t lowest, highest;
    uint64_t missing, nans;
    uint64_t at; /* the complement of the lowest index that has the highest key */
};

#define NAN_KEY UINT64_MAX

/* Of a finished cell. Bit i means that figure i is absent. */
typedef uint16_t cell_state;

/* In memory each word of a cell has an array of its own, a plane. A job then has only the planes
 * that it needs, and touches only those that its data reach. */
enum plane {
    PLANE_SUM, /* the levels, then `lost` */
    PLANE_PRODUCTS = PLANE_SUM + SUM_LEVELS + 1,
    PLANE_SQUARES = PLANE_PRODUCTS + PRODUCT_LEVELS + 1,
    PLANE_SECOND_SUM = PLANE_SQUARES + PRODUCT_LEVELS + 1,
    PLANE_SECOND_SQUARES = PLANE_SECOND_SUM + SUM_LEVELS + 1,
    PLANE_LOWEST = PLANE_SECOND_SQUARES + PRODUCT_LEVELS + 1,
    PLANE_HIGHEST,
    PLANE_MISSING,
    PLANE_NANS,
    PLANE_STEPS, /* where a map scatters, the elements that a cell has been sent */
    PLANE_AT,
    PLANE_COUNT,
};

typedef unsigned plane_set; /* bit p stands for plane p */

/* A plane that is null stays zero. Those below PLANE_LOWEST hold doubles. */
struct cells {
    void *plane[PLANE_COUNT];
};

/* Lays the planes out one after another, `stride` words apart. */
PORTABLE struct cells cells_in(void *memory, plane_set planes, size_t stride)
{
    struct cells cells;
    uint64_t *next = (uint64_t *)memory;
    for (int p = 0; p < PLANE_COUNT; p++) {
        cells.plane[p] = planes >> p & 1 ? next : NULL;
        next += planes >> p & 1 ? stride : 0;
    }
    return cells;
}

PORTABLE plane_set cells_planes(const struct cells *cells)
{
    plane_set planes = 0;
    for (int p = 0; p < PLANE_COUNT; p++)
        planes |= cells->plane[p] ? 1u << p : 0;
    return planes;
}

/* The cells from `first` on. */
PORTABLE struct cells cells_from(const struct cells *cells, size_t first)
{
    struct cells rest;
    for (int p = 0; p < PLANE_COUNT; p++)
        rest.plane[p] = cells->plane[p] ? (uint64_t *)cells->plane[p] + first : NULL;
    return rest;
}

PORTABLE double plane_real(const void *plane, size_t index)
{
    return plane ? ((const double *)plane)[index] : 0;
}

PORTABLE uint64_t plane_word(const void *plane, size_t index)
{
    return plane ? ((const uint64_t *)plane)[index] : 0;
}

PORTABLE void plane_put_real(void *plane, size_t index, double value)
{
    if (plane)
        ((double *)plane)[index] = value;
}

PORTABLE void plane_put_word(void *plane, size_t index, uint64_t word)
{
    if (plane)
        ((uint64_t *)plane)[index] = word;
}

PORTABLE struct running running_load(int levels, void *const *plane, size_t index)
{
    struct running sum = {{plane_real(plane[0], index), plane_real(plane[1], index),
                           levels > 2 ? plane_real(plane[2], index) : 0},
                          plane_real(plane[levels], index)};
    return sum;
}

PORTABLE void running_store(int levels, const struct running *sum, void *const *plane, size_t index)
{
    for (int k = 0; k < levels; k++)
        plane_put_real(plane[k], index, sum->level[k]);
    plane_put_real(plane[levels], index, sum->lost);
}

/* In the functions below, `keeps` holds at least what the task keeps. Where it is a constant, the
 * code for the rest falls away. */

PORTABLE struct cell cell_load(unsigned keeps, const struct cells *cells, size_t index)
{
    struct cell cell;
    memset(&cell, 0, sizeof cell);
    if (keeps & KEEP_SUM)
        cell.sum = running_load(SUM_LEVELS, cells->plane + PLANE_SUM, index);
    if (keeps & KEEP_PRODUCTS)
        cell.products = running_load(PRODUCT_LEVELS, cells->plane + PLANE_PRODUCTS, index);
    if (keeps & (KEEP_WEIGHTED_SQUARES | KEEP_MOMENTS))
        cell.squares = running_load(PRODUCT_LEVELS, cells->plane + PLANE_SQUARES, index);
    if (keeps & KEEP_MOMENTS) {
        cell.second_sum = running_load(SUM_LEVELS, cells->plane + PLANE_SECOND_SUM, index);
        cell.second_squares =
            running_load(PRODUCT_LEVELS, cells->plane + PLANE_SECOND_SQUARES, index);
    }
    if (keeps & KEEP_EXTREMES) {
        cell.lowest = plane_word(cells->plane[PLANE_LOWEST], index);
        cell.highest = plane_word(cells->plane[PLANE_HIGHEST], index);
    }
    if (keeps & KEEP_NANS)
        cell.nans = plane_word(cells->plane[PLANE_NANS], index);
    if (keeps & KEEP_INDEX)
        cell.at = plane_word(cells->plane[PLANE_AT], index);
    cell.missing = plane_word(cells->plane[PLANE_MISSING], index);
    return cell;
}

PORTABLE void cell_store(unsigned keeps, const struct cell *cell, const struct cells *cells,
                         size_t index)
{
    if (keeps & KEEP_SUM)
        running_store(SUM_LEVELS, &cell->sum, cells->plane + PLANE_SUM, index);
    if (keeps & KEEP_PRODUCTS)
        running_store(PRODUCT_LEVELS, &cell->products, cells->plane + PLANE_PRODUCTS, index);
    if (keeps & (KEEP_WEIGHTED_SQUARES | KEEP_MOMENTS))
        running_store(PRODUCT_LEVELS, &cell->squares, cells->plane + PLANE_SQUARES, index);
    if (keeps & KEEP_MOMENTS) {
        running_store(SUM_LEVELS, &cell->second_sum, cells->plane + PLANE_SECOND_SUM, index);
        running_store(PRODUCT_LEVELS, &cell->second_squares, cells->plane + PLANE_SECOND_SQUARES,
                      index);
    }
    if (keeps & KEEP_EXTREMES) {
        plane_put_word(cells->plane[PLANE_LOWEST], index, cell->lowest);
        plane_put_word(cells->plane[PLANE_HIGHEST], index, cell->highest);
    }
    if (keeps & KEEP_NANS)
        plane_put_word(cells->plane[PLANE_NANS], index, cell->nans);
    if (keeps & KEEP_INDEX)
        plane_put_word(cells->plane[PLANE_AT], index, cell->at);
    plane_put_word(cells->plane[PLANE_MISSING], index, cell->missing);
}

PORTABLE uint64_t larger_key(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* What `at` becomes when another key and its own are taken. */
PORTABLE uint64_t at_of_highest(uint64_t highest, uint64_t at, uint64_t key, uint64_t its_at)
{
    return key_wins(key, its_at, highest, at) ? its_at : at;
}

/* The key by which an element competes for the cell's index. A NaN beats all. */
PORTABLE uint64_t indexed_key(unsigned keeps, enum dtype type, uint64_t bits)
{
    return element_is_nan(type, bits)
               ? NAN_KEY
               : element_key(type, bits) ^ (keeps & KEEP_REVERSED ? UINT64_MAX : 0);
}

PORTABLE void cell_merge(unsigned keeps, struct cell *into, const struct cell *from)
{
    if (keeps & KEEP_SUM)
        running_merge(SUM_LEVELS, &into->sum, &from->sum);
    if (keeps & KEEP_PRODUCTS)
        running_merge(PRODUCT_LEVELS, &into->products, &from->products);
    if (keeps & (KEEP_WEIGHTED_SQUARES | KEEP_MOMENTS))
        running_merge(PRODUCT_LEVELS, &into->squares, &from->squares);
    if (keeps & KEEP_MOMENTS) {
        running_merge(SUM_LEVELS, &into->second_sum, &from->second_sum);
        running_merge(PRODUCT_LEVELS, &into->second_squares, &from->second_squares);
    }
    if (keeps & KEEP_INDEX)
        into->at = at_of_highest(into->highest, into->at, from->highest, from->at);
    if (keeps & KEEP_EXTREMES) {
        into->lowest = larger_key(into->lowest, from->lowest);
        into->highest = larger_key(into->highest, from->highest);
    }
    if (keeps & KEEP_NANS)
        into->nans += from->nans;
    into->missing += from->missing;
}

PORTABLE void cells_add_cell(unsigned keeps, const struct cells *cells, size_t index,
                             const struct cell *added)
{
    struct cell cell = cell_load(keeps, cells, index);
    cell_merge(keeps, &cell, added);
    cell_store(keeps, &cell, cells, index);
}

/* A value as the exact sum of two doubles. Of elements, only a 64-bit integer needs the second. */
struct halves {
    double high, low;
};

PORTABLE struct halves halves_of(const struct encoding *encoding, bool unpack, uint64_t bits)
{
    struct halves value = {element_real(encoding->type, bits), 0};
    if (unpack && encoding->packed) {
        value.high = encoding_unpack(encoding, value.high);
    } else if (dtype_is_64_bit_integer(encoding->type) && fabs(value.high) >= 0x1p53) {
        struct term term = term_of_element(encoding->type, bits);
        value.high = copysign((double)(term.magnitude & ~(uint64_t)UINT32_MAX), value.high);
        value.low = copysign((double)(uint32_t)term.magnitude, value.high);
    }
    return value;
}

/* A lower half is left out where it is zero or the other factor is not finite, since it could only
 * turn an infinity into NaN. */
PORTABLE void running_add_halves_product(struct running *sum, struct halves x, struct halves y)
{
    running_add_product(sum, x.high, y.high);
    for (int i = 1; i < 4 && (x.low != 0 || y.low != 0) && both_finite(x.high, y.high); i++)
        if ((!(i & 1) || x.low != 0) && (!(i & 2) || y.low != 0))
            running_add_product(sum, i & 1 ? x.low : x.high, i & 2 ? y.low : y.high);
}

/* What the product of a weight and half of a value may have lost to underflow, once it is
 * multiplied by the value. */
PORTABLE double weighted_square_loss(double weight, double half, double value)
{
    return product_loss(weight, half) * (1 + fabs(value));
}

/* A product of two halves is a double and its rounding error, and each is multiplied by the value.
 */
PORTABLE void running_add_weighted_square(struct running *sum, struct halves weight,
                                          struct halves value)
{
    for (int i = 0; i < (weight.low != 0 || value.low != 0 ? 4 : 1); i++) {
        const double w = i & 1 ? weight.low : weight.high, x = i & 2 ? value.low : value.high;
        const struct halves product = {w * x, product_error(w, x)};
        running_add_halves_product(sum, product, value);
        sum->lost += weighted_square_loss(w, x, value.high);
    }
}

/* The elements of a task's inputs at one index. */
struct step_elements {
    uint64_t x, y;
    double lower_value, lower_weight;
};

/* The second input matters only if something is kept of it. */
PORTABLE struct step_elements step_load(unsigned keeps, const struct task *task,
                                        const void *const *input, size_t index)
{
    const bool has_second = keeps & (KEEP_PRODUCTS | KEEP_HALVES | KEEP_INDEX) && task->inputs > 1;
    const bool has_lower = keeps_weighted_halves(keeps);
    const struct step_elements step = {
        element_load(task->input[0].type, input[0], index),
        has_second ? element_load(task->input[1].type, input[1], index) : 0,
        has_lower ? task_lower_half(task, input, LOWER_VALUES, index) : 0,
        has_lower ? task_lower_half(task, input, LOWER_WEIGHTS, index) : 0};
    return step;
}

/* Adds a step to a cell, as totals_take does to exact totals. */
PORTABLE void cell_take(unsigned keeps, struct cell *cell, const struct task *task,
                        struct step_elements step)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    const uint64_t x = step.x, y = step.y;
    keeps &= task->keeps;
    const bool paired = keeps & KEEP_WEIGHTS ||
                        (keeps & KEEP_PRODUCTS && !(keeps & KEEP_HALVES) && task->inputs == 2);
    if (element_is_missing(first, x) || (paired && element_is_missing(second, y))) {
        cell->missing++;
        return;
    }
    if (keeps & KEEP_INDEX) {
        const uint64_t key = indexed_key(keeps, first->type, x);
        cell->at = at_of_highest(cell->highest, cell->at, key, ~y);
        cell->highest = larger_key(cell->highest, key);
        return;
    }
    struct halves value = halves_of(first, paired, x);
    bool is_nan = value.high != value.high;
    struct halves factor = paired ? halves_of(second, true, y) : value;
    if (keeps & KEEP_HALVES && !paired)
        factor.low = value.low = double_of_bits(y);
    /* An input has lower halves of one kind at most, so these additions are exact. */
    if (keeps_weighted_halves(keeps)) {
        value.low += step.lower_value;
        factor.low += step.lower_weight;
    }
    if (keeps & KEEP_SUM) {
        const struct halves summed = keeps & KEEP_WEIGHTS ? factor : value;
        running_add(SUM_LEVELS, &cell->sum, 0, summed.high);
        if (summed.low != 0)
            running_add(SUM_LEVELS, &cell->sum, 0, summed.low);
    }
    if (keeps & KEEP_WEIGHTED_SQUARES)
        running_add_weighted_square(&cell->squares, factor, value);
    if (keeps & KEEP_PRODUCTS)
        running_add_halves_product(&cell->products, value, factor);
    if (keeps & KEEP_MOMENTS) {
        running_add(SUM_LEVELS, &cell->second_sum, 0, factor.high);
        running_add_product(&cell->squares, value.high, value.high);
        running_add_product(&cell->second_squares, factor.high, factor.high);
    }
    if (keeps & KEEP_EXTREMES) {
        uint64_t key = element_key(first->type, x);
        cell->lowest = larger_key(cell->lowest, is_nan ? NAN_KEY : ~key);
        cell->highest = larger_key(cell->highest, is_nan ? NAN_KEY : key);
    }
    if (keeps & KEEP_NANS)
        cell->nans += is_nan;
}
