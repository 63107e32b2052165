/* hash.h: the hash that shows a chunk to be unchanged. For the kernel, and for the fake driver.
 *
 * Each 16 bytes pass through a permutation that is keyed by their position and a seed, and the
 * results are summed. So one changed word always shows, and more go unseen once in 2^128. */
#pragma once

#include <stdint.h>

#define UMT_HASH_KERNEL "umtune_hash"
enum { UMT_HASH_BLOCKS = 264, UMT_HASH_THREADS = 512 };

#ifdef __CUDACC__
#define UMT_HASH_FUNCTION __device__ inline
#else
#define UMT_HASH_FUNCTION static inline
#endif

struct umt_hash {
    uint64_t low, high;
};

UMT_HASH_FUNCTION uint64_t umt_hash_round(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
    return value ^ (value >> 32);
}

/* Four rounds of a Feistel network. */
UMT_HASH_FUNCTION void umt_hash_add(struct umt_hash *sum, uint64_t low, uint64_t high,
                                    uint64_t position, uint64_t seed)
{
    uint64_t key = umt_hash_round(position + seed);
    low += umt_hash_round(high ^ key);
    high += umt_hash_round(low ^ seed);
    low += umt_hash_round(high + key);
    high += umt_hash_round(low - seed);
    sum->low += low;
    sum->high += high;
}
