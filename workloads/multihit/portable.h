/* portable.h: lets the searches be written once, as C for the CPU and as CUDA for the GPU.
 *
 * A team is the lanes that walk one task in step: a warp on the GPU, one thread on the CPU. Every
 * lane of a team makes each team_ call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define MH_INLINE static __host__ __device__ __forceinline__
#else
#define MH_INLINE static inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define MH_UNROLL _Pragma("unroll")
#define MH_TEAM_LANES 32
#else
#define MH_UNROLL
#define MH_TEAM_LANES 1
#endif

MH_INLINE int32_t mh_popcount(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return __builtin_popcountll(bits);
#endif
}

MH_INLINE uint32_t mh_team_lane(void)
{
#ifdef __CUDA_ARCH__
    return threadIdx.x % MH_TEAM_LANES;
#else
    return 0;
#endif
}

/* After this, each lane sees what the others wrote. */
MH_INLINE void mh_team_sync(void)
{
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
}

/* Lengthens a list by a place for each lane that keeps its item, in the lanes' order. Returns this
 * lane's place. */
MH_INLINE uint32_t mh_team_append(uint32_t *length, bool keeps)
{
    uint32_t place = *length;
#ifdef __CUDA_ARCH__
    uint32_t keepers = __ballot_sync(~0u, keeps);
    place += __popc(keepers & ((1u << mh_team_lane()) - 1));
    *length += __popc(keepers);
#else
    *length += keeps;
#endif
    return place;
}
