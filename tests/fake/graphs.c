/* Graphs that are one line of nodes. An executable is a copy of its graph. */
#include "tests/fake/work.h"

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

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    *type = hNode->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    for (size_t i = 0; i < FAKE_MAX_PARAMETERS; i++)
        hNode->value_addresses[i] = hNode->values[i];
    *nodeParams = hNode->kernel;
    nodeParams->kernelParams = hNode->value_addresses;
    return hNode->type == CU_GRAPH_NODE_TYPE_KERNEL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams)
{
    *nodeParams = (CUDA_MEMSET_NODE_PARAMS){
        .dst = hNode->to, .elementSize = 1, .width = hNode->bytes, .height = 1};
    return hNode->type == CU_GRAPH_NODE_TYPE_MEMSET ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    char values[FAKE_MAX_PARAMETERS][FAKE_MAX_PARAMETER_BYTES] = {0};
    for (size_t i = 0, bytes; (bytes = fake_parameter_bytes(nodeParams->func, i)); i++)
        memcpy(values[i], nodeParams->kernelParams[i], bytes);
    memcpy(hNode->values, values, sizeof values);
    hNode->kernel = *nodeParams;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    CUgraphNode node = *phGraphNode = fake_keep(sizeof *node);
    node->type = CU_GRAPH_NODE_TYPE_KERNEL;
    node->graph = hGraph;
    size_t at = numDependencies ? position_of(*dependencies) + 1 : 0;
    umt_vec_insert(&hGraph->nodes, at, node);
    return cuGraphKernelNodeSetParams(node, nodeParams);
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
    CUgraph executable = fake_keep(sizeof *executable);
    *phGraphExec = (CUgraphExec)executable;
    umt_vec_each (node, &hGraph->nodes) {
        if ((*node)->type == CU_GRAPH_NODE_TYPE_KERNEL && (*node)->kernel.func->is_instrumented &&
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
    CUresult result = CUDA_SUCCESS;
    umt_vec_each (node, &((CUgraph)hGraphExec)->nodes)
        result = result ? result : fake_submit(hStream, *node);
    return result;
}
