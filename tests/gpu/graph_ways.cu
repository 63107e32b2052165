// The ways to make and change a graph. Built with per-thread default streams.
#include <cooperative_groups.h>

#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 2 << 20, BLOCK = 256, GRID = 64;

__global__ void add_one(int *array, unsigned count)
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        array[i]++;
}

template <class Work> static cudaGraph_t capture(Work work)
{
    cudaGraph_t graph;
    CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    work();
    CUDA(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    return graph;
}

static void launch_twice(cudaGraphExec_t executable)
{
    CUDA(cudaGraphLaunch(executable, cudaStreamPerThread));
    CUDA(cudaGraphLaunch(executable, cudaStreamPerThread));
}

static cudaGraph_t capture_add_one(int *array)
{
    return capture([&] { add_one<<<GRID, BLOCK>>>(array, WORDS / 2); });
}

static void updated_graph()
{
    int *array = named_zeros<int>("updated_graph", WORDS);
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo outcome;
    CUDA(cudaGraphInstantiate(&executable, capture_add_one(array)));
    launch_twice(executable);
    CUDA(cudaGraphExecUpdate(executable, capture_add_one(array + WORDS / 2), &outcome));
    launch_twice(executable);
    REQUIRE(all_equal(array, WORDS, 2));
    CUDA(cudaFree(array));
}

// Runs the node on the array's first half, and then edits it to run on the second.
static void run_and_edit(cudaGraph_t graph, cudaGraphNode_t node, int *array)
{
    cudaGraphExec_t executable;
    CUDA(cudaGraphInstantiate(&executable, graph));
    launch_twice(executable);
    int *half = array + WORDS / 2;
    unsigned count = WORDS / 2;
    void *parameters[] = {&half, &count};
    cudaKernelNodeParams call = {reinterpret_cast<void *>(add_one), GRID, BLOCK, 0, parameters};
    CUDA(cudaGraphExecKernelNodeSetParams(executable, node, &call));
    launch_twice(executable);
    REQUIRE(all_equal(array, WORDS, 2));
    CUDA(cudaFree(array));
}

static void built_graph()
{
    int *array = named_zeros<int>("built_graph", WORDS);
    unsigned count = WORDS / 2;
    void *parameters[] = {&array, &count};
    cudaKernelNodeParams call = {reinterpret_cast<void *>(add_one), GRID, BLOCK, 0, parameters};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    CUDA(cudaGraphCreate(&graph, 0));
    CUDA(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call));
    run_and_edit(graph, node, array);
}

// The way to find a captured launch's node is to ask the stream, right after it.
static void edited_capture()
{
    int *array = named_zeros<int>("edited_capture", WORDS);
    using Ask = CUresult(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                         const CUgraphNode **, size_t *);
    Ask *ask = driver_function<Ask>("cuStreamGetCaptureInfo");
    cudaGraphNode_t node;
    cudaGraph_t graph = capture([&] {
        CUstreamCaptureStatus status;
        const CUgraphNode *last;
        size_t count;
        add_one<<<GRID, BLOCK>>>(array, WORDS / 2);
        REQUIRE(!ask(cudaStreamPerThread, &status, nullptr, nullptr, &last, &count) && count == 1);
        node = *last;
    });
    run_and_edit(graph, node, array);
}

static void run_twice(cudaGraph_t graph, const int *array)
{
    size_t nodes_before, nodes_after;
    cudaGraphExec_t executable;
    CUDA(cudaGraphGetNodes(graph, nullptr, &nodes_before));
    CUDA(cudaGraphInstantiate(&executable, graph));
    CUDA(cudaGraphGetNodes(graph, nullptr, &nodes_after));
    CUDA(cudaGraphDestroy(graph));
    launch_twice(executable);
    REQUIRE(nodes_after == nodes_before && all_equal(array, WORDS, 2));
}

static void forked_graph()
{
    int *array = named_zeros<int>("forked_graph", WORDS);
    cudaStream_t side;
    cudaEvent_t event;
    CUDA(cudaStreamCreate(&side));
    CUDA(cudaEventCreate(&event));
    run_twice(capture([&] {
                  add_one<<<GRID, BLOCK>>>(array, WORDS / 2);
                  CUDA(cudaEventRecord(event));
                  CUDA(cudaStreamWaitEvent(side, event));
                  add_one<<<GRID, BLOCK>>>(array + WORDS / 2, WORDS / 4);
                  add_one<<<GRID, BLOCK, 0, side>>>(array + WORDS / 4 * 3, WORDS / 4);
                  CUDA(cudaEventRecord(event, side));
                  CUDA(cudaStreamWaitEvent(cudaStreamPerThread, event));
              }),
              array);
}

