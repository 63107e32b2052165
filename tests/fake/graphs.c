/* Graphs that are one line of nodes. An executable is a copy of its graph. */
#include "tests/fake/graphs.h"

static size_t position_of(CUgraphNode node)
{
    size_t at = 0;
    while (node->graph->nodes.items[at] != node)
        at++;
    return at;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    for (size_t i = 0; nodes && i < UMT_MIN(*numNodes, hGraph->nodes.count); i++)
        nodes[i] = hGraph->nodes.items[i];
    *numNodes = hGraph->nodes.count;
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    *phGraph = fake_keep(sizeof **phGraph);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    umt_vec_free(&hGraph->nodes);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

static void set_work(CUgraphNode node, const struct fake_work *work)
{
    node->work = *work;
    if (work->data)
        node->work.data = memcpy(fake_keep(work->data_bytes + 1), work->data, work->data_bytes);
}

CUgraphNode fake_add_node(CUgraph graph, size_t position, const struct fake_work *work)
{
    CUgraphNode node = fake_keep(sizeof *node);
    set_work(node, work);
    node->graph = graph;
    umt_vec_insert(&graph->nodes, position, node);
    return node;
}

/* It goes after the last node that it depends on. */
static CUgraphNode add_after(CUgraph graph, const CUgraphNode *dependencies, size_t count,
                             const struct fake_work *work)
{
    size_t at = 0;
    for (size_t i = 0; i < count; i++)
        at = UMT_MAX(at, position_of(dependencies[i]) + 1);
    return fake_add_node(graph, at, work);
}

static CUgraphNodeType type_of(CUgraphNode node)
{
    if (node->work.run == fake_run_memory_node)
        return node->work.bytes ? CU_GRAPH_NODE_TYPE_MEM_ALLOC : CU_GRAPH_NODE_TYPE_MEM_FREE;
    return node->body                          ? CU_GRAPH_NODE_TYPE_CONDITIONAL
           : node->work.kernel.func            ? CU_GRAPH_NODE_TYPE_KERNEL
           : node->work.run == fake_run_copy   ? CU_GRAPH_NODE_TYPE_MEMCPY
           : node->work.run == fake_run_memset ? CU_GRAPH_NODE_TYPE_MEMSET
           : node->work.data                   ? CU_GRAPH_NODE_TYPE_HOST
                                               : CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    *type = type_of(hNode);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    if (type_of(hNode) != CU_GRAPH_NODE_TYPE_KERNEL)
        return CUDA_ERROR_INVALID_VALUE;
    fake_point_to_parameters(&hNode->work, hNode->parameters);
    *nodeParams = hNode->work.kernel;
    nodeParams->kernelParams = hNode->parameters;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       CUkernelNodeAttrValue *value_out)
{
    (void)attr;
    *value_out = (CUkernelNodeAttrValue){0};
    return type_of(hNode) == CU_GRAPH_NODE_TYPE_KERNEL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams)
{
    const struct fake_work *work = &hNode->work;
    if (type_of(hNode) != CU_GRAPH_NODE_TYPE_MEMSET)
        return CUDA_ERROR_INVALID_VALUE;
    *nodeParams = (CUDA_MEMSET_NODE_PARAMS){.dst = work->to,
                                            .value = (unsigned)work->from,
                                            .elementSize = work->variant,
                                            .width = work->bytes / work->variant,
                                            .height = 1};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams)
{
    *nodeParams = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                  .srcDevice = hNode->work.from,
                                  .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                  .dstDevice = hNode->work.to,
                                  .WidthInBytes = hNode->work.bytes,
                                  .Height = 1,
                                  .Depth = 1};
    return type_of(hNode) == CU_GRAPH_NODE_TYPE_MEMCPY ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    struct fake_work work;
    char values[FAKE_MAX_PARAMETER_BYTES];
    FAKE_TRY(fake_describe_launch(&work, nodeParams, values));
    set_work(hNode, &work);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    struct fake_work work;
    char values[FAKE_MAX_PARAMETER_BYTES];
    FAKE_TRY(fake_describe_launch(&work, nodeParams, values));
    *phGraphNode = add_after(hGraph, dependencies, numDependencies, &work);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemsetNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    FAKE_LOCKED;
    struct fake_work work;
    FAKE_TRY(fake_check_context(ctx));
    if (memsetParams->height != 1)
        return CUDA_ERROR_NOT_SUPPORTED;
    FAKE_TRY(fake_describe_memset(&work, memsetParams->dst, memsetParams->value,
                                  memsetParams->elementSize, memsetParams->width));
    *phGraphNode = add_after(hGraph, dependencies, numDependencies, &work);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    FAKE_LOCKED;
    struct fake_work work;
    const CUDA_MEMCPY3D *copy = copyParams;
    FAKE_TRY(fake_check_context(ctx));
    if (copy->Height != 1 || copy->Depth != 1)
        return CUDA_ERROR_NOT_SUPPORTED;
    uint64_t to =
        copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice;
    uint64_t from =
        copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice;
    FAKE_TRY(fake_describe_copy(&work, to + copy->dstXInBytes, from + copy->srcXInBytes,
                                copy->WidthInBytes));
    *phGraphNode = add_after(hGraph, dependencies, numDependencies, &work);
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(add_node, "cuGraphAddNode_v2", CUgraphNode *node, CUgraph graph,
            const CUgraphNode *after, const void *edges, size_t count,
            CUgraphNodeParams *parameters)
{
    if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL || edges)
        return CUDA_ERROR_NOT_SUPPORTED;
    *node = add_after(graph, after, count, &(struct fake_work){.name = "a condition"});
    parameters->conditional.phGraph_out = &(*node)->body;
    return cuGraphCreate(&(*node)->body, 0);
}

CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    size_t at = position_of(hNode);
    umt_vec_remove(&hNode->graph->nodes, at);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode hNode, CUgraphNode *dependentNodes,
                                         CUgraphEdgeData *edgeData, size_t *numDependentNodes)
{
    size_t next = position_of(hNode) + 1;
    *numDependentNodes = next < hNode->graph->nodes.count;
    if (dependentNodes && *numDependentNodes) {
        *dependentNodes = hNode->graph->nodes.items[next];
        *edgeData = (CUgraphEdgeData){0};
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    bool is_implied = (*to)->graph == hGraph && position_of(*from) < position_of(*to);
    return is_implied && !edgeData && numDependencies == 1 ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    fake_wait_to_load();
    CUgraph executable = fake_keep(sizeof *executable);
    *phGraphExec = (CUgraphExec)executable;
    umt_vec_each (node, &hGraph->nodes) {
        if ((*node)->work.kernel.func && (*node)->work.kernel.func->is_instrumented &&
            fake_quirk("graphs-refuse-probes"))
            return CUDA_ERROR_INVALID_VALUE;
        CUgraphNode copy = fake_keep(sizeof *copy);
        *copy = **node;
        copy->source = *node;
        umt_vec_push(&executable->nodes, copy);
    }
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    umt_vec_each (copy, &((CUgraph)hGraphExec)->nodes)
        if ((*copy)->source == hNode)
            return cuGraphKernelNodeSetParams(*copy, nodeParams);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_wait_for_room(hStream));
    umt_vec_each (node, &((CUgraph)hGraphExec)->nodes)
        if ((*node)->work.run == fake_run_memory_node)
            FAKE_TRY(fake_submit_memory_node(hStream, &(*node)->work));
        else if (!(*node)->is_disabled)
            FAKE_TRY((*node)->body ? cuGraphLaunch((CUgraphExec)(*node)->body, hStream)
                                   : fake_submit(hStream, &(*node)->work));
    return CUDA_SUCCESS;
}
