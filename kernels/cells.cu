/* Reductions along axes.
 *
 * A cell's steps are cut into segments. Where they lie side by side in memory, a warp takes a
 * segment; otherwise one thread does, and its neighbours take the neighbouring cells. Either way a
 * warp reads adjacent elements. Where a cell has several segments, a second kernel merges them. */
#include "kernels/warp_cells.cuh"

namespace
{

constexpr int THREADS = 256;

/* A thread takes at least so many steps before a cell is cut into more segments, by itself or as
 * one of a warp. The first also bounds the scratch memory. */
constexpr unsigned SEGMENT_STEPS = 128, STEPS_IN_WARP = 16;
static_assert(WARP * STEPS_IN_WARP >= SEGMENT_STEPS);

struct Segments {
    unsigned threads; /* on each: 1 or WARP */
    unsigned per_cell;
};

/* Calls `take` for every `stride`th of a cell's evenly spaced steps, from `step` on, with up to 64
 * bytes in flight. */
template <class T, class Take>
__device__ __forceinline__ void each_step(const void *data, const axis_set &steps,
                                          unsigned cell_offset, unsigned step, unsigned stride,
                                          Take take)
{
    constexpr int DEPTH = sizeof(T) == 4 ? 16 : 8;
    const size_t gap = size_t(stride) * steps.stride[0];
    const T *at = static_cast<const T *>(data) + cell_offset + step * steps.stride[0];
    unsigned left = step < steps.count ? (steps.count - step + stride - 1) / stride : 0;
    for (; left >= DEPTH; left -= DEPTH) {
        T values[DEPTH];
#pragma unroll
        for (int i = 0; i < DEPTH; i++, at += gap)
            values[i] = __ldg(at);
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            take(values[i]);
    }
#pragma unroll 4
    for (; left > 0; left--, at += gap)
        take(__ldg(at));
}

/* A walker takes every `stride`th step of a cell, from `step` on. This one sums plain float32 or
 * float64 whose steps are evenly spaced. */
template <class Real>
struct NativeSum {
    static constexpr unsigned KEEPS = KEEP_SUM;
    static constexpr int BLOCKS_PER_MULTIPROCESSOR = 4;

    static __device__ __forceinline__ cell walk(const task &, const axis_set &steps,
                                                const void *const *input, unsigned cell_offset,
                                                unsigned step, unsigned stride)
    {
        const void *a = input[0];
        cell total = {};
        running &sum = total.sum;
        each_step<Real>(a, steps, cell_offset, step, stride, [&sum](double value) {
            running_add(SUM_LEVELS, &sum, 1, two_sum(&sum.level[0], value));
        });
        if (!is_finite(sum.lost)) {
            sum = {};
#pragma unroll 1
            for (; step < steps.count; step += stride)
                running_add(SUM_LEVELS, &sum, 0,
                            static_cast<const Real *>(a)[cell_offset + step * steps.stride[0]]);
        }
        return total;
    }
};

/* Integers of up to 16 bits whose steps are evenly spaced. In one launch their sum stays below 2^46
 * and that of their squares below 2^62, so both are taken in integers. */
struct SmallIntegers {
    static constexpr unsigned KEEPS = KEEP_SUM | KEEP_PRODUCTS;
    static constexpr int BLOCKS_PER_MULTIPROCESSOR = 4;

    static __device__ __forceinline__ cell walk(const task &work, const axis_set &steps,
                                                const void *const *input, unsigned cell_offset,
                                                unsigned step, unsigned stride)
    {
        const void *a = input[0];
        const encoding *stored = &work.input[0];
        const int32_t lowest = int32_t(dtype_lowest(stored->type));
        cell total = {};
        int64_t sum = 0, squares = 0;
        auto take = [&](uint32_t bits) {
            const bool missing = encoding_marks(stored, bits);
            /* Flipping the sign bit gives the distance from the lowest value. */
            const int32_t value = missing ? 0 : int32_t(bits ^ -lowest) + lowest;
            total.missing += missing;
            sum += value;
            squares += int64_t(value) * value;
        };
        if (dtype_size(stored->type) == 1)
            each_step<uint8_t>(a, steps, cell_offset, step, stride, take);
        else
            each_step<uint16_t>(a, steps, cell_offset, step, stride, take);
        total.sum.level[0] = double(sum);
        total.products.level[0] = double(squares);
        total.products.level[1] = double(squares - int64_t(total.products.level[0]));
        return total;
    }
};

template <unsigned MOST>
struct General {
    static constexpr unsigned KEEPS = MOST;
    static constexpr int BLOCKS_PER_MULTIPROCESSOR = MOST == KEEP_ANY || MOST == KEEP_PAIR ? 2
                                                     : MOST & KEEP_PRODUCTS                ? 3
                                                                                           : 4;
    static constexpr unsigned DEPTH = MOST == KEEP_ANY ? 1 : 4; /* steps that are loaded at once */

