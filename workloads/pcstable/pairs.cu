/* Levels 0 and 1, which visit every pair. A warp owns whole words of the adjacency bits, so no
 * update needs an atomic or a lock. */
#include <algorithm>

#include "support/numbers.h"
#include "workloads/pcstable/kernels.h"

namespace
{
constexpr unsigned lanes = 32, all_lanes = 0xffffffff;
constexpr unsigned warps = 8; /* a block is lanes x warps threads */
constexpr unsigned per_lane = PC_SLAB_UNIT / lanes;
static_assert(lanes == PC_WORD_BITS && per_lane * sizeof(float) == sizeof(float4));

/* A block for each row. */
__global__ void test_unconditioned(pc_band band, double limit)
{
    uint32_t i = band.first_row + blockIdx.x;
    const double *row = pc_band_correlations(&band, i);
    for (uint32_t word = threadIdx.y; word < pc_row_words(band.variables); word += warps) {
        uint32_t j = word * lanes + threadIdx.x;
        uint32_t edges =
            __ballot_sync(all_lanes, j > i && j < band.variables && fabs(row[j]) > limit);
        if (threadIdx.x == 0)
            pc_band_adjacency(&band, i)[word] = edges;
    }
}

/* A block for each square of lanes x lanes. */
__global__ void round_slab(pc_slab slab, uint32_t first_variable, uint32_t variables)
{
    __shared__ float square[lanes][lanes + 1];
    uint32_t left = first_variable + blockIdx.x * lanes, top = blockIdx.y * lanes;
    for (unsigned row = threadIdx.y; row < lanes; row += warps) {
        uint32_t k = top + row, variable = left + threadIdx.x;
        bool is_due = k < slab.count && variable < variables && variable != slab.first + k;
        square[row][threadIdx.x] =
            is_due ? float(slab.correlations[size_t{k} * variables + variable]) : NAN;
    }
    __syncthreads();
    for (unsigned column = threadIdx.y; column < lanes; column += warps)
        if (left + column < variables)
            slab.rounded[size_t{left + column} * slab.width + top + threadIdx.x] =
                square[threadIdx.x][column];
}

struct separation {
    int32_t separator;
    float partial;
};

/* The warp seeks the slab's first separator of one edge. Every lane gets the answer. */
__device__ __forceinline__ separation find_separator(const pc_band &band, const pc_slab &slab,
                                                     const pc_screen &screen, uint32_t i,
                                                     uint32_t j, float ij)
{
    auto row_i = reinterpret_cast<const float4 *>(slab.rounded + size_t{i} * slab.width);
    auto row_j = reinterpret_cast<const float4 *>(slab.rounded + size_t{j} * slab.width);
    for (uint32_t quad = threadIdx.x; quad < slab.width / per_lane; quad += lanes) {
        float4 to_i = __ldg(row_i + quad), to_j = __ldg(row_j + quad);
        const float ik[] = {to_i.x, to_i.y, to_i.z, to_i.w},
                    jk[] = {to_j.x, to_j.y, to_j.z, to_j.w};
        bool any = false;
        for (unsigned part = 0; part < per_lane; part++)
            any |= pc_may_separate(&screen, ij, ik[part], jk[part]);
        if (!__any_sync(all_lanes, any))
            continue;

        separation mine = {PC_NO_SEPARATOR, PC_DEPENDENT};
#pragma unroll
        for (unsigned part = 0; part < per_lane; part++) {
            if (mine.partial != PC_DEPENDENT || !pc_may_separate(&screen, ij, ik[part], jk[part]))
                continue;
            uint32_t k = quad * per_lane + part;
            const double *exact = slab.correlations + size_t{k} * band.variables;
            mine = {int32_t(slab.first + k),
                    pc_settle(&screen, ij, ik[part], jk[part], pc_band_correlations(&band, i) + j,
                              exact + i, exact + j)};
        }
        if (uint32_t finders = __ballot_sync(all_lanes, mine.partial != PC_DEPENDENT)) {
            int first = __ffs(finders) - 1;
            return {__shfl_sync(all_lanes, mine.separator, first),
                    __shfl_sync(all_lanes, mine.partial, first)};
        }
    }
    return {PC_NO_SEPARATOR, PC_DEPENDENT};
}

/* Tests the edges of one word in turn; lane b loads and stores for bit b. Returns those that go. */
__device__ __forceinline__ uint32_t test_word(const pc_band &band, const pc_slab &slab,
                                              const pc_screen &screen, uint32_t i, uint32_t word,
                                              uint32_t edges)
{
    uint32_t j = word * lanes + threadIdx.x;
    float ij = edges >> threadIdx.x & 1 ? float(pc_band_correlations(&band, i)[j]) : 0;
    separation mine = {PC_NO_SEPARATOR, PC_DEPENDENT};
    for (; edges; edges &= edges - 1) {
        unsigned bit = __ffs(edges) - 1;
        separation found = find_separator(band, slab, screen, i, word * lanes + bit,
                                          __shfl_sync(all_lanes, ij, bit));
        if (threadIdx.x == bit)
            mine = found;
    }
    bool goes = mine.separator != PC_NO_SEPARATOR;
    if (goes && band.separators) {
        size_t pair = pc_band_pair(&band, i, j);
        band.separators[pair] = mine.separator;
        band.p_values[pair] = pc_p_value(screen.test, mine.partial);
    }
    return __ballot_sync(all_lanes, goes);
}

/* A warp for `span` words of a row. Rows run fastest through the grid, so that the blocks in flight
 * share their columns, whose part of the slab then stays in the cache. */
__global__ void __launch_bounds__(lanes *warps, 4)
    test_given_one(pc_band band, pc_slab slab, pc_screen screen, unsigned span)
{
    uint32_t row = blockIdx.x * warps + threadIdx.y, i = band.first_row + row;
    uint32_t first_word = blockIdx.y * span;
    if (row >= band.rows || (first_word + span) * lanes <= i)
        return;
    uint32_t *words = pc_band_adjacency(&band, i) + first_word;
    bool has_word = threadIdx.x < span && first_word + threadIdx.x < pc_row_words(band.variables);
    uint32_t edges = has_word ? words[threadIdx.x] : 0, removed = 0;
    for (uint32_t pending = __ballot_sync(all_lanes, edges); pending; pending &= pending - 1) {
        unsigned owner = __ffs(pending) - 1;
        uint32_t gone = test_word(band, slab, screen, i, first_word + owner,
                                  __shfl_sync(all_lanes, edges, owner));
        if (threadIdx.x == owner)
            removed = gone;
    }
    if (removed)
        words[threadIdx.x] = edges & ~removed;
}
} // namespace

