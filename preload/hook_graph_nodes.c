/* Hooks on the nodes that a program adds to a graph by hand. */
#include "preload/budget.h"
#include "preload/gate.h"
#include "preload/graph_walk.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/no_managed.h"

#define ADD_PARAMETERS CUgraphNode *node, CUgraph graph, const CUgraphNode *after
#define ADD_ARGUMENTS node, graph, after

/* Else the driver refuses the node, or its memory is not the device's. */
static bool is_on_device(const CUmemPoolProps *properties)
{
    struct session *session = session_enter_anywhere();
    if (!session)
        return false;
    int count = 0;
    session_leave(session, session->cu.cuDeviceGetCount(&count));
    return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
           (unsigned)properties->location.id < (unsigned)count;
}

static CUresult track(CUresult result, CUdevice ordinal, CUdeviceptr address, size_t bytes)
{
    struct session *session = session_enter_anywhere();
    budget_unreserve(session, ordinal, bytes);
    if (result == CUDA_SUCCESS)
        memory_track(session, (struct umt_allocation){.address = address,
                                                      .bytes = bytes,
                                                      .kind = UMT_MEMORY_MAPPED,
                                                      .device = ordinal,
                                                      .charged_bytes = bytes});
    return session_leave(session, result);
}

/* A graph's memory is the driver's, so other data make way for it. */
#define ADD_ALLOCATION(wanted, call)                                                          \
    const CUmemPoolProps *properties = &(wanted)->poolProps;                                  \
    if (no_managed_refuses_type(properties->allocType, "a managed graph node"))               \
        return CUDA_ERROR_NOT_SUPPORTED;                                                      \
    if (!is_on_device(properties))                                                            \
        return call;                                                                          \
    if (!budget_reserve(properties->location.id, (wanted)->bytesize, "a graph's allocation")) \
        return CUDA_ERROR_OUT_OF_MEMORY;                                                      \
    CUresult result = call;                                                                   \
    return track(result, properties->location.id, (wanted)->dptr, (wanted)->bytesize);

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
