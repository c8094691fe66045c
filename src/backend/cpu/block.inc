/* Kernels work on blocks that stay in the first-level cache, in loops that are simple enough for
 * the compiler to vectorise. Here any block of stored elements becomes a block of doubles. */

/* Inlined into a caller with many branches, a loop looks cold and is not vectorised. */
#define KERNEL static TARGET __attribute__((noinline))
#define INLINE_KERNEL static inline TARGET __attribute__((always_inline))

enum { BLOCK = 512, LANES = VECTOR_BYTES / sizeof(double) };

typedef double doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
typedef float floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int64_t masks __attribute__((vector_size(VECTOR_BYTES)));

INLINE_KERNEL void *element_at(enum dtype type, const void *data, size_t index)
{
    return (char *)data + index * dtype_size(type);
}

/* The CPU's own prefetching stops at the end of each page. */
enum { CACHE_LINE = 64, PREFETCH_AHEAD = 4096 };

INLINE_KERNEL void prefetch_ahead(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const char *)data + PREFETCH_AHEAD + i);
}

INLINE_KERNEL doubles magnitude_of(doubles values)
{
    return (doubles)((masks)values & INT64_MAX);
}

/* Exact sums are limited by the units that add, and on AMD's cores those that multiply and add
 * stand idle beside them. So some subtractions are written as a * 1 - b, which has the same result,
 * with a 1 that the compiler cannot see through. The portable level may have no such instruction.
 */
INLINE_KERNEL double hidden_one(void)
{
    static volatile double one = 1;
    return one;
}

INLINE_KERNEL doubles subtract(doubles a, doubles b, double one)
{
    doubles difference = a - b;
    for (size_t lane = 0; lane < LANES && VECTOR_BYTES > 16; lane++)
        difference[lane] = fma(a[lane], one, -b[lane]);
    return difference;
}

/* For the bits of doubles: true if any is not a zero. */
INLINE_KERNEL bool any_magnitude(masks bits)
{
    int64_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= bits[lane];
    return any & INT64_MAX;
}

INLINE_KERNEL void mark_as(enum dtype type, const struct encoding *encoding,
                           const void *restrict data, size_t count, uint8_t *restrict gone)
{
    for (int m = 0; m < encoding->markers; m++) {
        /* Masking tells the compiler that the comparison can be as narrow as the type. */
        uint64_t marker = encoding->marker[m] & UINT64_MAX >> (64 - 8 * dtype_size(type));
        for (size_t i = 0; i < count; i++)
            gone[i] |= element_load(type, data, i) == marker;
    }
    if (encoding->nan_missing)
        for (size_t i = 0; i < count; i++)
            gone[i] |= element_is_nan(type, element_load(type, data, i));
}

INLINE_KERNEL bool any_missing_as(enum dtype type, const struct encoding *encoding,
                                  const void *data, size_t count)
{
    uint32_t any = 0;
    for (int m = 0; m < encoding->markers; m++) {
        const uint64_t marker = encoding->marker[m] & UINT64_MAX >> (64 - 8 * dtype_size(type));
        for (size_t i = 0; i < count; i++)
            any |= element_load(type, data, i) == marker;
    }
    if (encoding->nan_missing)
        for (size_t i = 0; i < count; i++)
            any |= element_is_nan(type, element_load(type, data, i));
    return any;
}

/* Every netCDF variable of floats has a marker, which few blocks hold. */
KERNEL bool any_missing(const struct encoding *encoding, const void *data, size_t count)
{
    bool any = false;
    WITH_TYPE(encoding->type, any = any_missing_as(TYPE, encoding, data, count))
    return any;
}

/* Sets gone[i] for each missing element, and returns how many entries of `gone` are set. */
KERNEL size_t mark_missing(const struct encoding *encoding, const void *data, size_t count,
                           uint8_t *gone)
{
    WITH_TYPE(encoding->type, mark_as(TYPE, encoding, data, count, gone))
    uint16_t missing = 0;
    for (size_t i = 0; i < count; i++)
        missing += gone[i];
    return missing;
}

/* Sets `gone` from all of a task's inputs, and returns the number missing. */
KERNEL size_t find_missing(const struct encoding *inputs, int input_count, const void *a,
                           const void *b, size_t count, uint8_t *gone)
{
    size_t missing = 0;
    memset(gone, 0, count);
    for (int i = 0; i < input_count; i++)
        if (encoding_has_missing(&inputs[i]) && any_missing(&inputs[i], i == 0 ? a : b, count))
            missing = mark_missing(&inputs[i], i == 0 ? a : b, count, gone);
    return missing;
}

/* The two halves of a 64-bit integer, which are doubles. Before AVX-512 there is no instruction to
 * convert one, so 32 bits are put into the significand of a power of two, which is then taken off.
 */
INLINE_KERNEL double upper_half(enum dtype type, uint64_t bits)
{
    const uint64_t sign = dtype_is_signed(type) ? SIGN_BIT : 0, power = bits_of_double(0x1p84);
    return double_of_bits(power | (bits ^ sign) >> 32) - double_of_bits(power | sign >> 32);
}

INLINE_KERNEL double lower_half(uint64_t bits)
{
    return double_of_bits(bits_of_double(0x1p52) | (bits & UINT32_MAX)) - 0x1p52;
}

INLINE_KERNEL double widened(enum dtype type, uint64_t bits)
{
    return dtype_is_64_bit_integer(type) ? upper_half(type, bits) + lower_half(bits)
                                         : element_real(type, bits);
}

KERNEL void widen(enum dtype type, const void *restrict data, size_t count, double *restrict values)
{
    WITH_TYPE(type, for (size_t i = 0; i < count; i++) values[i] =
                        widened(TYPE, element_load(TYPE, data, i)))
}

KERNEL void widen_and_unpack(const struct encoding *encoding, const void *data, size_t count,
                             double *restrict values)
{
    widen(encoding->type, data, count, values);
    if (encoding->packed)
        for (size_t i = 0; i < count; i++)
            values[i] = encoding_unpack(encoding, values[i]);
}

KERNEL void zero_missing(const uint8_t *restrict gone, size_t count, double *restrict values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = double_of_bits(bits_of_double(values[i]) & ((uint64_t)gone[i] - 1));
}

/* Leaves a whole block, with zeros for what is missing and past the end. */
INLINE_KERNEL void complete_block(const uint8_t *gone, size_t missing, size_t count, double *values)
{
    if (missing > 0)
        zero_missing(gone, count, values);
    memset(values + count, 0, (BLOCK - count) * sizeof *values);
}

/* Gives a block's values, with zeros for those that are `gone`, which may be null. They are put in
 * `room` unless the data will do. */
INLINE_KERNEL const double *values_of(const struct encoding *encoding, bool unpack,
                                      const void *data, const uint8_t *gone, size_t count,
                                      double *room)
{
    if (encoding->type == DTYPE_FLOAT64 && !gone && !(unpack && encoding->packed))
        return data;
    if (unpack)
        widen_and_unpack(encoding, data, count, room);
    else
        widen(encoding->type, data, count, room);
    if (gone)
        zero_missing(gone, count, room);
    return room;
}

/* False if a 64-bit integer may have been rounded on its way to a double. */
KERNEL bool values_are_exact(enum dtype type, const double *values, size_t count)
{
    int64_t large = 0;
    for (size_t i = 0; i < count && dtype_is_64_bit_integer(type); i++)
        large |= fabs(values[i]) >= 0x1p53;
    return !large;
}
