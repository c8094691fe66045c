/* The CPU's vector instructions, chosen at run time. */
#pragma once

#include "src/core/error.h"

enum simd { SIMD_PORTABLE, SIMD_AVX2, SIMD_AVX512, SIMD_COUNT };

extern const char *const simd_names[SIMD_COUNT];

/* Takes the widest level that the CPU has, or the one that CUDIST_SIMD names. Call it before
 * starting threads. */
bool simd_choose(struct error *error);

enum simd simd_level(void);

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,fma")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma")))
#else
#define TARGET_AVX2
#define TARGET_AVX512
#endif
