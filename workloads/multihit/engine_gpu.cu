/* A run is two kernels. The first scores the tasks and leaves a list of results, normally one for
 * each block; the second reduces that list to one, which alone goes to the host. */
#include "support/numbers.h"
#include "workloads/common/gpu.h"
#include "workloads/multihit/exhaustive.h"
#include "workloads/multihit/pruned.h"

constexpr unsigned BLOCK_THREADS = 256, REDUCER_THREADS = 1024, WARP_LANES = 32;
constexpr unsigned TEAMS_PER_BLOCK = BLOCK_THREADS / WARP_LANES, PRUNED_BLOCKS_PER_SM = 4;
constexpr uint64_t EXHAUSTIVE_BATCH = 1 << 22, MOST_SCRATCH_BYTES = UMT_GIB;

static __device__ mh_best warp_best(mh_best best)
{
    for (unsigned distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        mh_best other;
        other.ties = __shfl_xor_sync(~0u, best.ties, distance);
        other.score = __shfl_xor_sync(~0u, best.score, distance);
        for (int i = 0; i < MH_MOST_HITS; i++)
            other.genes[i] = __shfl_xor_sync(~0u, best.genes[i], distance);
        mh_best_merge(&best, other);
    }
    return best;
}

/* Every thread of the block calls this. */
static __device__ void store_results(mh_best best, mh_reduction reduction, mh_best *results)
{
    if (reduction == MH_REDUCE_BY_THREAD) {
        results[blockIdx.x * blockDim.x + threadIdx.x] = best;
        return;
    }
    __shared__ mh_best of_warp[WARP_LANES];
    best = warp_best(best);
    if (threadIdx.x % WARP_LANES == 0)
        of_warp[threadIdx.x / WARP_LANES] = best;
    __syncthreads();
    if (threadIdx.x >= WARP_LANES)
        return;
    best = warp_best(threadIdx.x < blockDim.x / WARP_LANES ? of_warp[threadIdx.x] : mh_best_none());
    if (threadIdx.x == 0)
        results[blockIdx.x] = best;
}

template <uint32_t LooseRows>
__global__ void __launch_bounds__(BLOCK_THREADS)
    score_exhaustive(mh_pass pass, mh_tasks tasks, mh_reduction reduction, mh_best *results)
{
    uint64_t i = blockIdx.x * blockDim.x + threadIdx.x;
    mh_best best = mh_best_none();
    if (i < tasks.count)
        mh_exhaustive_task(&pass, LooseRows, tasks.first + i * tasks.stride, &best);
    store_results(best, reduction, results);
}

/* Tasks differ in size by orders of magnitude, so each warp draws its next one from a counter. */
__global__ void __launch_bounds__(BLOCK_THREADS, PRUNED_BLOCKS_PER_SM)
    score_pruned(mh_pass pass, mh_tasks tasks, uint32_t *drawn, mh_scratch scratch,
                 mh_reduction reduction, mh_best *results)
{
    size_t team = blockIdx.x * TEAMS_PER_BLOCK + threadIdx.x / WARP_LANES;
    scratch.masks += team * mh_masks_length(&pass);
    scratch.lists += team * mh_lists_length(&pass);
    mh_best best = mh_best_none();
    for (;;) {
        uint32_t i = __shfl_sync(~0u, mh_team_lane() == 0 ? atomicAdd(drawn, 1) : 0, 0);
        if (i >= tasks.count)
            break;
        mh_pruned_task(&pass, tasks.first + i * tasks.stride, scratch, &best);
    }
    store_results(best, reduction, results);
}

__global__ void __launch_bounds__(REDUCER_THREADS)
    reduce_results(const mh_best *results, uint32_t count, mh_best *winner)
{
    mh_best best = mh_best_none();
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        mh_best_merge(&best, results[i]);
    store_results(best, MH_REDUCE_BY_BLOCK, winner);
}

struct gpu_engine : mh_engine {
    mh_reduction reduction;
    mh_pass pass; /* points to the arrays below */
    uint32_t most_blocks;
    uint64_t *tumors, *normals;
    mh_best *results, *winner;
    /* For pruned passes. */
    uint32_t *roots, *drawn;
    mh_scratch scratch;
};

static uint32_t results_of(const gpu_engine *gpu, uint32_t blocks)
{
    return gpu->reduction == MH_REDUCE_BY_THREAD ? blocks * BLOCK_THREADS : blocks;
}

static void allocate_for_pruning(gpu_engine *gpu, mh_pass largest)
{
    largest.root_count = largest.tumors.genes;
    size_t masks = TEAMS_PER_BLOCK * mh_masks_length(&largest);
    size_t lists = TEAMS_PER_BLOCK * mh_lists_length(&largest);
    uint64_t affordable =
        umt_ceil_div(MOST_SCRATCH_BYTES, masks * sizeof(mh_mask_word) + lists * sizeof(uint32_t));
    uint64_t resident = PRUNED_BLOCKS_PER_SM * umt_gpu_attribute(cudaDevAttrMultiProcessorCount);
    gpu->most_blocks = UMT_MIN(affordable, resident);
    gpu->roots = umt_gpu_new<uint32_t>("roots", "walk", largest.root_count);
    gpu->drawn = umt_gpu_new<uint32_t>("task_counter", "walk", 1);
    gpu->scratch.masks =
        umt_gpu_new<mh_mask_word>("prefix_masks", "walk", gpu->most_blocks * masks);
    gpu->scratch.lists = umt_gpu_new<uint32_t>("gene_lists", "walk", gpu->most_blocks * lists);
}

