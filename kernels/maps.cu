/* Sparse maps. Where they scatter, a thread takes some neighbouring elements and adds to their
 * cells atomically. Where they gather, each cell has a thread or a warp of its own. */
#include "kernels/warp_cells.cuh"

namespace
{

constexpr int THREADS = 256;

/* So many neighbours often have one cell, and lie in a cache line or two. */
constexpr unsigned THREAD_ELEMENTS = 16;

/* A cell with more links than this gets a warp. */
constexpr uint64_t THREAD_LINKS = 256;

struct Inputs {
    const void *data[INPUT_KEYS + 1];
};

/* running_merge for a sum that other threads add to. An atomic addition gives back what the level
 * held, from which follows what it has rounded off. A sum that lacks a level never reaches it. */
__device__ __forceinline__ void merge_atomically(int levels, void *const *plane, size_t index,
                                                 const running &from)
{
    double lost = from.lost;
#pragma unroll
    for (int first = 0; first < levels; first++) {
        double value = from.level[first];
#pragma unroll
        for (int k = first; k < levels; k++) {
            if (value == 0)
                break;
            double before = atomicAdd(static_cast<double *>(plane[k]) + index, value);
            value = k == 0 ? two_sum_of_any(&before, value) : two_sum(&before, value);
        }
        lost += fabs(value);
    }
    if (lost != 0)
        atomicAdd(static_cast<double *>(plane[levels]) + index, lost);
}

__device__ __forceinline__ void count_atomically(void *plane, size_t index, uint64_t amount)
{
    if (plane)
        shared_add(static_cast<int64_t *>(plane) + index, int64_t(amount));
}

__device__ __forceinline__ void raise_atomically(void *plane, size_t index, uint64_t key)
{
    if (plane && key != 0)
        shared_raise(static_cast<uint64_t *>(plane) + index, key);
}

template <unsigned KEEPS>
__device__ __forceinline__ void add_atomically(const cells &out, size_t index, const cell &from,
                                               uint64_t steps)
{
    if (KEEPS & KEEP_SUM)
        merge_atomically(SUM_LEVELS, out.plane + PLANE_SUM, index, from.sum);
    if (KEEPS & KEEP_PRODUCTS)
        merge_atomically(PRODUCT_LEVELS, out.plane + PLANE_PRODUCTS, index, from.products);
    if (KEEPS & (KEEP_WEIGHTED_SQUARES | KEEP_MOMENTS))
        merge_atomically(PRODUCT_LEVELS, out.plane + PLANE_SQUARES, index, from.squares);
    if (KEEPS & KEEP_MOMENTS) {
        merge_atomically(SUM_LEVELS, out.plane + PLANE_SECOND_SUM, index, from.second_sum);
        merge_atomically(PRODUCT_LEVELS, out.plane + PLANE_SECOND_SQUARES, index,
                         from.second_squares);
    }
    if (KEEPS & KEEP_EXTREMES) {
        raise_atomically(out.plane[PLANE_LOWEST], index, from.lowest);
        raise_atomically(out.plane[PLANE_HIGHEST], index, from.highest);
    }
    if (KEEPS & KEEP_NANS)
        count_atomically(out.plane[PLANE_NANS], index, from.nans);
    count_atomically(out.plane[PLANE_MISSING], index, from.missing);
    count_atomically(out.plane[PLANE_STEPS], index, steps);
}

/* The lanes that end in the first lane's cell add to it together. So a label that nearly all
 * elements have gets one addition from each warp. */
template <unsigned KEEPS>
__global__ void __launch_bounds__(THREADS)
    scatter_kernel(const __grid_constant__ task work, const __grid_constant__ map_args map,
                   const __grid_constant__ Inputs inputs, const __grid_constant__ cells out)
{
    const unsigned first = unsigned(min(grid_thread() * THREAD_ELEMENTS, size_t(map.count))),
                   end = min(first + THREAD_ELEMENTS, map.count);
    cell held = {};
    uint64_t current = NO_CELL, steps = 0;
    for (map_walk walk = map_walk_from(&map, first); walk.number < end;) {
        uint32_t offset;
        const uint64_t next = map_walk_next(&map, inputs.data[INPUT_KEYS], &walk, &offset);
        if (next == NO_CELL)
            continue;
        if (next != current && current != NO_CELL) {
            add_atomically<KEEPS>(out, current, held, steps);
            held = {}, steps = 0;
        }
        current = next;
        cell_take(KEEPS, &held, &work, step_load(KEEPS, &work, inputs.data, offset));
        steps++;
    }

    const uint64_t leaders = __shfl_sync(WHOLE_WARP, current, 0);
    const bool joins = current == leaders && current != NO_CELL;
    if (__popc(__ballot_sync(WHOLE_WARP, joins)) > WARP / 4) {
        cell shared = joins ? held : cell{};
        const uint64_t all_steps = warp_sum(joins ? steps : 0);
        merge_warp<KEEPS>(&shared);
        if (leads_warp())
            held = shared, steps = all_steps;
        else if (joins)
            current = NO_CELL;
    }
    if (current != NO_CELL)
        add_atomically<KEEPS>(out, current, held, steps);
}

__global__ void __launch_bounds__(THREADS)
    scatter_counting_kernel(const __grid_constant__ counting tables,
                            const __grid_constant__ encoding stored,
                            const __grid_constant__ map_args map,
                            const __grid_constant__ Inputs inputs)
{
    const unsigned first = unsigned(min(grid_thread() * THREAD_ELEMENTS, size_t(map.count))),
                   end = min(first + THREAD_ELEMENTS, map.count);
    for (map_walk walk = map_walk_from(&map, first); walk.number < end;) {
        uint32_t offset;
        const uint64_t target = map_walk_next(&map, inputs.data[INPUT_KEYS], &walk, &offset);
        if (target != NO_CELL)
            counting_take(tables.mode, stored.type, &tables, &stored,
                          element_load(stored.type, inputs.data[0], offset), target);
    }
}

/* `threads` is 1 or WARP. The weights of missing values go to a cell's second sum. */
template <unsigned KEEPS>
__global__ void __launch_bounds__(THREADS)
    gather_kernel(const __grid_constant__ task work, const __grid_constant__ map_args map,
                  unsigned threads, const __grid_constant__ Inputs inputs,
                  const __grid_constant__ cells out)
{
    const encoding *stored = &work.input[0];
    const unsigned member = threadIdx.x % threads;
    for (uint64_t number = grid_thread() / threads; number < map_linked_cells(&map);
         number += grid_threads() / threads) {
        const linked_cell linked = map_linked_cell(&map, number);
        /* A warp shares out the longer list. */
        const bool shares_inner = linked.inners > linked.outers;
        cell present = {}, absent = {};
        for (uint32_t outer = shares_inner ? 0 : member; outer < linked.outers;
             outer += shares_inner ? 1 : threads) {
            for (uint32_t inner = shares_inner ? member : 0; inner < linked.inners;
                 inner += shares_inner ? threads : 1) {
                uint32_t offset;
                const map_link a = linked.outer[outer], b = linked.inner[inner];
                const double weight = a.weight * b.weight;
                if (!link_source(map.source, linked.offset, a, b, &offset))
                    continue;
                const step_elements step = {
                    element_load(stored->type, inputs.data[0], offset), bits_of_double(weight),
                    task_lower_half(&work, inputs.data, LOWER_VALUES, offset), 0};
                if (element_is_missing(stored, step.x))
                    running_add(SUM_LEVELS, &absent.sum, 0, weight);
                else
                    cell_take(KEEPS, &present, &work, step);
            }
        }
        if (threads == WARP) {
            merge_warp<KEEPS>(&present);
            merge_warp<KEEP_SUM>(&absent);
        }
        if (member != 0)
            continue;
        cells_add_cell(KEEPS, &out, linked.cell, &present);
        running before = running_load(SUM_LEVELS, out.plane + PLANE_SECOND_SUM, linked.cell);
        running_merge(SUM_LEVELS, &before, &absent.sum);
        running_store(SUM_LEVELS, &before, out.plane + PLANE_SECOND_SUM, linked.cell);
    }
}

} // namespace

