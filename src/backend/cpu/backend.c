/* The CPU back end. A thread computes on the tile that it has just read, while it is in cache. */
#include "src/backend/cpu/kernels.h"

const struct cpu_kernels *cpu_kernels(void)
{
    static const struct cpu_kernels *const levels[SIMD_COUNT] = {&cpu_portable, &cpu_avx2,
                                                                 &cpu_avx512};
    return levels[simd_level()];
}

static bool open_workspace(int device, const struct task *task,
                           const struct buffer buffers[TILE_BUFFERS], size_t elements,
                           struct workspace **workspace, struct error *error)
{
    (void)device, (void)task, (void)buffers, (void)elements, (void)error;
    *workspace = NULL;
    return true;
}

static bool run(struct workspace *workspace, const struct task *task, const struct tile *tile,
                struct totals *totals, struct phases *phases, struct error *error)
{
    (void)workspace, (void)error;
    phase_begin(PHASE_KERNEL);
    *totals = (struct totals){0};
    cpu_kernels()->run(task, tile, totals);
    phase_end(phases, PHASE_KERNEL);
    return true;
}

static void close_workspace(struct workspace *workspace)
{
    (void)workspace;
}

const struct backend backend_cpu = {
    .name = "cpu",
    .tile_bytes = MIB,
    .open = open_workspace,
    .run = run,
    .close = close_workspace,
};
