/* Exact products of doubles of any exponents. The significands are multiplied as integers, and the
 * product is added to a 128-bit bin for the sum of the exponents. */

enum {
    BIN_COUNT = 4096,
    BIN_CAPACITY = 1 << 20, /* products of 106 bits, with room for the sign */
    QUARTER = BLOCK / 4,
};

static _Thread_local struct bins {
    int first, end; /* of those in use */
    int128 bin[BIN_COUNT];
} bins;

/* A finite double is significand * 2^(exponent - 1075). */
INLINE_KERNEL int64_t significand_of(double value, int64_t *exponent)
{
    uint64_t bits = bits_of_double(value), magnitude = bits & ~SIGN_BIT;
    *exponent = (int64_t)(magnitude >> 52) + (magnitude >> 52 == 0);
    /* Taking that less 1 off the exponent field leaves the hidden bit, or none. */
    int64_t significand = (int64_t)magnitude - ((*exponent - 1) << 52);
    return bits & SIGN_BIT ? -significand : significand;
}

/* For a whole block of finite values. */
KERNEL void add_products_to_bins(const double *x, const double *y)
{
    _Alignas(VECTOR_BYTES) int64_t first[BLOCK], second[BLOCK];
    _Alignas(VECTOR_BYTES) int32_t place[BLOCK];
    int32_t lowest = bins.end ? bins.first : BIN_COUNT, highest = bins.end - 1;
    for (int i = 0; i < BLOCK; i++) {
        int64_t one, other;
        first[i] = significand_of(x[i], &one);
        second[i] = significand_of(y[i], &other);
        /* Zeros are spread over bins, where they would otherwise wait for one another. */
        const int32_t for_zero = BIN_COUNT / 2 + i % 4 * 4 + i / QUARTER;
        place[i] = ((first[i] == 0) | (second[i] == 0)) ? for_zero : (int32_t)(one + other);
        lowest = MIN(lowest, place[i]);
        highest = MAX(highest, place[i]);
    }
    int128 *bin = bins.bin;
    /* Neighbours in a smooth field share a bin and would wait for one another, so the block's four
     * quarters take turns. */
    for (int start = 0; start < QUARTER; start++)
#pragma GCC unroll 4
        for (int i = start; i < BLOCK; i += QUARTER)
            bin[place[i]] += (int128)first[i] * second[i];
    bins.first = lowest;
    bins.end = highest + 1;
}

KERNEL void flush_bins(struct exact *sum)
{
    for (int i = bins.first; i < bins.end; i++) {
        int128 total = bins.bin[i];
        if (total != 0)
            exact_deposit(sum, total < 0 ? -total : total, i - 2 * 1075, total < 0, 5);
        bins.bin[i] = 0;
    }
    bins.first = bins.end = 0;
}