static void early_start_graph()
{
    int major, *array = named_zeros<int>("early_start_graph", WORDS);
    CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {GRID, BLOCK, 0, cudaStreamPerThread, &early, major >= 9};
    run_twice(capture([&] {
                  add_one<<<GRID, BLOCK>>>(array, WORDS / 2);
                  CUDA(cudaLaunchKernelEx(&config, add_one, array + WORDS / 2, WORDS / 2));
              }),
              array);
}

static void child_graph()
{
    int *array = named_zeros<int>("child_graph", WORDS);
    cudaGraph_t graph = capture_add_one(array);
    cudaGraphNode_t node;
    CUDA(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, capture_add_one(array + WORDS / 2)));
    run_twice(graph, array);
}

static void allocating_graph()
{
    int *array = named_zeros<int>("allocating_graph", WORDS), *scratch;
    run_twice(capture([&] {
                  CUDA(cudaMallocAsync(&scratch, MIB, cudaStreamPerThread));
                  add_one<<<GRID, BLOCK>>>(scratch, MIB / sizeof(int));
                  add_one<<<GRID, BLOCK>>>(array, WORDS);
                  CUDA(cudaFreeAsync(scratch, cudaStreamPerThread));
              }),
              array);
}

// Counts only if it was launched in clusters of two blocks, where the card has clusters.
__global__ void add_one_in_pairs(int *array, unsigned count)
{
#if __CUDA_ARCH__ >= 900
    if (cooperative_groups::this_cluster().num_blocks() != 2)
        return;
#endif
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        array[i]++;
}

__global__ void add_one_together(int *array, unsigned count)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    if (!grid.is_valid())
        return;
    grid.sync();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        array[i]++;
}

// So many launches that the array is worth fetching.
static void add_ten_in_every_way(int *array, unsigned count)
{
    int major;
    CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    cudaLaunchAttribute together = {cudaLaunchAttributeCooperative};
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    pairs.val.clusterDim = {2, 1, 1};
    together.val.cooperative = early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {GRID, BLOCK, 0, cudaStreamPerThread, &pairs, major >= 9};
    CUDA(cudaLaunchKernelEx(&config, add_one_in_pairs, array, count));
    config.attrs = &early;
    for (int i = 0; i < 8; i++)
        CUDA(cudaLaunchKernelEx(&config, add_one, array, count));
    config.attrs = &together;
    config.numAttrs = 1;
    CUDA(cudaLaunchKernelEx(&config, add_one_together, array, count));
}

// Its two child graphs use 256 MiB in turn, and it is updated half way.
static void large_graph()
{
    constexpr unsigned ARRAYS = 8, COUNT = 4 * WORDS;
    int *arrays[ARRAYS], *marks = named_zeros<int>("marks", 2);
    for (int *&array : arrays)
        array = named_zeros<int>("large_graph", COUNT);
    auto make = [&](int mark) {
        auto half = [&](unsigned first) {
            return capture([&] {
                for (unsigned i = first; i < first + ARRAYS / 2; i++)
                    add_ten_in_every_way(arrays[i], COUNT);
                CUDA(cudaMemsetAsync(marks, mark, sizeof *marks, cudaStreamPerThread));
                CUDA(cudaMemcpyAsync(marks + 1, marks, sizeof *marks, cudaMemcpyDeviceToDevice,
                                     cudaStreamPerThread));
            });
        };
        cudaGraph_t graph;
        cudaGraphNode_t first, second;
        CUDA(cudaGraphCreate(&graph, 0));
        CUDA(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, half(0)));
        CUDA(cudaGraphAddChildGraphNode(&second, graph, &first, 1, half(ARRAYS / 2)));
        return graph;
    };
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo outcome;
    CUDA(cudaGraphInstantiate(&executable, make(1)));
    launch_twice(executable);
    CUDA(cudaGraphExecUpdate(executable, make(2), &outcome));
    launch_twice(executable);
    for (int *array : arrays)
        REQUIRE(all_equal(array, COUNT, 40));
    REQUIRE(all_equal(marks, 2, 0x02020202));
}

int main(int argc, char **argv)
{
    const Case cases[] = {CASE(updated_graph),    CASE(built_graph),       CASE(edited_capture),
                          CASE(forked_graph),     CASE(early_start_graph), CASE(child_graph),
                          CASE(allocating_graph), CASE(large_graph)};
    return run_cases(cases, argc, argv);
}
