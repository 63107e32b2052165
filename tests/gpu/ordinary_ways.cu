// The ordinary ways to allocate and to launch. Built with per-thread default streams.
#include <cooperative_groups.h>
#include <nvtx3/nvToolsExt.h>

#include <thread>

#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 2 << 20, BLOCK = 256, GRID = 64;

__device__ int device_table[WORDS / 8];
__constant__ int increment;

static __device__ __noinline__ void bump(int *word)
{
    *word += 1;
}

__global__ void add_one(int *array, unsigned count)
{
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        bump(array + i);
}

__global__ void fill_table()
{
    device_table[blockIdx.x * blockDim.x + threadIdx.x] = increment;
}

__global__ void write_then_read_across(int *array)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    array[i] = 1;
    cooperative_groups::this_grid().sync();
    array[GRID * BLOCK + i] = array[GRID * BLOCK - 1 - i];
}

__global__ void through_shared_memory(int *array)
{
    extern __shared__ int staged[];
    staged[threadIdx.x * 60] = 1;
    __syncthreads();
    array[threadIdx.x] = staged[(BLOCK - 1 - threadIdx.x) * 60];
}

static void add_one_to_zeros(int *array, unsigned count = WORDS)
{
    CUDA(cudaMemset(array, 0, count * sizeof *array));
    add_one<<<GRID, BLOCK>>>(array, count);
    REQUIRE(all_equal(array, count, 1));
}

static void pitched()
{
    int *rows;
    size_t pitch;
    std::vector<int> host(1000 * 2048, 7);
    umtune_name("pitched", nullptr);
    CUDA(cudaMallocPitch(&rows, &pitch, 4000, 2048));
    REQUIRE(pitch == 4096);
    CUDA(cudaMemcpy2D(rows, pitch, host.data(), 4000, 4000, 2048, cudaMemcpyHostToDevice));
    add_one<<<GRID, BLOCK>>>(rows, WORDS);
    CUDA(cudaMemcpy2D(host.data(), 4000, rows, pitch, 4000, 2048, cudaMemcpyDeviceToHost));
    REQUIRE(host == std::vector<int>(host.size(), 8));
    CUDA(cudaFree(rows));
}

static void stream_ordered()
{
    int *array;
    umtune_name("stream_ordered", nullptr);
    CUDA(cudaMallocAsync(&array, WORDS * sizeof(int), cudaStreamPerThread));
    add_one_to_zeros(array);
    CUDA(cudaFreeAsync(array, cudaStreamPerThread));
}

static void pooled()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool;
    int *array;
    CUDA(cudaMemPoolCreate(&pool, &properties));
    umtune_name("pooled", nullptr);
    CUDA(cudaMallocFromPoolAsync(&array, WORDS * sizeof(int), pool, cudaStreamPerThread));
    add_one_to_zeros(array);
    CUDA(cudaFreeAsync(array, cudaStreamPerThread));
}

// Whatever the plan says, the CPU must be able to read this.
static void host_pooled()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeHostNuma;
    cudaMemPool_t pool;
    if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) {
        std::printf("no host pools: %s\n", cudaGetErrorName(cudaGetLastError()));
        return;
    }
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    int *array;
    CUDA(cudaMemPoolSetAccess(pool, &access, 1));
    CUDA(cudaMallocFromPoolAsync(&array, WORDS * sizeof(int), pool, cudaStreamPerThread));
    add_one_to_zeros(array);
    REQUIRE(array[0] == 1);
    CUDA(cudaFreeAsync(array, cudaStreamPerThread));
}

static void mapped()
{
    constexpr size_t bytes = WORDS * sizeof(int);
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    CUDA(cudaFree(nullptr));
    DRIVER(cuMemCreate, &handle, bytes, &properties, 0);
    DRIVER(cuMemAddressReserve, &address, bytes, 0, 0, 0);
    umtune_name("mapped", nullptr);
    DRIVER(cuMemMap, address, bytes, 0, handle, 0);
    DRIVER(cuMemSetAccess, address, bytes, &access, 1);
    add_one_to_zeros(reinterpret_cast<int *>(address));
    DRIVER(cuMemUnmap, address, bytes);
    DRIVER(cuMemRelease, handle);
}

static void host_pinned()
{
    int *array;
    umtune_name("host_pinned", nullptr);
    CUDA(cudaHostAlloc(&array, WORDS * sizeof(int), cudaHostAllocMapped));
    add_one_to_zeros(array);
    CUDA(cudaFreeHost(array));
}

static void variable()
{
    int five = 5, *table;
    CUDA(cudaMemcpyToSymbol(increment, &five, sizeof five));
    fill_table<<<WORDS / 8 / BLOCK, BLOCK>>>();
    CUDA(cudaGetSymbolAddress(reinterpret_cast<void **>(&table), device_table));
    REQUIRE(all_equal(table, WORDS / 8, 5));
}

// Libraries ask what a pointer is, and refuse one that is not the device's.
static void attributes()
{
    int *array = named_zeros<int>("attributes", WORDS);
    for (int *inside : {array, array + WORDS - 1}) {
        cudaPointerAttributes found;
        CUDA(cudaPointerGetAttributes(&found, inside));
        REQUIRE(found.type == cudaMemoryTypeDevice && found.device == 0 &&
                found.devicePointer == inside);
    }
    CUDA(cudaFree(array));
}

static void threads()
{
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        workers.emplace_back([] {
            int *array = named_zeros<int>("threads", WORDS);
            add_one_to_zeros(array);
            CUDA(cudaFree(array));
        });
    for (std::thread &worker : workers)
        worker.join();
}

