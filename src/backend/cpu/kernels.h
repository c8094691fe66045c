/* The CPU's kernels. One source, the .inc files beside this one, is compiled once for each level
 * of vector instructions. */
#pragma once

#include "src/backend/backend.h"
#include "src/core/simd.h"

struct cpu_kernels {
    /* The arrays need only their elements' alignment. */
    void (*run)(const struct kernel_args *args);

    /* Adds cells to others that have the same planes. */
    void (*merge)(const struct cells *into, const struct cells *from, size_t count);

    /* The inexact baselines of `cudist bench`, for float32 and float64: the dot product of `a` and
     * `b`, or with a null `b` the sum of `a`. */
    double (*plain)(enum dtype type, const void *a, const void *b, size_t count);
};

extern const struct cpu_kernels cpu_portable, cpu_avx2, cpu_avx512;

/* Those of simd_level(). */
const struct cpu_kernels *cpu_kernels(void);