static void allocate(gpu_engine *gpu, const mh_pass *first)
{
    size_t normal_words = mh_matrix_length(&first->normals);
    gpu->tumors = umt_gpu_new<uint64_t>("tumors", "matrices", mh_matrix_length(&first->tumors));
    gpu->normals = umt_gpu_new<uint64_t>("normals", "matrices", normal_words);
    umt_gpu_copy(gpu->normals, first->normals.bits, normal_words, sizeof(uint64_t));
    if (first->inner_loops) {
        uint64_t tasks = mh_choose(first->tumors.genes, first->hits - first->inner_loops);
        gpu->most_blocks = umt_ceil_div(UMT_MIN(tasks, EXHAUSTIVE_BATCH), BLOCK_THREADS);
    } else {
        allocate_for_pruning(gpu, *first);
    }
    gpu->results = umt_gpu_new<mh_best>("results", "reduction", results_of(gpu, gpu->most_blocks));
    gpu->winner = umt_gpu_new<mh_best>("winner", "reduction", 1);
}

static void gpu_load(mh_engine *engine, const mh_pass *pass)
{
    auto *gpu = static_cast<gpu_engine *>(engine);
    if (!gpu->tumors)
        allocate(gpu, pass);
    umt_gpu_copy(gpu->tumors, pass->tumors.bits, mh_matrix_length(&pass->tumors), sizeof(uint64_t));
    umt_gpu_copy(gpu->roots, pass->roots, pass->root_count, sizeof(uint32_t));
    gpu->pass = *pass;
    gpu->pass.tumors.bits = gpu->tumors;
    gpu->pass.normals.bits = gpu->normals;
    gpu->pass.roots = gpu->roots;
}

/* Both return the number of blocks. */
static uint32_t launch_exhaustive(gpu_engine *gpu, mh_tasks tasks)
{
    static constexpr decltype(&score_exhaustive<1>) kernels[MH_MOST_HITS] = {
        score_exhaustive<1>, score_exhaustive<2>, score_exhaustive<3>, score_exhaustive<4>,
        score_exhaustive<5>};
    auto kernel = kernels[gpu->pass.hits - gpu->pass.held_rows - 1];
    uint32_t blocks = umt_ceil_div(tasks.count, BLOCK_THREADS);
    kernel<<<blocks, BLOCK_THREADS>>>(gpu->pass, tasks, gpu->reduction, gpu->results);
    UMT_CUDA_LAUNCHED();
    return blocks;
}

static uint32_t launch_pruned(gpu_engine *gpu, mh_tasks tasks)
{
    uint32_t blocks = UMT_MIN(umt_ceil_div(tasks.count, TEAMS_PER_BLOCK), gpu->most_blocks);
    UMT_CUDA(cudaMemsetAsync(gpu->drawn, 0, sizeof *gpu->drawn));
    score_pruned<<<blocks, BLOCK_THREADS>>>(gpu->pass, tasks, gpu->drawn, gpu->scratch,
                                            gpu->reduction, gpu->results);
    UMT_CUDA_LAUNCHED();
    return blocks;
}

static mh_best gpu_run(mh_engine *engine, mh_tasks tasks)
{
    auto *gpu = static_cast<gpu_engine *>(engine);
    uint32_t blocks =
        gpu->pass.inner_loops ? launch_exhaustive(gpu, tasks) : launch_pruned(gpu, tasks);
    reduce_results<<<1, REDUCER_THREADS>>>(gpu->results, results_of(gpu, blocks), gpu->winner);
    UMT_CUDA_LAUNCHED();
    mh_best winner;
    umt_gpu_copy(&winner, gpu->winner, 1, sizeof winner);
    return winner;
}

static void gpu_free(mh_engine *engine)
{
    auto *gpu = static_cast<gpu_engine *>(engine);
    void *arrays[] = {gpu->tumors, gpu->normals, gpu->results,       gpu->winner,
                      gpu->roots,  gpu->drawn,   gpu->scratch.masks, gpu->scratch.lists};
    for (void *array : arrays)
        umt_gpu_free(array);
    delete gpu;
}

mh_engine *mh_engine_gpu(mh_reduction reduction)
{
    auto *gpu = new gpu_engine{};
    gpu->exhaustive_batch = EXHAUSTIVE_BATCH;
    gpu->pruned_batch = 1 << 16;
    gpu->wanted_tasks = 1 << 15;
    gpu->load = gpu_load;
    gpu->run = gpu_run;
    gpu->free = gpu_free;
    gpu->reduction = reduction;
    return gpu;
}
