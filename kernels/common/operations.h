/* What each operation makes of one element. The results are NumPy's, except that an integer raises
 * a flag where NumPy would wrap it. `op` and the types are constants in the callers. */
#pragma once

#include "kernels/common/program.h"
#include "kernels/common/trigonometry.h"

/* Python's floor division and remainder, whose sign is the divisor's. fmod is exact. In float32,
 * each step is rounded to that type. */
PORTABLE double rounded_as(enum dtype type, double value)
{
    return type == DTYPE_FLOAT32 ? (float)value : value;
}

PORTABLE double real_division(enum op op, enum dtype type, double x, double y)
{
    const double rest = fmod(x, y);
    const bool crosses = rest != 0 && (rest < 0) != (y < 0);
    if (op == OP_MOD)
        return crosses ? rest + y : rest == 0 ? copysign(0.0, y) : rest;
    if (y == 0)
        return x / y;
    const double quotient =
        rounded_as(type, rounded_as(type, rounded_as(type, x - rest) / y) - crosses);
    if (quotient == 0)
        return copysign(0.0, x / y);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

/* Boldo and Muller's method leaves two doubles, of which the second is nearly always zero. */
PORTABLE double fma_rest(double x, double y, double z, flag_set *raised)
{
    const double value = fma(x, y, z);
    const struct pair product = pair_of_product(x, y), lower = pair_of_sum(z, product.low);
    const struct pair upper = pair_of_sum(product.high, lower.high);
    const struct pair rest = pair_of_sum((upper.high - value) + upper.low, lower.low);
    const bool inexact = (rest.low != 0) | (product_loss(x, y) != 0 && x * y != x);
    *raised = (is_finite(x) & inexact) ? FLAG(INEXACT) : 0;
    return is_finite(x) ? rest.high : 0;
}

/* `huge` chooses the slow way for an angle. */
PORTABLE double real_function(enum op op, double x, double y, bool huge)
{
    switch (op) {
    case OP_SIN:
        return real_sin(x, huge ? angle_of_huge(x) : angle_of(x));
    case OP_COS:
        return real_cos(huge ? angle_of_huge(x) : angle_of(x));
    case OP_TAN:
        return real_tan(x, huge ? angle_of_huge(x) : angle_of(x));
    case OP_EXP:
        return real_exp(x);
    case OP_LOG:
        return real_log(x);
    case OP_LOG10:
        return real_log10(x);
    case OP_TANH:
        return real_tanh(x);
    case OP_ATAN2:
        return real_atan2(x, y);
    case OP_HYPOT:
        return real_hypot(x, y);
    default:
        return real_pow(x, y);
    }
}

/* Computed in the type itself. A NaN wins a minimum or maximum, and -0.0 is below 0.0. */
#define REAL_ARITHMETIC(Real, suffix, of_bits, to_bits)                                            \
    const Real x = of_bits(a), y = of_bits(b);                                                     \
    switch (op) {                                                                                  \
    case OP_LESS:                                                                                  \
        return x < y;                                                                              \
    case OP_LESS_EQUAL:                                                                            \
        return x <= y;                                                                             \
    case OP_EQUAL:                                                                                 \
        return x == y;                                                                             \
    case OP_NOT_EQUAL:                                                                             \
        return x != y;                                                                             \
    case OP_NEGATE:                                                                                \
        return to_bits(-x);                                                                        \
    case OP_ABS:                                                                                   \
        return to_bits(fabs##suffix(x));                                                           \
    case OP_MINIMUM:                                                                               \
        return x == y ? a | b : ((x < y) | (x != x)) ? a : b;                                      \
    case OP_MAXIMUM:                                                                               \
        return x == y ? a & b : ((x > y) | (x != x)) ? a : b;                                      \
    case OP_SQRT:                                                                                  \
        return to_bits(sqrt##suffix(x));                                                           \
    case OP_FLOOR:                                                                                 \
        return to_bits(floor##suffix(x));                                                          \
    case OP_CEIL:                                                                                  \
        return to_bits(ceil##suffix(x));                                                           \
    case OP_ROUND:                                                                                 \
        return to_bits(rint##suffix(x));                                                           \
    case OP_FLOOR_DIV:                                                                             \
    case OP_MOD:                                                                                   \
        return to_bits((Real)real_division(op, type, x, y));                                       \
    default:                                                                                       \
        return to_bits(NATIVE_APPLY(op, x, y));                                                    \
    }

PORTABLE uint32_t float_result(enum op op, enum dtype type, uint32_t a,
                               uint32_t b){REAL_ARITHMETIC(float, f, float_of_bits, bits_of_float)}

PORTABLE uint64_t double_result(enum op op, enum dtype type, uint64_t a, uint64_t b)
{
    REAL_ARITHMETIC(double, , double_of_bits, bits_of_double)
}

/* The values that an integer result may have, and the flag for any other. */
struct integer_range {
    int64_t lowest;
    uint64_t highest;
    flag_set misfit;
};

PORTABLE struct integer_range integer_range_of(enum dtype type)
{
    const bool real = dtype_is_float(type);
    const struct integer_range range = {real ? 0 : dtype_lowest(type),
                                        real ? 0 : dtype_highest(type),
                                        (flag_set)(real ? 0 : FLAG(MISFIT) << type)};
    return range;
}

/* For the bits of a register of this type. */
PORTABLE bool range_holds(struct integer_range range, enum dtype type, uint64_t bits)
{
    if (type == DTYPE_INT32)
        return (uint32_t)bits - (uint32_t)range.lowest <= (uint32_t)(range.highest - range.lowest);
    return bits - range.lowest <= range.highest - range.lowest;
}

/* Clears `*fits` if the product leaves a 64-bit register. Products of 16-bit integers can wrap in
 * 32 bits only to values outside their range. */
PORTABLE uint64_t integer_product(enum dtype type, uint64_t a, uint64_t b, bool *fits)
{
    if (type == DTYPE_UINT64)
        *fits &= (uint128)a * b >> 64 == 0;
    else if (type == DTYPE_INT64)
        *fits &= (int128)(int64_t)a * (int64_t)b == (int64_t)(a * b);
    return a * b;
}

PORTABLE uint64_t integer_power(enum dtype type, uint64_t base, uint64_t exponent, bool *fits)
{
    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2)
            power = integer_product(type, power, base, fits);
        if (exponent > 1)
            base = integer_product(type, base, base, fits);
    }
    return power;
}

/* For a divisor that is not zero. */
PORTABLE uint64_t integer_division(enum op op, enum dtype type, uint64_t a, uint64_t b, bool *fits)
{
    if (type == DTYPE_UINT64)
        return op == OP_MOD ? a % b : a / b;
    const int64_t x = (int64_t)a, y = (int64_t)b;
    if (y == -1)
        return op == OP_MOD ? 0 : integer_product(DTYPE_INT64, a, b, fits);
    const bool crosses = x % y != 0 && (x % y < 0) != (y < 0);
    return (uint64_t)(op == OP_MOD ? x % y + (crosses ? y : 0) : x / y - crosses);
}

PORTABLE bool integer_less(enum dtype type, uint64_t a, uint64_t b)
{
    return type == DTYPE_INT32   ? (int32_t)a < (int32_t)b
           : type == DTYPE_INT64 ? (int64_t)a < (int64_t)b
                                 : a < b;
}

PORTABLE uint64_t integer_difference(enum dtype type, uint64_t a, uint64_t b, bool *fits)
{
    *fits = type == DTYPE_UINT64 ? a >= b
                                 : type == DTYPE_INT32 || !((a ^ b) & (a ^ (a - b)) & SIGN_BIT);
    return a - b;
}

PORTABLE uint64_t integer_result(enum op op, enum dtype type, struct integer_range range,
                                 uint64_t a, uint64_t b, flag_set *raised)
{
    const uint64_t x = element_extended(type, a), y = element_extended(type, b);
    const enum dtype wide = type == DTYPE_UINT64 ? type : DTYPE_INT64;
    bool fits = true, defined = true;
    uint64_t result;
    switch (op) {
    case OP_LESS:
        return integer_less(type, a, b);
    case OP_LESS_EQUAL:
        return !integer_less(type, b, a);
    case OP_EQUAL:
        return a == b;
    case OP_NOT_EQUAL:
        return a != b;
    case OP_MINIMUM:
        return integer_less(type, a, b) ? a : b;
    case OP_MAXIMUM:
        return integer_less(type, a, b) ? b : a;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_ADD:
        result = a + b;
        fits = type == DTYPE_UINT64
                   ? result >= a
                   : type == DTYPE_INT32 || !((a ^ result) & (b ^ result) & SIGN_BIT);
        break;
    case OP_SUB:
        result = integer_difference(type, a, b, &fits);
        break;
    case OP_NEGATE:
        result = integer_difference(type, 0, a, &fits);
        break;
    case OP_ABS:
        result = integer_less(type, a, 0) ? 0 - a : a;
        fits = type != DTYPE_INT64 || a != SIGN_BIT;
        break;
    case OP_MUL:
        result = integer_product(type, a, b, &fits);
        break;
    case OP_POW:
        defined = !integer_less(type, b, 0);
        result = integer_power(wide, x, defined ? y : 0, &fits);
        fits &= range_holds(range, wide, result);
        break;
    default:
        defined = b != 0;
        result = defined ? integer_division(op, wide, x, y, &fits) : 0;
    }
    fits &= range_holds(range, type, result);
    *raised = !defined ? FLAG(UNDEFINED) : fits ? 0 : range.misfit;
    return result;
}

/* A float becomes an integer by truncation. The comparisons that tell a change are exact. */
PORTABLE uint64_t cast_result(enum dtype in, enum dtype out, struct integer_range range,
                              flag_set if_changed, uint64_t a, flag_set *raised)
{
    if (dtype_is_float(in) && dtype_is_float(out)) {
        const double value = element_real(in, a);
        *raised = ((rounded_as(out, value) != value) & (value == value)) ? if_changed : 0;
        return out == DTYPE_FLOAT32 ? bits_of_float((float)value) : bits_of_double(value);
    }
    if (dtype_is_float(in)) {
        const double value = element_real(in, a), whole = trunc(value);
        const bool fits = (whole >= (double)range.lowest) & (whole < (double)range.highest + 1);
        *raised = !fits ? range.misfit : whole != value ? if_changed : 0;
        return element_of_real(out, fits ? whole : 0);
    }
    const int64_t value = element_extended(in, a);
    if (!dtype_is_float(out)) {
        const bool fits =
            in == DTYPE_UINT64
                ? a <= range.highest
                : (value >= range.lowest) & ((value < 0) | ((uint64_t)value <= range.highest));
        *raised = fits ? 0 : range.misfit;
        return (uint64_t)value;
    }
    if (!dtype_is_64_bit_integer(in))
        return out == DTYPE_FLOAT32 ? bits_of_float((float)(int32_t)value)
                                    : bits_of_double((int32_t)value);
    const double real = out == DTYPE_FLOAT64 ? element_real(in, a)
                        : in == DTYPE_UINT64 ? (float)a
                                             : (float)value;
    const bool same =
        real < (in == DTYPE_UINT64 ? 0x1p64 : 0x1p63) && element_of_real(in, real) == a;
    *raised = same ? 0 : if_changed;
    return element_of_real(out, real);
}
