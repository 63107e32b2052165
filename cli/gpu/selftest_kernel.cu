#include <cstdint>

// A thread to a word, so that the blocks in flight move through the array as one sweep.
extern "C" __global__ void umt_selftest_sweep(volatile uint32_t *words, uint64_t bytes,
                                              uint64_t increment)
{
    uint64_t i = uint64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= bytes / sizeof *words)
        return;
    uint32_t word = words[i];
    if (increment)
        words[i] = word + increment;
}
