#include "cli/gpu/traffic.h"

// MurmurHash3's finaliser.
__device__ static uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 33)) * 0xff51afd7ed558ccd;
    value = (value ^ (value >> 33)) * 0xc4ceb9fe1a85ec53;
    return value ^ (value >> 33);
}

extern "C" __global__ void umt_traffic(umt_traffic_args args)
{
    auto *words = reinterpret_cast<uint32_t *>(args.address);
    __builtin_assume(__isGlobal(words));
    uint64_t number = args.first + uint64_t{blockIdx.x} * blockDim.x * args.steps + threadIdx.x;
    uint32_t sum = 0;
    for (uint32_t step = 0; step < args.steps; step++, number += blockDim.x) {
        uint32_t *word =
            words + ((args.scattered ? scramble(number) : number) & (args.bytes / 4 - 1));
        if (args.kind == UMT_TRAFFIC_READ)
            sum += *word;
        else if (args.kind == UMT_TRAFFIC_WRITE)
            *word = step;
        else if (args.kind == UMT_TRAFFIC_UPDATE)
            *word += 1;
        else if (args.kind == UMT_TRAFFIC_ATOMIC)
            atomicAdd(word, 1);
        else
            number += *word;
    }
    // A result that may be stored keeps the compiler from dropping the reads.
    if (sum == UINT32_MAX || number == UINT64_MAX)
        *words = sum;
}
