/* The CPU back end. A thread computes on the piece that it has just read, while it is in cache. */
#include "src/backend/cpu/kernels.h"

#include "src/core/memory.h"

const struct cpu_kernels *cpu_kernels(void)
{
    static const struct cpu_kernels *const levels[SIMD_COUNT] = {&cpu_portable, &cpu_avx2,
                                                                 &cpu_avx512};
    return levels[simd_level()];
}

static bool open_memory(const struct backend *backend, struct buffer *buffer, size_t bytes,
                        struct error *error)
{
    (void)backend;
    return buffer_open(buffer, bytes, error);
}

static void close_memory(const struct backend *backend, struct buffer *buffer)
{
    (void)backend;
    buffer_close(buffer);
}

static bool launch(const struct backend *backend, const struct kernel_args *args,
                   struct error *error)
{
    (void)backend, (void)error;
    cpu_kernels()->run(args);
    return true;
}

static bool zero(const struct backend *backend, void *data, size_t bytes, struct error *error)
{
    (void)backend, (void)error;
    memset(data, 0, bytes);
    return true;
}

static bool copy(const struct backend *backend, enum queue queue, void *to, const void *from,
                 size_t bytes, struct error *error)
{
    (void)backend, (void)queue, (void)error;
    memcpy(to, from, bytes);
    return true;
}

static const char *baseline_name(const struct backend *backend, enum baseline baseline)
{
    (void)backend;
    static const char *const names[BASELINE_COUNT] = {"vector sum", "vector dot", "memcpy"};
    return names[baseline];
}

static bool launch_baseline(const struct backend *backend, enum dtype type, const void *a,
                            const void *b, size_t count, void *result, struct error *error)
{
    (void)backend, (void)error;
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
    .open_memory = open_memory,
    .close_memory = close_memory,
    .launch = launch,
    .zero = zero,
    .copy = copy,
    .bench_bytes = GIB,
    .baseline_name = baseline_name,
    .launch_baseline = launch_baseline,
};
