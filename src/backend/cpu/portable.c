#define KERNELS cpu_portable
#define VECTOR_BYTES 16
#define TARGET
#include "src/backend/cpu/kernels.inc"
