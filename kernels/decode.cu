/* Decoding gzip chunks, with a block of threads for each, and placing their elements in a tile. */
#include "kernels/decode/decode.h"
#include "kernels/device.cuh"

namespace
{

/* A chunk's work is a long chain of steps that wait for each other, so a multiprocessor is kept
 * busy only by several chunks at once. More would not fit in its shared memory. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int CHUNKS_PER_MULTIPROCESSOR = 4; /* Turing has threads for no more */
#else
constexpr int CHUNKS_PER_MULTIPROCESSOR = 5;
#endif

__global__ void __launch_bounds__(BLOCK_THREADS, CHUNKS_PER_MULTIPROCESSOR)
    decode_kernel(chunk_list *lists, unsigned most)
{
    __shared__ inflate_memory memory;
    chunk_list *list = &lists[blockIdx.x / most];
    if (blockIdx.x % most >= list->count)
        return;
    const verdict found = decode_chunk(&memory, &list->chunk[blockIdx.x % most]);
    if (found != VERDICT_DECODED && threadIdx.x == 0)
        atomicMax(&list->verdict, found);
}

constexpr unsigned PLACE_THREADS = 256, PLACED_PER_THREAD = 8;

/* A thread's elements lie a warp apart, so it seldom has to find their chunk more than once. */
template <class Item>
__global__ void __launch_bounds__(PLACE_THREADS)
    place_kernel(const __grid_constant__ placement box, Item *out)
{
    const unsigned first =
        unsigned(grid_thread()) / WARP * WARP * PLACED_PER_THREAD + threadIdx.x % WARP;
    element_source source = {};
    Item items[PLACED_PER_THREAD] = {};
#pragma unroll
    for (unsigned k = 0; k < PLACED_PER_THREAD && first + k * WARP < box.count; k++) {
        source.index += box.axis[0].step * int(WARP);
        if (source.run > WARP)
            source.run -= WARP;
        else
            source = placement_source(&box, first + k * WARP);
        items[k] = Item(chunk_element(sizeof(Item), &box.format, source));
    }
#pragma unroll
    for (unsigned k = 0; k < PLACED_PER_THREAD; k++)
        if (first + k * WARP < box.count)
            out[first + k * WARP] = items[k];
}

template <class Item>
cudaError_t place_as(const launch *on, const placement *box, void *out)
{
    place_kernel<<<blocks_for(box->count, PLACE_THREADS * PLACED_PER_THREAD), PLACE_THREADS, 0,
                   on->stream>>>(*box, static_cast<Item *>(out));
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_decode(const launch *on, chunk_list *lists, unsigned count, unsigned most)
{
    decode_kernel<<<count * most, BLOCK_THREADS, 0, on->stream>>>(lists, most);
    return cudaGetLastError();
}

size_t launch_decode_at_once(const launch *on)
{
    return on->multiprocessors *
           min(size_t(CHUNKS_PER_MULTIPROCESSOR), on->shared_bytes / sizeof(inflate_memory));
}

cudaError_t launch_place(const launch *on, const placement *box, void *out)
{
    switch (box->format.item_bytes) {
    case 1:
        return place_as<uint8_t>(on, box, out);
    case 2:
        return place_as<uint16_t>(on, box, out);
    case 4:
        return place_as<uint32_t>(on, box, out);
    default:
        return place_as<uint64_t>(on, box, out);
    }
}
