/* Reductions along axes.
 *
 * A team takes one segment of one cell's steps. Where a cell's steps lie side by side in memory
 * the team is a warp; otherwise it is one thread, and its neighbours take the neighbouring cells.
 * Either way a warp reads adjacent elements. A second kernel merges the segments. */
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 4;

/* A thread takes at least this many steps before a cell is cut into more segments. */
constexpr unsigned SEGMENT_STEPS = 128;

struct Teams {
    unsigned size;     /* 1 or WARP threads */
    unsigned segments; /* teams per cell */
};

__device__ __forceinline__ void merge_warp(reduction reduce, partial *mine)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        partial other;
        other.key = __shfl_down_sync(WHOLE_WARP, mine->key, distance);
        other.low = __shfl_down_sync(WHOLE_WARP, mine->low, distance);
        other.count = __shfl_down_sync(WHOLE_WARP, mine->count, distance);
        partial_merge(reduce, mine, &other);
    }
}

/* Sums plain float32 or float64 whose steps are evenly spaced, with 64 bytes in flight. */
template <class Real>
struct NativeSum {
    static __device__ __forceinline__ partial walk(const task &, const axis_set &steps,
                                                   const void *data, unsigned cell_offset,
                                                   unsigned step, unsigned stride)
    {
        constexpr int DEPTH = 64 / sizeof(Real);
        const size_t gap = size_t(stride) * steps.stride[0];
        const Real *at = static_cast<const Real *>(data) + cell_offset + step * steps.stride[0];
        unsigned left = step < steps.count ? (steps.count - step + stride - 1) / stride : 0;
        partial sum = {{0}, 0, left};
        bool exact = true;
        for (; left >= DEPTH; left -= DEPTH) {
            Real values[DEPTH];
#pragma unroll
            for (int i = 0; i < DEPTH; i++, at += gap)
                values[i] = __ldg(at);
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                exact &= pair_add(&sum.high, &sum.low, values[i]);
        }
#pragma unroll 4
        for (; left > 0; left--, at += gap)
            exact &= pair_add(&sum.high, &sum.low, __ldg(at));
        if (!exact)
            sum.low = NAN;
        return sum;
    }
};

struct General {
    static __device__ __forceinline__ partial walk(const task &work, const axis_set &steps,
                                                   const void *data, unsigned cell_offset,
                                                   unsigned step, unsigned stride)
    {
        const encoding *stored = &work.input[0];
        partial total = {};
        for (; step < steps.count; step += stride) {
            uint64_t bits =
                element_load(stored->type, data, cell_offset + axis_offset(&steps, step));
            if (element_is_missing(stored, bits))
                continue;
            partial one = {{0}, 0, 1};
            if (work.reduce != REDUCE_SUM) {
                one.key = partial_key(work.reduce, stored->type, bits);
            } else if (dtype_is_64_bit_integer(stored->type)) {
                one.high = wide_upper_half(stored->type, bits);
                one.low = wide_lower_half(bits);
            } else {
                one.high = element_real(stored->type, bits);
            }
            partial_merge(work.reduce, &total, &one);
        }
        return total;
    }
};

/* Writes partials as [segment][cell]. */
template <class Walker>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    segment_kernel(const __grid_constant__ task work, const __grid_constant__ axes shape,
                   Teams teams, const void *data, partial *out)
{
    size_t team = grid_thread() / teams.size;
    if (team >= size_t(shape.cells.count) * teams.segments)
        return;
    unsigned member = threadIdx.x % teams.size;
    unsigned cell = unsigned(team) % shape.cells.count,
             segment = unsigned(team) / shape.cells.count;
    partial total = Walker::walk(work, shape.steps, data, axis_offset(&shape.cells, cell),
                                 segment * teams.size + member, teams.segments * teams.size);
    if (teams.size == WARP)
        merge_warp(work.reduce, &total);
    if (member == 0)
        out[team] = total;
}

/* A warp per cell. */
__global__ void __launch_bounds__(THREADS)
    merge_kernel(reduction reduce, unsigned cells, unsigned segments, const partial *parts,
                 partial *out)
{
    size_t cell = grid_thread() / WARP;
    if (cell >= cells)
        return;
    partial total = {};
    for (unsigned segment = threadIdx.x % WARP; segment < segments; segment += WARP)
        partial_merge(reduce, &total, &parts[size_t(segment) * cells + cell]);
    merge_warp(reduce, &total);
    if (leads_warp())
        out[cell] = total;
}

/* Several times the threads that the card holds, so that the last wave is a small part. */
Teams form_teams(const launch *on, const axes *shape)
{
    Teams teams;
    teams.size = shape->steps.stride[0] == 1 && shape->steps.count >= 2 * WARP ? WARP : 1;
    size_t wanted = size_t(8) * THREADS * BLOCKS_PER_MULTIPROCESSOR * on->multiprocessors;
    teams.segments = blocks_for(wanted, size_t(shape->cells.count) * teams.size,
                                max(1u, shape->steps.count / (teams.size * SEGMENT_STEPS)));
    return teams;
}

} // namespace

size_t launch_axes_scratch(size_t elements)
{
    return elements / SEGMENT_STEPS + 1;
}

cudaError_t launch_axes(const launch *on, const task *work, const axes *shape, const void *data,
                        partial *scratch, partial *partials)
{
    const encoding *stored = &work->input[0];
    auto kernel = segment_kernel<General>;
    if (work->reduce == REDUCE_SUM && !encoding_has_missing(stored) && shape->steps.groups == 1) {
        if (stored->type == DTYPE_FLOAT64)
            kernel = segment_kernel<NativeSum<double>>;
        else if (stored->type == DTYPE_FLOAT32)
            kernel = segment_kernel<NativeSum<float>>;
    }
    Teams teams = form_teams(on, shape);
    size_t cells = shape->cells.count;
    kernel<<<blocks_for(cells * teams.segments * teams.size, THREADS), THREADS, 0, on->stream>>>(
        *work, *shape, teams, data, teams.segments > 1 ? scratch : partials);
    if (teams.segments > 1)
        merge_kernel<<<blocks_for(cells * WARP, THREADS), THREADS, 0, on->stream>>>(
            work->reduce, cells, teams.segments, scratch, partials);
    return cudaGetLastError();
}
