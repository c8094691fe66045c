/* Pieces that the kernels share. */
#pragma once

#include "kernels/launch.h"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

/* The elements that one 16-byte load brings. */
template <class T>
struct alignas(16) Packet {
    static constexpr int SIZE = 16 / sizeof(T);
    T item[SIZE];
};

template <class T>
__device__ __forceinline__ Packet<T> load_packet(const T *data, size_t index)
{
    uint4 raw = __ldg(reinterpret_cast<const uint4 *>(data) + index);
    Packet<T> packet;
    memcpy(&packet, &raw, sizeof packet);
    return packet;
}

template <class T>
__device__ __forceinline__ void store_packet(const Packet<T> &packet, T *data, size_t index)
{
    uint4 raw;
    memcpy(&raw, &packet, sizeof raw);
    reinterpret_cast<uint4 *>(data)[index] = raw;
}

__device__ __forceinline__ double canonical(double value)
{
    return double_of_bits(element_of_real(DTYPE_FLOAT64, value));
}

__device__ __forceinline__ float canonical(float value)
{
    return value != value ? float_of_bits(element_of_real(DTYPE_FLOAT32, NAN)) : value;
}

__device__ __forceinline__ size_t grid_thread()
{
    return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ size_t grid_threads()
{
    return size_t(gridDim.x) * blockDim.x;
}

/* Every lane of the warp must call these, and every lane gets the result. */
__device__ __forceinline__ int64_t warp_sum(int64_t value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

__device__ __forceinline__ uint64_t warp_max(uint64_t value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

/* The lanes also see what the others have written until now. */
__device__ __forceinline__ bool warp_any(bool condition)
{
    __syncwarp();
    return __any_sync(WHOLE_WARP, condition);
}

__device__ __forceinline__ bool leads_warp()
{
    return threadIdx.x % WARP == 0;
}

__device__ __forceinline__ void warp_count(int64_t amount, int64_t *counter)
{
    amount = warp_sum(amount);
    if (leads_warp())
        shared_add(counter, amount);
}

/* Enough blocks for `count` items, but at least one and at most `limit`. */
inline unsigned blocks_for(size_t count, size_t per_block, size_t limit = INT32_MAX)
{
    size_t blocks = (count + per_block - 1) / per_block;
    return unsigned(blocks < 1 ? 1 : blocks < limit ? blocks : limit);
}
