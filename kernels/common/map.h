/* Element-wise arithmetic, with NumPy's results.
 *
 * Results of up to 32 bits and float64 are computed in doubles. That is exact for the integers
 * that fit, and a float32 operation done in float64 and rounded again gives the float32 result,
 * because 53 >= 2 * 24 + 2. The 64-bit integers are computed in 128 bits. */
#ifndef CUDIST_MAP_H
#define CUDIST_MAP_H

#include "kernels/common/task.h"

#define MAP_APPLY(op, x, y)                                                                        \
    ((op) == MAP_ADD   ? (x) + (y)                                                                 \
     : (op) == MAP_SUB ? (x) - (y)                                                                 \
     : (op) == MAP_MUL ? (x) * (y)                                                                 \
                       : (x) / (y))

enum map_outcome { MAP_VALUE, MAP_MISSING, MAP_MISFIT, MAP_COLLISION };

/* True if the operands already are float32 or float64 values of the result's type. */
PORTABLE bool map_is_native(const struct task *task)
{
    enum dtype type = task->mapped.type;
    return dtype_is_float(type) && task->input[0].type == type && task->input[1].type == type &&
           encoding_is_plain(&task->input[0]) && encoding_is_plain(&task->input[1]);
}

/* True if the operation can pass through doubles. A 64-bit integer on its way to float32 cannot:
 * it would be rounded twice. Nor would a change to one be seen. */
PORTABLE bool map_suits_doubles(const struct task *task)
{
    bool wide_input = dtype_is_64_bit_integer(task->input[0].type) ||
                      dtype_is_64_bit_integer(task->input[1].type);
    return !dtype_is_64_bit_integer(task->mapped.type) && !(wide_input && task->counts_changes) &&
           !(wide_input && task->mapped.type == DTYPE_FLOAT32);
}

/* An operand after conversion to the result's type. */
PORTABLE double map_convert(enum dtype result, double value)
{
    return result == DTYPE_FLOAT64 ? value : result == DTYPE_FLOAT32 ? (float)value : trunc(value);
}

PORTABLE bool map_fits(enum dtype result, double value)
{
    /* Both are evaluated, since a branch would keep the CPU's loops from being vectorised. */
    bool above = value >= (double)dtype_lowest(result),
         below = value <= (double)dtype_highest(result);
    return dtype_is_float(result) || (above & below);
}

PORTABLE double map_real_operand(const struct encoding *input, uint64_t bits, enum dtype result)
{
    if (result == DTYPE_FLOAT32 && dtype_is_64_bit_integer(input->type) && !input->packed)
        return dtype_is_signed(input->type) ? (float)(int64_t)bits : (float)bits;
    return map_convert(result, encoding_unpack(input, element_real(input->type, bits)));
}

/* A value that no 64-bit type holds stands for every operand that is out of range. */
PORTABLE int128 map_wide_operand(const struct encoding *input, uint64_t bits)
{
    if (encoding_is_integer(input))
        return element_integer(input->type, bits);
    double value = encoding_unpack(input, element_real(input->type, bits));
    if (!(value >= -0x1p63 && value < 0x1p64))
        return (int128)1 << 64;
    return value < 0 ? (int128)(int64_t)value : (int128)(uint64_t)value;
}

/* True if converting an operand to the result's type gives another number. */
PORTABLE bool map_changes(const struct encoding *input, uint64_t bits, enum dtype result)
{
    double converted = map_real_operand(input, bits, result);
    if (encoding_is_integer(input))
        return dtype_is_float(result) && (int128)converted != element_integer(input->type, bits);
    double value = encoding_unpack(input, element_real(input->type, bits));
    return converted != value && value == value;
}

/* Integers are never divided. A product of two uint64 may wrap in 128 bits, but only to a negative
 * number, which does not fit either. */
PORTABLE bool map_wide(enum map_op op, enum dtype result, int128 x, int128 y, uint64_t *bits)
{
    int128 value = op == MAP_ADD   ? x + y
                   : op == MAP_SUB ? x - y
                                   : (int128)((uint128)x * (uint128)y);
    *bits = (uint64_t)value;
    return dtype_holds(result, x) && dtype_holds(result, y) && dtype_holds(result, value);
}

PORTABLE enum map_outcome map_element(const struct task *task, uint64_t a, uint64_t b,
                                      uint64_t *bits, unsigned *changed)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    enum dtype result = task->mapped.type;
    bool fits;
    if (element_is_missing(first, a) || element_is_missing(second, b)) {
        *bits = encoding_filler(&task->mapped);
        return MAP_MISSING;
    }
    if (task->counts_changes)
        *changed += map_changes(first, a, result) + map_changes(second, b, result);
    if (dtype_is_64_bit_integer(result)) {
        fits = map_wide(task->map, result, map_wide_operand(first, a), map_wide_operand(second, b),
                        bits);
    } else {
        double x = map_real_operand(first, a, result), y = map_real_operand(second, b, result);
        double value = MAP_APPLY(task->map, x, y);
        fits = map_fits(result, x) && map_fits(result, y) && map_fits(result, value);
        *bits = element_of_real(result, fits ? value : 0);
    }
    if (!fits)
        return MAP_MISFIT;
    return encoding_marks(&task->mapped, *bits) ? MAP_COLLISION : MAP_VALUE;
}

#endif
