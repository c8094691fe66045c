/* The CPU back end. A thread computes on the piece that it has just read, while it is in cache. */
#include "src/backend/cpu/kernels.h"

const struct cpu_kernels *cpu_kernels(void)
{
    static const struct cpu_kernels *const levels[SIMD_COUNT] = {&cpu_portable, &cpu_avx2,
                                                                 &cpu_avx512};
    return levels[simd_level()];
}

static bool launch(const struct kernel_args *args, struct error *error)
{
    (void)error;
    cpu_kernels()->run(args);
    return true;
}

static bool zero(void *data, size_t bytes, struct error *error)
{
    (void)error;
    memset(data, 0, bytes);
    return true;
}

static bool copy(enum queue queue, void *to, const void *from, size_t bytes, struct error *error)
{
    (void)queue, (void)error;
    memcpy(to, from, bytes);
    return true;
}

static const char *baseline_name(enum baseline baseline)
{
    static const char *const names[BASELINE_COUNT] = {"vector sum", "vector dot", "memcpy"};
    return names[baseline];
}

static bool launch_baseline(enum dtype type, const void *a, const void *b, size_t count,
                            void *result, struct error *error)
{
    (void)error;
    element_store(type, element_of_real(type, cpu_kernels()->plain(type, a, b, count)), result, 0);
    return true;
}

/* The buffer and a tile's accumulators are to stay in a core's own cache. */
const struct backend backend_cpu = {
    .name = "cpu",
    .buffer_bytes = 256 * KIB,
    .cells_buffer_bytes = 512 * KIB,
    .tile_bytes = 4 * MIB,
    .tile_cells = 16384,
    .tile_steps = 8,
    .open_memory = buffer_open,
    .close_memory = buffer_close,
    .launch = launch,
    .zero = zero,
    .copy = copy,
    .bench_bytes = GIB,
    .baseline_name = baseline_name,
    .launch_baseline = launch_baseline,
};