cudaError_t launch_map(const launch *on, const kernel_args *args)
{
    const map_args &map = *args->map;
    const unsigned keeps = args->task->keeps,
                   blocks = blocks_for(map.count, THREADS * THREAD_ELEMENTS);
    const cells out = cells_from(&args->cells, args->first_cell);
    Inputs inputs;
    memcpy(inputs.data, args->input, sizeof inputs.data);
    if (map.kind == MAP_LINKS) {
        const unsigned threads = map.most_links > THREAD_LINKS ? WARP : 1;
        const auto kernel = keeps & KEEP_HALVES ? gather_kernel<KEEP_WEIGHTED_MEAN | KEEP_HALVES>
                                                : gather_kernel<KEEP_WEIGHTED_MEAN>;
        kernel<<<blocks_for(map_linked_cells(&map) * threads, THREADS), THREADS, 0, on->stream>>>(
            *args->task, map, threads, inputs, out);
    } else if (keeps & KEEP_COUNTERS) {
        scatter_counting_kernel<<<blocks, THREADS, 0, on->stream>>>(
            counting_from(&args->counting, args->first_cell), args->task->input[0], map, inputs);
    } else {
        const auto kernel = !(keeps & ~KEEP_SUM)          ? scatter_kernel<KEEP_SUM>
                            : keeps == KEEP_WEIGHTED_MEAN ? scatter_kernel<KEEP_WEIGHTED_MEAN>
                            : !(keeps & ~KEEP_ALL)        ? scatter_kernel<KEEP_ALL>
                                                          : scatter_kernel<KEEP_ANY | KEEP_MOMENTS>;
        kernel<<<blocks, THREADS, 0, on->stream>>>(*args->task, map, inputs, out);
    }
    return cudaGetLastError();
}
