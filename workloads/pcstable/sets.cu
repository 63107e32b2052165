/* Levels 2 and up, with a block for each arc. Few edges are left, and an arc's tests need only the
 * correlations around its centre, which are gathered first so that they stay in the cache. */
#include "workloads/pcstable/kernels.h"

namespace
{
constexpr unsigned gather_threads = 64, test_threads = 256;

__global__ void gather_neighbourhoods(const pc_arc *__restrict__ arcs,
                                      const double *__restrict__ correlations, uint32_t variables,
                                      double *__restrict__ neighbourhoods)
{
    pc_gather_row(arcs + blockIdx.x, correlations, variables, neighbourhoods, threadIdx.x,
                  gather_threads);
}

/* The threads take consecutive subsets, so the lowest thread of the first step that finds any holds
 * the first separating set. Up to 4 members, the size is the capacity, and all stays in registers.
 */
template <uint32_t capacity>
__global__ void __launch_bounds__(test_threads)
    test_given_sets(pc_level level, const double *__restrict__ neighbourhoods)
{
    __shared__ unsigned finder;
    if (threadIdx.x == 0)
        finder = test_threads;
    __syncthreads();

    const uint32_t size = capacity <= 4 ? capacity : level.size;
    pc_arc arc = level.arcs[blockIdx.x];
    uint32_t members[capacity], set[capacity];
    double factor[PC_FACTOR_ITEMS(capacity)], partial = PC_DEPENDENT;
    pc_subset_first(members, size);
    bool in_range = true, ends = false;
    for (unsigned steps = threadIdx.x; !__syncthreads_or(ends); steps = test_threads) {
        in_range = pc_subset_advance(members, size, arc.degree - 1, steps);
        if (in_range) {
            for (uint32_t a = 0; a < size; a++)
                set[a] = members[a] + (members[a] >= arc.position);
            partial = pc_partial_correlation(neighbourhoods + arc.neighbourhood, arc.degree + 1,
                                             arc.position, arc.degree, set, size, factor);
        }
        if (partial <= level.test.limit)
            atomicMin(&finder, threadIdx.x);
        ends = !in_range || partial <= level.test.limit;
    }

    if (threadIdx.x == finder) {
        const pc_arc *siblings = level.arcs + blockIdx.x - arc.position;
        for (uint32_t a = 0; a < size; a++)
            level.sets[size_t{blockIdx.x} * size + a] = siblings[set[a]].neighbour;
        level.p_values[blockIdx.x] = pc_p_value(level.test, partial);
    } else if (threadIdx.x == 0 && finder == test_threads) {
        level.p_values[blockIdx.x] = PC_NOT_SEPARATED;
    }
}
} // namespace

void pc_launch_gather(const pc_level *level, const double *correlations, uint32_t variables,
                      double *neighbourhoods, cudaStream_t stream)
{
    gather_neighbourhoods<<<level->arc_count, gather_threads, 0, stream>>>(
        level->arcs, correlations, variables, neighbourhoods);
    UMT_CUDA_LAUNCHED();
}

void pc_launch_test_given_sets(const pc_level *level, const double *neighbourhoods,
                               cudaStream_t stream)
{
    auto kernel = level->size == 2    ? test_given_sets<2>
                  : level->size == 3  ? test_given_sets<3>
                  : level->size == 4  ? test_given_sets<4>
                  : level->size <= 8  ? test_given_sets<8>
                  : level->size <= 16 ? test_given_sets<16>
                                      : test_given_sets<PC_DEEPEST_LEVEL>;
    kernel<<<level->arc_count, test_threads, 0, stream>>>(*level, neighbourhoods);
    UMT_CUDA_LAUNCHED();
}
