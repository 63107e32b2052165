#include "tests/stress/kernels.h"

#define each_word(i, words)                                                         \
    for (uint64_t i = blockIdx.x * (uint64_t)blockDim.x + threadIdx.x; i < (words); \
         i += gridDim.x * (uint64_t)blockDim.x)

extern "C" __global__ void stress_fill(uint32_t *to, uint64_t words, uint32_t salt)
{
    each_word(i, words)
    {
        tile tile = tile_of(salt, i / TILE_WORDS);
        to[i] = tile.first + (uint32_t)(i % TILE_WORDS) * tile.slope;
    }
}

/* Volatile, so that every pass goes to memory. */
static __device__ void apply(update job)
{
    volatile uint32_t *to = (uint32_t *)(job.base + job.bias);
    const volatile uint32_t *from = (uint32_t *)job.from;
    for (uint32_t pass = 0; pass < job.passes; pass++)
        each_word(i, job.words) to[i] = 3 * to[i] + (from ? from[i] : 0) + job.add;
}

extern "C" __global__ void stress_update(update job)
{
    apply(job);
}

extern "C" __global__ void stress_indirect(const update *job)
{
    apply(*job);
}

static __device__ uint64_t now_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

/* For one block. */
extern "C" __global__ void stress_resident(volatile uint32_t *to, uint64_t words,
                                           volatile gate *gate)
{
    uint64_t deadline = now_ns() + STRESS_PATIENCE_NS;
    uint32_t rounds = 0;
    do {
        each_word(i, words) to[i] = to[i] + 1;
        rounds++;
        if (threadIdx.x == 0)
            gate->rounds = rounds;
    } while (!__syncthreads_or(threadIdx.x == 0 && (gate->is_open || now_ns() > deadline)));
    each_word(i, words) to[i] = to[i] - (rounds - 1);
    if (threadIdx.x == 0 && !gate->is_open)
        gate->gave_up = 1;
}
