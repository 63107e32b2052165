/* Hooks on the nodes that a program adds to a graph, or edits there, by hand. */
#include "preload/graph_nodes.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/no_managed.h"

#define ADD_PARAMETERS CUgraphNode *node, CUgraph graph, const CUgraphNode *after
#define ADD_ARGUMENTS node, graph, after

HOOK(add_copy, "cuGraphAddMemcpyNode", "", 10000,
     (ADD_PARAMETERS, size_t count, const CUDA_MEMCPY3D *copy, CUcontext context),
     (ADD_ARGUMENTS, count, copy, context))
{
    graph_nodes_hold_copy(copy);
    return real(ADD_ARGUMENTS, count, copy, context);
}

HOOK(add_memset, "cuGraphAddMemsetNode", "", 10000,
     (ADD_PARAMETERS, size_t count, const CUDA_MEMSET_NODE_PARAMS *memset, CUcontext context),
     (ADD_ARGUMENTS, count, memset, context))
{
    graph_nodes_hold_memset(memset);
    return real(ADD_ARGUMENTS, count, memset, context);
}

HOOK(set_copy, "cuGraphMemcpyNodeSetParams", "", 10000,
     (CUgraphNode node, const CUDA_MEMCPY3D *copy), (node, copy))
{
    graph_nodes_hold_copy(copy);
    return real(node, copy);
}

HOOK(set_memset, "cuGraphMemsetNodeSetParams", "", 10000,
     (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *memset), (node, memset))
{
    graph_nodes_hold_memset(memset);
    return real(node, memset);
}

HOOK(set_node, "cuGraphNodeSetParams", "", 12020, (CUgraphNode node, CUgraphNodeParams *parameters),
     (node, parameters))
{
    graph_nodes_hold(parameters);
    return real(node, parameters);
}

/* A graph's memory is the driver's, so other data make way for it. */
static CUresult admit(const CUmemPoolProps *properties, size_t bytes)
{
    if (no_managed_refuses_type(properties->allocType, "a managed graph node"))
        return CUDA_ERROR_NOT_SUPPORTED;
    return properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
                   memory_make_room(properties->location.id, bytes, "a graph's allocation")
               ? CUDA_SUCCESS
               : CUDA_ERROR_OUT_OF_MEMORY;
}

static void track(const CUmemPoolProps *properties, CUdeviceptr address, size_t bytes)
{
    struct session *session =
        properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? session_enter_anywhere() : NULL;
    if (!session)
        return;
    memory_track(session, (struct umt_allocation){.address = address,
                                                  .bytes = bytes,
                                                  .kind = UMT_MEMORY_MAPPED,
                                                  .device = properties->location.id,
                                                  .charged_bytes = bytes});
    session_leave(session, CUDA_SUCCESS);
}

#define ADD_ALLOCATION(wanted, call)                                     \
    CUresult result = admit(&(wanted)->poolProps, (wanted)->bytesize);   \
    if (result == CUDA_SUCCESS)                                          \
        result = call;                                                   \
    if (result == CUDA_SUCCESS)                                          \
        track(&(wanted)->poolProps, (wanted)->dptr, (wanted)->bytesize); \
    return result;

#define ADD_NODE(call)                                                   \
    graph_nodes_hold(parameters);                                        \
    if (!parameters || parameters->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) \
        return call;                                                     \
    ADD_ALLOCATION(&parameters->alloc, call)

HOOK(add_alloc_node, "cuGraphAddMemAllocNode", "", 11040,
     (ADD_PARAMETERS, size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters),
     (ADD_ARGUMENTS, count, parameters))
{
    if (!parameters)
        return real(ADD_ARGUMENTS, count, parameters);
    ADD_ALLOCATION(parameters, real(ADD_ARGUMENTS, count, parameters))
}

HOOK(add_node, "cuGraphAddNode", "", 12020,
     (ADD_PARAMETERS, size_t count, CUgraphNodeParams *parameters),
     (ADD_ARGUMENTS, count, parameters))
{
    ADD_NODE(real(ADD_ARGUMENTS, count, parameters));
}

HOOK(add_node_v2, "cuGraphAddNode", "_v2", 12030,
     (ADD_PARAMETERS, const void *edges, size_t count, CUgraphNodeParams *parameters),
     (ADD_ARGUMENTS, edges, count, parameters))
{
    ADD_NODE(real(ADD_ARGUMENTS, edges, count, parameters));
}