void pc_launch_test_unconditioned(const pc_band *band, pc_test test, cudaStream_t stream)
{
    if (!band->rows)
        return;
    test_unconditioned<<<band->rows, dim3(lanes, warps), 0, stream>>>(*band, test.limit);
    UMT_CUDA_LAUNCHED();
}

void pc_launch_test_given_one(const pc_band *band, const pc_slab *slab, const pc_screen *screen,
                              cudaStream_t stream)
{
    if (!band->rows)
        return;
    dim3 squares(umt_ceil_div(band->variables - band->first_row, lanes), slab->width / lanes);
    round_slab<<<squares, dim3(lanes, warps), 0, stream>>>(*slab, band->first_row, band->variables);
    UMT_CUDA_LAUNCHED();

    /* A small band needs short spans to fill the card; a large one skips empty words 32 at once. */
    constexpr size_t enough_warps = 1 << 17;
    unsigned span = std::clamp<size_t>(pc_band_words(band) / enough_warps, 1, lanes);
    dim3 grid(umt_ceil_div(band->rows, warps), umt_ceil_div(pc_row_words(band->variables), span));
    test_given_one<<<grid, dim3(lanes, warps), 0, stream>>>(*band, *slab, *screen, span);
    UMT_CUDA_LAUNCHED();
}
