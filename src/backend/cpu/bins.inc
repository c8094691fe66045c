/* The exact sum of doubles whose exponents lie too far apart for levels. A bin takes the values of
 * one sign and 16 exponents, as a lower part of 32 bits and an upper part of 36, so that adding a
 * value is one addition of a vector of two. */

enum {
    BIN_COUNT = 256,
    BIN_COPIES = 4,         /* so that equal exponents do not wait for one another */
    BIN_CAPACITY = 1 << 24, /* elements between flushes, each of up to two terms */
};

typedef int64_t bin __attribute__((vector_size(16)));

struct bins {
    bool used;
    bin copy[BIN_COUNT][BIN_COPIES];
};

/* The values are finite. */
KERNEL void add_to_bins(const double *restrict values, struct bins *bins)
{
    _Alignas(VECTOR_BYTES) int64_t parts[2 * BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        uint64_t bits = bits_of_double(values[i]) & ~SIGN_BIT;
        uint64_t biased = (bits >> 52) + (bits >> 52 == 0);
        /* Taking that less 1 off the exponent field leaves the hidden bit, or none. */
        uint64_t significand = bits - ((biased - 1) << 52), shift = biased % 16;
        parts[2 * i] = (int64_t)(significand << shift & UINT32_MAX);
        parts[2 * i + 1] = (int64_t)(significand >> (32 - shift));
    }
    for (size_t i = 0; i < BLOCK; i += BIN_COPIES) {
#pragma GCC unroll 4
        for (size_t c = 0; c < BIN_COPIES; c++) {
            bin added;
            memcpy(&added, parts + 2 * (i + c), sizeof added);
            bins->copy[bits_of_double(values[i + c]) >> 56][c] += added;
        }
    }
    bins->used = true;
}

KERNEL void flush_bins(struct bins *bins, struct exact *sum)
{
    if (!bins->used)
        return;
    for (int b = 0; b < BIN_COUNT; b++) {
        bin total = {0, 0};
        for (int c = 0; c < BIN_COPIES; c++)
            total += bins->copy[b][c];
        for (int part = 0; part < 2; part++)
            exact_add(sum, term_of_integer(b < BIN_COUNT / 2 ? total[part] : -total[part],
                                           b % (BIN_COUNT / 2) * 16 - 1075 + 32 * part));
    }
    memset(bins, 0, sizeof *bins);
}
