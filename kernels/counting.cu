/* Counting into tables. Neighbouring threads take elements that lie side by side. */
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8;

/* A single cell with no more words than this is counted in each block's shared memory first. */
constexpr unsigned SHARED_WORDS = 4096;

__device__ __forceinline__ unsigned words_of_cell(const counting &tables)
{
    return FIRST_TABLE + tables.tables * tables.table_words;
}

/* All lanes of a warp stay in the loop together, so that those with one counter add to it once. */
template <bool IN_SHARED>
__global__ void __launch_bounds__(THREADS)
    counting_kernel(const __grid_constant__ counting tables,
                    const __grid_constant__ encoding stored, const __grid_constant__ axes shape,
                    const void *data)
{
    __shared__ unsigned own[IN_SHARED ? SHARED_WORDS : 1];
    for (unsigned i = threadIdx.x; IN_SHARED && i < words_of_cell(tables); i += THREADS)
        own[i] = 0;
    __syncthreads();

    const unsigned cells = shape.cells.count, steps = shape.steps.count, count = cells * steps;
    const bool across_cells = cells > 1 && shape.cells.stride[0] == 1;
    for (size_t first = size_t(blockIdx.x) * THREADS; first < count; first += grid_threads()) {
        const bool has_element = first + threadIdx.x < count;
        const unsigned i = has_element ? unsigned(first + threadIdx.x) : 0;
        const unsigned cell = cells == 1 ? 0 : across_cells ? i % cells : i / steps;
        const unsigned step = across_cells ? i / cells : i - cell * steps;
        const uint64_t bits = element_load(
            stored.type, data, axis_offset(&shape.cells, cell) + axis_offset(&shape.steps, step));
        if (tables.mode == COLLECT_KEYS) {
            if (has_element)
                counting_take(COLLECT_KEYS, stored.type, &tables, &stored, bits, cell);
            continue;
        }
        const unsigned counter =
            has_element ? counter_of(tables.mode, stored.type, &tables, &stored, bits, cell)
                        : NO_COUNTER;
        const unsigned alike =
            __match_any_sync(WHOLE_WARP, (unsigned long long)cell << 32 | counter);
        if (counter == NO_COUNTER || unsigned(__ffs(alike) - 1) != threadIdx.x % WARP)
            continue;
        if (IN_SHARED)
            atomicAdd(&own[counter], unsigned(__popc(alike)));
        else
            counter_add(tables.word, tables.words, counter * tables.stride + cell, __popc(alike));
    }

    __syncthreads();
    for (unsigned i = threadIdx.x; IN_SHARED && i < words_of_cell(tables); i += THREADS)
        if (own[i] > 0)
            counter_add(tables.word, tables.words, i * tables.stride, own[i]);
}

} // namespace

cudaError_t launch_count(const launch *on, const kernel_args *args)
{
    const counting tables = counting_from(&args->counting, args->first_cell);
    const axes &shape = *args->axes;
    const bool in_shared = shape.cells.count == 1 && tables.mode != COLLECT_KEYS &&
                           tables.tables * tables.table_words < SHARED_WORDS;
    const unsigned blocks = blocks_for(size_t(shape.cells.count) * shape.steps.count, 16 * THREADS,
                                       size_t(BLOCKS_PER_MULTIPROCESSOR) * on->multiprocessors);
    const auto kernel = in_shared ? counting_kernel<true> : counting_kernel<false>;
    kernel<<<blocks, THREADS, 0, on->stream>>>(tables, args->task->input[0], shape, args->input[0]);
    return cudaGetLastError();
}
