/* What graphs allocate. A node has its address from the start, and memory from each launch. All
 * graphs draw on one reserve of the first GPU's, as if they ran in turn, which only a trim gives
 * back. */
#include "tests/fake/graphs.h"
#include "tests/fake/managed.h"

static uint64_t used_bytes, reserved_bytes, unfinished_nodes;

bool fake_run_memory_node(struct fake_work *work)
{
    (void)work;
    unfinished_nodes--;
    return true;
}

/* One that follows a free takes its address, if it fits. */
CUresult fake_add_allocation_node(CUgraph graph, CUdeviceptr *address, uint64_t bytes)
{
    const struct fake_work *last =
        graph->nodes.count ? &graph->nodes.items[graph->nodes.count - 1]->work : NULL;
    const struct fake_range *range =
        last && last->run == fake_run_memory_node && !last->bytes ? fake_range_at(last->to) : NULL;
    if (!range || range->bytes < bytes)
        range = fake_place_range((struct fake_range){
            .bytes = bytes, .kind = FAKE_DEVICE, .file = -1, .is_graphs = true});
    *address = range->address;
    fake_add_node(
        graph, graph->nodes.count,
        &(struct fake_work){fake_run_memory_node, "an allocation", .to = *address, .bytes = bytes});
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                const CUgraphNode *dependencies, size_t numDependencies,
                                CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    FAKE_LOCKED;
    (void)dependencies, (void)numDependencies;
    fake_log_pool_call("cuGraphAddMemAllocNode", nodeParams->poolProps.allocType);
    if (!nodeParams->bytesize)
        return CUDA_SUCCESS;
    FAKE_TRY(fake_add_allocation_node(hGraph, &nodeParams->dptr, nodeParams->bytesize));
    *phGraphNode = hGraph->nodes.items[hGraph->nodes.count - 1];
    return CUDA_SUCCESS;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out)
{
    *params_out = (CUDA_MEM_ALLOC_NODE_PARAMS){
        {CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
        .bytesize = hNode->work.bytes,
        .dptr = hNode->work.to};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode hNode, CUdeviceptr *dptr_out)
{
    *dptr_out = hNode->work.to;
    return CUDA_SUCCESS;
}

CUresult fake_free_graph_memory(struct fake_range *range)
{
    if (!range->allocated_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    used_bytes -= range->allocated_bytes;
    range->allocated_bytes = 0;
    return CUDA_SUCCESS;
}

CUresult fake_submit_memory_node(CUstream stream, const struct fake_work *work)
{
    FAKE_TRY(fake_resolve(&stream));
    if (stream->capture)
        return fake_submit(stream, work);
    struct fake_range *range = fake_range_at(work->to);
    if (!work->bytes)
        FAKE_TRY(fake_free_graph_memory(range));
    if (range->allocated_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (used_bytes + work->bytes > reserved_bytes) {
        FAKE_TRY(fake_charge(0, used_bytes + work->bytes - reserved_bytes));
        reserved_bytes = used_bytes + work->bytes;
    }
    used_bytes += range->allocated_bytes = work->bytes;
    unfinished_nodes++;
    return fake_submit(stream, work);
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    FAKE_LOCKED;
    fake_log("cuDeviceGraphMemTrim");
    if (!unfinished_nodes) {
        fake_refund(0, reserved_bytes - used_bytes);
        reserved_bytes = used_bytes;
    }
    return fake_check_device(device);
}
