#define KERNELS cpu_avx512
#define VECTOR_BYTES 64
#define TARGET TARGET_AVX512
#include "src/backend/cpu/kernels.inc"
