/* Each block leaves the sum of its share of the words; the host adds those up. */
#include "hints/hash.h"

extern "C" __global__ void __launch_bounds__(UMT_HASH_THREADS)
    umtune_hash(const ulonglong2 *words, uint64_t count, uint64_t seed, umt_hash *sums)
{
    __shared__ unsigned long long total[2];
    if (threadIdx.x < 2)
        total[threadIdx.x] = 0;
    __syncthreads();
    umt_hash sum = {0, 0};
#pragma unroll 4
    for (uint64_t i = blockIdx.x * UMT_HASH_THREADS + threadIdx.x; i < count;
         i += UMT_HASH_BLOCKS * UMT_HASH_THREADS) {
        ulonglong2 word = words[i];
        umt_hash_add(&sum, word.x, word.y, i, seed);
    }
    for (unsigned distance = 16; distance; distance /= 2) {
        sum.low += __shfl_down_sync(~0U, sum.low, distance);
        sum.high += __shfl_down_sync(~0U, sum.high, distance);
    }
    if (threadIdx.x % 32 == 0) {
        atomicAdd(&total[0], sum.low);
        atomicAdd(&total[1], sum.high);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        sums[blockIdx.x] = {total[0], total[1]};
}
