// CUDA's promises that only a card can show to be kept. Give it a budget of 64 MiB.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>

#include "tests/gpu/checks.cuh"

constexpr size_t BUDGET_WORDS = 64 * MIB / sizeof(int);
constexpr unsigned BLOCK = 256, GRID = 1024, READS = 16;
constexpr int MEMSET_ONES = 0x01010101;

__global__ void add(int *array, size_t count, int term)
{
    for (size_t i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += GRID * BLOCK)
        array[i] += term;
}

// Each pass is a whole sweep, so that no cache holds what it reads again.
__global__ void add_often(volatile int *array, size_t count)
{
    for (unsigned pass = 0; pass < READS; pass++)
        for (size_t i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += GRID * BLOCK)
            array[i] = array[i] + 1;
}

// It gives up after some seconds, and then says so.
__global__ void await_host(volatile int *flag)
{
    for (long long start = clock64(); !*flag;)
        if (clock64() - start > 20'000'000'000)
            *flag = -1;
}

static void retargeted_graph()
{
    constexpr size_t words = BUDGET_WORDS / 8, bytes = words * sizeof(int);
    int *source = named_zeros<int>("source", words), *targets[12];
    for (int *&target : targets)
        target = named_zeros<int>("targets", words);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t set, copy;
    cudaMemsetParams fill = {source, 0, 0, sizeof(int), words, 1};
    CUDA(cudaGraphCreate(&graph, 0));
    CUDA(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
    CUDA(cudaGraphAddMemcpyNode1D(&copy, graph, &set, 1, targets[0], source, bytes,
                                  cudaMemcpyDefault));
    CUDA(cudaGraphInstantiate(&executable, graph));
    for (int i = 1; i < 12; i++) {
        fill.dst = targets[i - 1];
        fill.value = i;
        CUDA(cudaGraphExecMemsetNodeSetParams(executable, set, &fill));
        CUDA(cudaGraphExecMemcpyNodeSetParams1D(executable, copy, targets[i], targets[i - 1], bytes,
                                                cudaMemcpyDefault));
        CUDA(cudaGraphLaunch(executable, nullptr));
        REQUIRE(all_equal(targets[i], words, i));
    }
    for (int i = 0; i < 11; i++)
        REQUIRE(all_equal(targets[i], words, i + 1));
}

struct Shared {
    cudaIpcMemHandle_t handle;
    size_t words;
};

// Its standard input comes from `shared_buffers`.
static void importer()
{
    for (Shared shared; std::fread(&shared, sizeof shared, 1, stdin);) {
        int *array;
        cudaPointerAttributes found;
        CUDA(cudaIpcOpenMemHandle(reinterpret_cast<void **>(&array), shared.handle,
                                  cudaIpcMemLazyEnablePeerAccess));
        CUDA(cudaPointerGetAttributes(&found, array + shared.words - 1));
        REQUIRE(found.type == cudaMemoryTypeDevice && all_equal(array, shared.words, 1));
        add<<<GRID, BLOCK>>>(array, shared.words, 2);
        CUDA(cudaDeviceSynchronize());
        CUDA(cudaIpcCloseMemHandle(array));
    }
}

static void shared_buffers()
{
    const size_t sizes[] = {1000, BUDGET_WORDS / 4, 2 * BUDGET_WORDS};
    int *before = named_zeros<int>("before", 1000), *arrays[3], ends[2];
    REQUIRE(pipe(ends) == 0);
    for (int i = 0; i < 3; i++) {
        Shared shared = {{}, sizes[i]};
        arrays[i] = named_zeros<int>("shared", sizes[i]);
        add<<<GRID, BLOCK>>>(arrays[i], sizes[i], 1);
        CUDA(cudaDeviceSynchronize());
        CUDA(cudaIpcGetMemHandle(&shared.handle, arrays[i]));
        REQUIRE(write(ends[1], &shared, sizeof shared) == sizeof shared);
    }
    close(ends[1]);
    pid_t child;
    int status;
    std::string name = "promises", role = "importer";
    char *arguments[] = {&name[0], &role[0], nullptr};
    REQUIRE(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    REQUIRE(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    for (int i = 0; i < 3; i++) {
        REQUIRE(all_equal(arrays[i], sizes[i], 3));
        CUDA(cudaFree(arrays[i]));
    }
    REQUIRE(all_equal(before, 1000, 0));
}

static int *mapped(CUmemGenericAllocationHandle handle, size_t bytes)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr address;
    DRIVER(cuMemAddressReserve, &address, bytes, 0, 0, 0);
    DRIVER(cuMemMap, address, bytes, 0, handle, 0);
    DRIVER(cuMemSetAccess, address, bytes, &access, 1);
    return reinterpret_cast<int *>(address);
}

static void exported_handle()
{
    constexpr size_t words = BUDGET_WORDS / 2, bytes = words * sizeof(int);
    constexpr auto type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    int *other = named_zeros<int>("other", BUDGET_WORDS), file;
    CUmemAllocationProp properties = {
        CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle own, imported;
    DRIVER(cuMemCreate, &own, bytes, &properties, 0);
    int *first = mapped(own, bytes);
    CUDA(cudaMemset(first, 1, bytes));
    DRIVER(cuMemExportToShareableHandle, &file, own, type, 0);
    DRIVER(cuMemImportFromShareableHandle, &imported, reinterpret_cast<void *>(intptr_t{file}),
           type);
    add<<<GRID, BLOCK>>>(mapped(imported, bytes), words, 1);
    REQUIRE(all_equal(first, words, MEMSET_ONES + 1) && all_equal(other, BUDGET_WORDS, 0));
}

static void pool_across_reset()
{
    constexpr size_t words = 2 * BUDGET_WORDS;
    int *kept;
    CUDA(cudaMallocAsync(&kept, words * sizeof(int), nullptr));
    CUDA(cudaMemsetAsync(kept, 1, words * sizeof(int)));
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaDeviceReset());
    int *later = named_zeros<int>("later", words);
    add<<<GRID, BLOCK>>>(kept, words, 1);
    REQUIRE(all_equal(kept, words, MEMSET_ONES + 1) && all_equal(later, words, 0));
    CUDA(cudaFreeAsync(kept, nullptr));
}

static void beside_a_resident_kernel()
{
    int *flag, *arrays[2], *temporary;
    cudaStream_t resident, busy;
    CUDA(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
    CUDA(cudaStreamCreateWithFlags(&resident, cudaStreamNonBlocking));
    CUDA(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking));
    for (int *&array : arrays)
        array = named_zeros<int>("arrays", BUDGET_WORDS);
    add_often<<<GRID, BLOCK>>>(arrays[0], BUDGET_WORDS); // Loading a kernel would wait.
    CUDA(cudaDeviceSynchronize());
    *flag = 0;
    await_host<<<1, 1, 0, resident>>>(flag);
    for (int step = 0; step < 4; step++) {
        CUDA(cudaMallocAsync(&temporary, (step + 2) * MIB, resident));
        CUDA(cudaFreeAsync(temporary, resident));
        add_often<<<GRID, BLOCK, 0, busy>>>(arrays[1], BUDGET_WORDS);
        CUDA(cudaStreamSynchronize(busy));
    }
    REQUIRE(__atomic_exchange_n(flag, 1, __ATOMIC_SEQ_CST) == 0);
    REQUIRE(all_equal<int>(arrays[1], BUDGET_WORDS, 4 * READS));
}

template <class Work> static cudaGraphExec_t instantiated(cudaStream_t stream, Work work)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&executable, graph));
    CUDA(cudaGraphDestroy(graph));
    return executable;
}

