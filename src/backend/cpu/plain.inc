/* The inexact baselines: as fast as ordinary vector code gets. */

enum { PLAIN_CHAINS = 8 };

#define DEFINE_PLAIN(name, Real, Vector)                                                           \
    KERNEL double name(const Real *a, const Real *b, size_t count)                                 \
    {                                                                                              \
        const size_t lanes = sizeof(Vector) / sizeof(Real), stride = PLAIN_CHAINS * lanes;         \
        Vector chain[PLAIN_CHAINS] = {{0}};                                                        \
        double total = 0;                                                                          \
        size_t i = 0;                                                                              \
        for (; i + stride <= count; i += stride) {                                                 \
            const Vector *x = (const Vector *)(a + i);                                             \
            for (size_t c = 0; c < PLAIN_CHAINS && b; c++)                                         \
                chain[c] += x[c] * ((const Vector *)(b + i))[c];                                   \
            for (size_t c = 0; c < PLAIN_CHAINS && !b; c++)                                        \
                chain[c] += x[c];                                                                  \
        }                                                                                          \
        for (; i < count; i++)                                                                     \
            total += b ? a[i] * b[i] : a[i];                                                       \
        for (size_t c = 0; c < PLAIN_CHAINS; c++)                                                  \
            for (size_t lane = 0; lane < lanes; lane++)                                            \
                total += chain[c][lane];                                                           \
        return total;                                                                              \
    }

DEFINE_PLAIN(plain_doubles, double, doubles)
DEFINE_PLAIN(plain_floats, float, floats)

KERNEL double plain(enum dtype type, const void *a, const void *b, size_t count)
{
    return type == DTYPE_FLOAT64 ? plain_doubles(a, b, count) : plain_floats(a, b, count);
}
