#include "src/core/simd.h"

#include "src/core/parse.h"

#include <stdlib.h>

const char *const simd_names[SIMD_COUNT] = {"portable", "avx2", "avx512"};

static enum simd chosen;

static enum simd widest(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return SIMD_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return SIMD_AVX2;
#endif
    return SIMD_PORTABLE;
}

bool simd_choose(struct error *error)
{
    const char *name = getenv("CUDIST_SIMD");
    int level = widest();
    if (name && *name && !parse_choice(name, simd_names, SIMD_COUNT, &level, error))
        return FAIL_WITHIN(error, "CUDIST_SIMD");
    if (level > (int)widest())
        return FAIL(error, "CUDIST_SIMD: this CPU has no %s", name);
    chosen = level;
    return true;
}

enum simd simd_level(void)
{
    return chosen;
}
