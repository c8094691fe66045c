#define KERNELS cpu_avx2
#define VECTOR_BYTES 32
#define TARGET TARGET_AVX2
#include "src/backend/cpu/kernels.inc"
