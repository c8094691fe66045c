#include "src/core/pattern.h"

const char *const pattern_names[PATTERN_COUNT] = {"uniform", "normal", "ramp", "constant",
                                                  "ill-conditioned"};

uint64_t random_bits(uint64_t stream, uint64_t index)
{
    uint64_t z = stream + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* In [0, 1), with `precision` random bits. */
static double random_fraction(uint64_t bits, int precision)
{
    return (double)(int64_t)(bits >> (64 - precision)) / (double)(INT64_C(1) << precision);
}

/* The C library's log and sin differ in their last bits between machines; these series do not. */
static double series_log(double x)
{
    uint64_t shifted = bits_of_double(x) - bits_of_double(M_SQRT1_2);
    int64_t exponent = (int64_t)shifted >> 52;
    double near_one = double_of_bits(bits_of_double(x) - ((uint64_t)exponent << 52));
    double s = (near_one - 1) / (near_one + 1), sum = 0;
#pragma GCC unroll 10
    for (int k = 19; k > 0; k -= 2)
        sum = sum * (s * s) + 1.0 / k;
    return 2 * s * sum + (double)exponent * M_LN2;
}

static double series_sin(double x) /* |x| <= pi / 2 */
{
    double sum = 1;
#pragma GCC unroll 10
    for (int k = 20; k > 0; k -= 2)
        sum = 1 - sum * (x * x * (1.0 / (k * (k + 1))));
    return x * sum;
}

/* The Box-Muller transform. */
static double random_normal(uint64_t stream, uint64_t index)
{
    double radius = 1 - random_fraction(random_bits(stream, 2 * index), 53);
    double angle = M_PI * (random_fraction(random_bits(stream, 2 * index + 1), 53) - 0.5);
    return sqrt(-2 * series_log(radius)) * series_sin(angle);
}

/* Elements i and n-1-i are 1 and 1 where i is odd, and otherwise x and -x for an x of any size. */
static uint64_t ill_conditioned(const struct pattern *pattern, uint64_t stream, uint64_t index)
{
    enum dtype type = pattern->type;
    uint64_t mirror = pattern->elements - 1 - index, pair = index < mirror ? index : mirror;
    if (pair % 2 == 1 || index == mirror)
        return element_of_real(type, 1);
    uint64_t bits = random_bits(stream, pair);
    bool negative = (index < mirror) == (bits >> 11 & 1);
    if (!dtype_is_float(type)) {
        int128 x = bits & dtype_highest(type),
               pair_sum = dtype_is_signed(type) ? 0 : dtype_highest(type);
        return element_of_integer(type, index < mirror ? x : pair_sum - x);
    }
    int reach = type == DTYPE_FLOAT64 ? 1000 : 100;
    double x =
        ldexp(1 + random_fraction(bits, 52), (int)(bits % 2048) * (2 * reach + 1) / 2048 - reach);
    return element_of_real(type, negative ? -x : x);
}

static uint64_t element_at(const struct pattern *pattern, uint64_t stream, uint64_t index)
{
    enum dtype type = pattern->type;
    bool real = dtype_is_float(type);
    int precision = type == DTYPE_FLOAT32 ? 24 : 53;
    switch (pattern->kind) {
    case PATTERN_UNIFORM:
        if (!real)
            return random_bits(stream, index) & dtype_highest(type) / 2;
        return element_of_real(type, random_fraction(random_bits(stream, index), precision));
    case PATTERN_NORMAL: {
        double z = random_normal(stream, index);
        return element_of_real(type, real ? z : fmin(fmax(rint(32 + 4 * z), 0), 63));
    }
    case PATTERN_RAMP:
        if (!real)
            return index & dtype_highest(type);
        return element_of_real(type, (double)(index & ((UINT64_C(1) << precision) - 1)));
    case PATTERN_CONSTANT:
        return element_of_real(type, 1);
    default:
        return ill_conditioned(pattern, stream, index);
    }
}

void pattern_fill(const struct pattern *pattern, uint64_t first, uint64_t count, void *out)
{
    const struct pattern copy = *pattern; /* which the stores cannot alias */
    uint64_t stream = random_bits(0, copy.seed);
    for (uint64_t i = 0; i < count; i++)
        element_store(copy.type, element_at(&copy, stream, first + i), out, i);
}