static void cooperative()
{
    int *array = named_zeros<int>("cooperative", 2 * GRID * BLOCK);
    void *parameters[] = {&array};
    CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(write_then_read_across), GRID, BLOCK,
                                     parameters));
    REQUIRE(all_equal(array, 2 * GRID * BLOCK, 1));
}

static void cluster()
{
    int major, *array = named_zeros<int>("cluster", WORDS);
    CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {GRID, BLOCK, 0, cudaStreamPerThread, &pairs, major >= 9};
    CUDA(cudaLaunchKernelEx(&config, add_one, array, WORDS));
    REQUIRE(all_equal(array, WORDS, 1));
    CUDA(cudaFree(array));
}

static void large_shared_memory()
{
    constexpr int bytes = BLOCK * 60 * sizeof(int);
    int *array = named_zeros<int>("large_shared_memory", BLOCK);
    CUDA(cudaFuncSetAttribute(through_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              bytes));
    through_shared_memory<<<1, BLOCK, bytes>>>(array);
    REQUIRE(all_equal(array, BLOCK, 1));
}

__global__ void copy_texture(cudaTextureObject_t texture, int *array)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    array[i] = tex1Dfetch<int>(texture, i);
}

static void texture()
{
    int *texels = named_zeros<int>("texels", WORDS), *array = named_zeros<int>("texture", WORDS);
    add_one<<<GRID, BLOCK>>>(texels, WORDS);
    cudaResourceDesc linear = {cudaResourceTypeLinear};
    linear.res.linear = {texels, cudaCreateChannelDesc<int>(), WORDS * sizeof(int)};
    cudaTextureDesc plain = {};
    cudaTextureObject_t object;
    CUDA(cudaCreateTextureObject(&object, &linear, &plain, nullptr));
    copy_texture<<<WORDS / BLOCK, BLOCK>>>(object, array);
    REQUIRE(all_equal(array, WORDS, 1));
    CUDA(cudaFree(texels));
    CUDA(cudaFree(array));
}

__global__ void through_heap(int *array)
{
    volatile int *word = new int;
    *word = 1;
    array[threadIdx.x] = *word;
    delete word;
    if (threadIdx.x == 0)
        printf("printed by thread %u\n", threadIdx.x);
}

static void heap_and_printf()
{
    int *array = named_zeros<int>("heap_and_printf", BLOCK);
    through_heap<<<1, BLOCK>>>(array);
    REQUIRE(all_equal(array, BLOCK, 1));
}

static void rare_copies()
{
    int *from = named_zeros<int>("copied_from", WORDS), *to = named_zeros<int>("copied_to", WORDS);
    add_one<<<GRID, BLOCK>>>(from, WORDS);
    cudaMemcpy3DPeerParms planes = {};
    planes.srcPtr = {from, 4096, 4096, 256};
    planes.dstPtr = {to, 4096, 4096, 256};
    planes.extent = {4096, 256, 4};
    CUDA(cudaMemcpy3DPeer(&planes));
    void *sources[] = {from + WORDS / 2, from + WORDS / 4 * 3};
    void *destinations[] = {to + WORDS / 2, to + WORDS / 4 * 3};
    size_t sizes[] = {2 * MIB, 2 * MIB};
#if CUDART_VERSION >= 13000
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
    CUDA(cudaMemcpyBatchAsync(destinations, sources, sizes, 2, order, cudaStreamPerThread));
#else
    for (int i = 0; i < 2; i++)
        CUDA(cudaMemcpyAsync(destinations[i], sources[i], sizes[i], cudaMemcpyDefault));
#endif
    REQUIRE(all_equal(to, WORDS, 1));
    CUDA(cudaFree(from));
    CUDA(cudaFree(to));
}

static void range_and_part()
{
    int *pool = named_zeros<int>("pool", WORDS);
    umtune_name_range(pool + WORDS / 2, WORDS / 2 * sizeof(int), "part", nullptr);
    nvtxRangePushA("marked");
    add_one<<<GRID, BLOCK>>>(pool + WORDS / 2, WORDS / 2);
    nvtxRangePop();
    REQUIRE(all_equal(pool + WORDS / 2, WORDS / 2, 1));
    CUDA(cudaFree(pool));
}

static void unnamed()
{
    int *first, *second;
    CUDA(cudaMalloc(&first, WORDS * sizeof(int)));
    CUDA(cudaMalloc(&second, MIB));
    add_one_to_zeros(first);
    CUDA(cudaFree(first));
    CUDA(cudaFree(second));
}

static void reset()
{
    for (int round = 0; round < 2; round++) {
        add_one_to_zeros(named_zeros<int>("reset", WORDS));
        CUDA(cudaDeviceReset());
    }
}

static void forever()
{
    int *hot = named_zeros<int>("hot", WORDS), *cold = named_zeros<int>("cold", WORDS);
    for (unsigned step = 0;; step++)
        add_one<<<GRID, BLOCK>>>(step % 16 ? hot : cold, WORDS);
}

int main(int argc, char **argv)
{
    const Case cases[] = {
        CASE(pitched), CASE(stream_ordered),  CASE(pooled),      CASE(host_pooled),
        CASE(mapped),  CASE(host_pinned),     CASE(variable),    CASE(attributes),
        CASE(threads), CASE(cooperative),     CASE(cluster),     CASE(large_shared_memory),
        CASE(texture), CASE(heap_and_printf), CASE(rare_copies), CASE(range_and_part),
        CASE(unnamed), CASE(reset),           CASE(forever)};
    return run_cases(cases, argc, argv);
}