    static __device__ __forceinline__ cell walk(const task &work, const axis_set &steps,
                                                const void *const *input, unsigned cell_offset,
                                                unsigned step, unsigned stride)
    {
        cell total = {};
        for (; step < steps.count; step += DEPTH * stride) {
            step_elements loaded[DEPTH] = {};
#pragma unroll
            for (unsigned i = 0; i < DEPTH; i++)
                if (step + i * stride < steps.count)
                    loaded[i] = step_load(KEEPS, &work, input,
                                          cell_offset + axis_offset(&steps, step + i * stride));
#pragma unroll
            for (unsigned i = 0; i < DEPTH; i++)
                if (step + i * stride < steps.count)
                    cell_take(KEEPS, &total, &work, loaded[i]);
        }
        return total;
    }
};

struct Inputs {
    const void *data[MAX_TASK_INPUTS];
};

/* With one segment per cell, adds to `out`. Otherwise it fills `out` as [segment][cell]. */
template <class Walker>
__global__ void __launch_bounds__(THREADS, Walker::BLOCKS_PER_MULTIPROCESSOR)
    segment_kernel(const __grid_constant__ task work, const __grid_constant__ axes shape,
                   Segments segments, const __grid_constant__ Inputs inputs,
                   const __grid_constant__ cells out)
{
    size_t number = grid_thread() / segments.threads;
    if (number >= size_t(shape.cells.count) * segments.per_cell)
        return;
    unsigned member = threadIdx.x % segments.threads;
    unsigned index = unsigned(number) % shape.cells.count;
    unsigned segment = unsigned(number) / shape.cells.count;
    cell total =
        Walker::walk(work, shape.steps, inputs.data, axis_offset(&shape.cells, index),
                     segment * segments.threads + member, segments.per_cell * segments.threads);
    if (segments.threads == WARP)
        merge_warp<Walker::KEEPS>(&total);
    if (member == 0 && segments.per_cell == 1)
        cells_add_cell(Walker::KEEPS, &out, number, &total);
    else if (member == 0)
        cell_store(Walker::KEEPS, &total, &out, number);
}

/* A warp per cell. */
template <unsigned KEEPS>
__global__ void __launch_bounds__(THREADS)
    merge_kernel(unsigned count, unsigned segments, const __grid_constant__ cells parts,
                 const __grid_constant__ cells out)
{
    size_t index = grid_thread() / WARP;
    if (index >= count)
        return;
    cell total = {};
#pragma unroll 4
    for (unsigned segment = threadIdx.x % WARP; segment < segments; segment += WARP) {
        cell part = cell_load(KEEPS, &parts, size_t(segment) * count + index);
        cell_merge(KEEPS, &total, &part);
    }
    merge_warp<KEEPS>(&total);
    if (leads_warp())
        cells_add_cell(KEEPS, &out, index, &total);
}

/* Eight times the 1024 threads that a multiprocessor holds, so that the last wave is a small part.
 */
size_t threads_wanted(const launch *on)
{
    return size_t(8) * 1024 * on->multiprocessors;
}

Segments cut(const launch *on, const axes *shape)
{
    Segments segments;
    segments.threads = shape->steps.stride[0] == 1 && shape->steps.count >= 2 * WARP ? WARP : 1;
    const unsigned least = segments.threads == WARP ? WARP * STEPS_IN_WARP : SEGMENT_STEPS;
    segments.per_cell =
        blocks_for(threads_wanted(on), size_t(shape->cells.count) * segments.threads,
                   max(1u, shape->steps.count / least));
    return segments;
}

template <class Walker>
cudaError_t start(const launch *on, const kernel_args *args)
{
    Segments segments = cut(on, args->axes);
    size_t count = args->axes->cells.count, parts = count * segments.per_cell;
    cells out = cells_from(&args->cells, args->first_cell);
    cells first_out =
        segments.per_cell > 1 ? cells_in(args->scratch, cells_planes(&out), parts) : out;
    Inputs inputs;
    memcpy(inputs.data, args->input, sizeof inputs.data);
    segment_kernel<Walker>
        <<<blocks_for(parts * segments.threads, THREADS), THREADS, 0, on->stream>>>(
            *args->task, *args->axes, segments, inputs, first_out);
    if (segments.per_cell > 1)
        merge_kernel<Walker::KEEPS><<<blocks_for(count * WARP, THREADS), THREADS, 0, on->stream>>>(
            count, segments.per_cell, first_out, out);
    return cudaGetLastError();
}

} // namespace

/* Cells are cut only while they are fewer than the threads wanted, so rounding up the segments per
 * cell less than doubles that number. */
size_t launch_cells_scratch(const launch *on, plane_set planes, size_t elements)
{
    return min(elements / SEGMENT_STEPS, 2 * threads_wanted(on)) * __builtin_popcount(planes) *
           sizeof(uint64_t);
}

cudaError_t launch_cells(const launch *on, const kernel_args *args)
{
    const encoding *stored = &args->task->input[0];
    unsigned keeps = args->task->keeps;
    if (keeps == KEEP_SUM && !encoding_has_missing(stored) && args->axes->steps.groups == 1) {
        if (stored->type == DTYPE_FLOAT64)
            return start<NativeSum<double>>(on, args);
        if (stored->type == DTYPE_FLOAT32)
            return start<NativeSum<float>>(on, args);
    }
    if (args->task->inputs == 1 && !(keeps & ~SmallIntegers::KEEPS) &&
        args->axes->steps.groups == 1 && !dtype_is_float(stored->type) &&
        dtype_size(stored->type) <= 2)
        return start<SmallIntegers>(on, args);
    if (keeps == KEEP_SUM)
        return start<General<KEEP_SUM>>(on, args);
    if (!(keeps & ~KEEP_EXTREMES))
        return start<General<KEEP_EXTREMES>>(on, args);
    if (!(keeps & ~KEEP_ALL))
        return start<General<KEEP_ALL>>(on, args);
    if (keeps == KEEP_WEIGHTED_MEAN)
        return start<General<KEEP_WEIGHTED_MEAN>>(on, args);
    if (keeps == (KEEP_WEIGHTED_MEAN | KEEP_HALVES))
        return start<General<KEEP_WEIGHTED_MEAN | KEEP_HALVES>>(on, args);
    if (keeps == KEEP_PAIR)
        return start<General<KEEP_PAIR>>(on, args);
    return start<General<KEEP_ANY>>(on, args);
}
