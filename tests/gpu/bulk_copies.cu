// Kernels that reach global memory only by bulk copies. Built for sm_90.
#include <cuda/barrier>

#include "checks.cuh"

namespace bulk = cuda::device::experimental;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

// The tensor's edges cut the last boxes, and its rows straddle pages.
constexpr unsigned COLUMNS = 1000, ROWS = 300, PLANES = 7, WORDS = COLUMNS * ROWS * PLANES;
constexpr unsigned BOX[] = {64, 32, 2}, BOX_WORDS = 64 * 32 * 2, CHUNK_WORDS = 3000;

template <class Load, class Store>
__device__ void through_tile(unsigned words, Load load, Store store)
{
    __shared__ alignas(128) int tile[BOX_WORDS];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ Barrier arrived;
    init(&arrived, 1);
    bulk::fence_proxy_async_shared_cta();
    load(tile, arrived);
    arrived.wait(cuda::device::barrier_arrive_tx(arrived, 1, words * sizeof(int)));
    store(tile);
    bulk::cp_async_bulk_commit_group();
    bulk::cp_async_bulk_wait_group_read<0>();
}

extern "C" __global__ void copy_boxes(const __grid_constant__ CUtensorMap from,
                                      const __grid_constant__ CUtensorMap to)
{
    int x = blockIdx.x * 64, y = blockIdx.y * 32, z = blockIdx.z * 2;
    through_tile(
        BOX_WORDS,
        [&](int *tile, Barrier &arrived) {
            bulk::cp_async_bulk_tensor_3d_global_to_shared(tile, &from, x, y, z, arrived);
        },
        [&](int *tile) { bulk::cp_async_bulk_tensor_3d_shared_to_global(&to, x, y, z, tile); });
}

extern "C" __global__ void copy_chunks(const int *from, int *to)
{
    unsigned first = blockIdx.x * CHUNK_WORDS, bytes = CHUNK_WORDS * sizeof(int);
    through_tile(
        CHUNK_WORDS,
        [&](int *tile, Barrier &arrived) {
            bulk::cp_async_bulk_global_to_shared(tile, from + first, bytes, arrived);
        },
        [&](int *tile) { bulk::cp_async_bulk_shared_to_global(to + first, tile, bytes); });
}

static CUtensorMap map_of(int *tensor)
{
    const cuuint64_t sizes[] = {COLUMNS, ROWS, PLANES};
    const cuuint64_t strides[] = {COLUMNS * sizeof(int), COLUMNS * ROWS * sizeof(int)};
    const cuuint32_t steps[] = {1, 1, 1};
    CUtensorMap map;
    DRIVER(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 3, tensor, sizes, strides,
           BOX, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

int main()
{
    int *first = named_zeros<int>("first", WORDS), *second = named_zeros<int>("second", WORDS);
    int *third = named_zeros<int>("third", WORDS);
    CUDA(cudaMemset(first, 1, WORDS * sizeof(int)));
    copy_boxes<<<dim3(COLUMNS / 64 + 1, ROWS / 32 + 1, PLANES / 2 + 1), 1>>>(map_of(first),
                                                                             map_of(second));
    copy_chunks<<<WORDS / CHUNK_WORDS, 1>>>(second, third);
    REQUIRE(all_equal(third, WORDS, 0x01010101));
}
