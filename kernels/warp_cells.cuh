/* Merging the cells that the lanes of a warp hold. */
#pragma once

#include "kernels/device.cuh"

template <class T>
__device__ __forceinline__ T from_lane_above(const T &mine, int distance)
{
    uint64_t words[sizeof(T) / sizeof(uint64_t)];
    T other;
    memcpy(words, &mine, sizeof words);
#pragma unroll
    for (uint64_t &word : words)
        word = __shfl_down_sync(WHOLE_WARP, word, distance);
    memcpy(&other, words, sizeof other);
    return other;
}

/* Leaves the whole warp's cell in its first lane. */
template <unsigned KEEPS>
__device__ __forceinline__ void merge_warp(cell *mine)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        cell other = {};
        if (KEEPS & KEEP_SUM) {
            other.sum.level[0] = from_lane_above(mine->sum.level[0], distance);
            other.sum.level[1] = from_lane_above(mine->sum.level[1], distance);
            other.sum.lost = from_lane_above(mine->sum.lost, distance);
        }
        if (KEEPS & KEEP_PRODUCTS)
            other.products = from_lane_above(mine->products, distance);
        if (KEEPS & (KEEP_WEIGHTED_SQUARES | KEEP_MOMENTS))
            other.squares = from_lane_above(mine->squares, distance);
        if (KEEPS & KEEP_MOMENTS) {
            other.second_sum = from_lane_above(mine->second_sum, distance);
            other.second_squares = from_lane_above(mine->second_squares, distance);
        }
        if (KEEPS & KEEP_EXTREMES) {
            other.lowest = from_lane_above(mine->lowest, distance);
            other.highest = from_lane_above(mine->highest, distance);
        }
        if (KEEPS & KEEP_NANS)
            other.nans = from_lane_above(mine->nans, distance);
        if (KEEPS & KEEP_INDEX)
            other.at = from_lane_above(mine->at, distance);
        other.missing = from_lane_above(mine->missing, distance);
        cell_merge(KEEPS, mine, &other);
    }
}
