/* Hooks on the nodes that a program adds to a graph by hand. */
#include "preload/gate.h"
#include "preload/graph_memory.h"
#include "preload/graph_walk.h"
#include "preload/hooks.h"
#include "preload/no_managed.h"

#define ADD_PARAMETERS CUgraphNode *node, CUgraph graph, const CUgraphNode *after
#define ADD_ARGUMENTS node, graph, after

static CUresult name_allocation(CUresult result, const CUdeviceptr *address)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    graph_memory_name(session, *address);
    return session_leave(session, result);
}

#define ADD_ALLOCATION(wanted, call)                                                    \
    if (no_managed_refuses_type((wanted)->poolProps.allocType, "a managed graph node")) \
        return CUDA_ERROR_NOT_SUPPORTED;                                                \
    return name_allocation(call, &(wanted)->dptr);

static CUresult note_bodies(CUresult result, const CUgraphNode *node,
                            const CUgraphNodeParams *parameters)
{
    bool has_bodies = result == CUDA_SUCCESS && parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    struct session *session = has_bodies ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    graph_walk_note_bodies(*node, parameters->conditional.phGraph_out,
                           parameters->conditional.size);
    return session_leave(session, result);
}

#define ADD_NODE(call)                                                     \
    if (!parameters || parameters->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) { \
        gate_enter();                                                      \
        CUresult added = call;                                             \
        gate_step_out();                                                   \
        return note_bodies(added, node, parameters);                       \
    }                                                                      \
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

HOOK(add_node_v3, "cuGraphAddNode", "_v3", 13040,
     (ADD_PARAMETERS, const void *edges, size_t count, CUgraphNodeParams *parameters),
     (ADD_ARGUMENTS, edges, count, parameters))
{
    ADD_NODE(real(ADD_ARGUMENTS, edges, count, parameters));
}