// Prints what the driver keeps for graphs, after each of two has ended.
static void graph_memory()
{
    constexpr size_t words = BUDGET_WORDS / 2, bytes = words * sizeof(int);
    int *other = named_zeros<int>("other", BUDGET_WORDS), *array;
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (bool frees : {true, false}) {
        cudaGraphExec_t executable = instantiated(stream, [&] {
            umtune_name("own", nullptr);
            CUDA(cudaMallocAsync(&array, bytes, stream));
            CUDA(cudaMemsetAsync(array, 1, bytes, stream));
            if (frees)
                CUDA(cudaFreeAsync(array, stream));
        });
        CUDA(cudaGraphLaunch(executable, stream));
        CUDA(cudaGraphExecDestroy(executable));
        if (!frees) {
            REQUIRE(all_equal(array, words, MEMSET_ONES));
            CUDA(cudaFreeAsync(array, stream));
        }
        CUDA(cudaStreamSynchronize(stream));
        CUDA(cudaFree(named_zeros<int>("later", BUDGET_WORDS)));
        uint64_t kept_bytes;
        CUDA(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &kept_bytes));
        std::printf("%zu\n", size_t{kept_bytes});
    }
    REQUIRE(all_equal(other, BUDGET_WORDS, 0));
}

static void taking_turns()
{
    constexpr size_t words = BUDGET_WORDS * 3 / 4;
    constexpr int rounds = 3, launches = 5;
    int *arrays[4];
    for (int *&array : arrays)
        array = named_zeros<int>("arrays", words);
    for (int round = 0; round < rounds; round++)
        for (int *array : arrays)
            for (int launch = 0; launch < launches; launch++)
                add_often<<<GRID, BLOCK>>>(array, words);
    for (int *array : arrays)
        REQUIRE(all_equal<int>(array, words, rounds * launches * READS));
}

int main(int argc, char **argv)
{
    const Case cases[] = {CASE(retargeted_graph),  CASE(importer),
                          CASE(shared_buffers),    CASE(exported_handle),
                          CASE(pool_across_reset), CASE(beside_a_resident_kernel),
                          CASE(taking_turns),      CASE(graph_memory)};
    return run_cases(cases, argc, argv);
}
