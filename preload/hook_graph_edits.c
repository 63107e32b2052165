/* Hooks on edits of one node of an executable graph. Each comes down to the general form. */
#include "preload/executables.h"
#include "preload/graph_holds.h"
#include "preload/hooks.h"
#include "preload/session.h"
#include "tracker/copies.h"
#include "tracker/graph_repeats.h"
#include "tracker/graphs.h"

static void record_edit(struct session *session, CUgraphExec executable, CUgraphNode node,
                        const CUgraphNodeParams *now)
{
    struct umt_tracker *tracker = &session->tracker;
    CUDA_KERNEL_NODE_PARAMS call;
    CUDA_MEMSET_NODE_PARAMS fill;
    _Static_assert(sizeof call == sizeof now->kernel, "two names for one layout");
    if (now->type == CU_GRAPH_NODE_TYPE_KERNEL)
        umt_graphs_edited(tracker, session->context, executable, node,
                          memcpy(&call, &now->kernel, sizeof call));
    else if (now->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        umt_graphs_copy_edited(tracker, executable, node, umt_copy_of_3d(&now->memcpy.copyParams));
    else if (now->type == CU_GRAPH_NODE_TYPE_MEMSET)
        umt_graphs_copy_edited(tracker, executable, node,
                               umt_copy_of_memset(memcpy(&fill, &now->memset, sizeof fill)));
    else if (now->type == CU_GRAPH_NODE_TYPE_GRAPH)
        umt_graphs_child_edited(tracker, session->context, executable, node, now->graph.graph);
}

static CUresult follow(CUresult result, CUgraphExec executable, CUgraphNode node,
                       const CUgraphNodeParams *now)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    /* An edit needs no current context, but the unprobed executable must go in any case. */
    umt_graph_repeats_withdraw(&session->tracker, executable);
    if (session->tracker.follows_work && session->context)
        record_edit(session, executable, node, now);
    executables_edited(session, executable, node, now);
    return session_leave(session, result);
}

/* For the calls whose parameters are the first `bytes` of the general form's. */
static CUgraphNodeParams general_form(CUgraphNodeType type, const void *parameters, size_t bytes)
{
    CUgraphNodeParams general = {.type = parameters ? type : CU_GRAPH_NODE_TYPE_EMPTY};
    if (parameters)
        memcpy(general.reserved1, parameters, bytes);
    return general;
}

#define EDIT(general, call)                                                             \
    const CUgraphNodeParams now = general;                                              \
    bool holds_memory = now.type != CU_GRAPH_NODE_TYPE_KERNEL;                          \
    struct graph_holds *holds = holds_memory ? graph_holds_for_edit(node, &now) : NULL; \
    CUresult result = call;                                                             \
    if (holds)                                                                          \
        graph_holds_keep(holds, result == CUDA_SUCCESS ? executable : NULL, node);      \
    return follow(result, executable, node, &now)

HOOK(edit_node, "cuGraphExecNodeSetParams", "", 12020,
     (CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *parameters),
     (executable, node, parameters))
{
    EDIT(parameters ? *parameters : general_form(CU_GRAPH_NODE_TYPE_EMPTY, NULL, 0),
         real(executable, node, parameters));
}

HOOK(edit_kernel, "cuGraphExecKernelNodeSetParams", "", 10010,
     (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *call),
     (executable, node, call))
{
    EDIT(general_form(CU_GRAPH_NODE_TYPE_KERNEL, call, sizeof *call), real(executable, node, call));
}

HOOK(edit_kernel_v2, "cuGraphExecKernelNodeSetParams", "_v2", 12000,
     (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *call),
     (executable, node, call))
{
    EDIT(general_form(CU_GRAPH_NODE_TYPE_KERNEL, call, sizeof *call), real(executable, node, call));
}

HOOK(edit_memset, "cuGraphExecMemsetNodeSetParams", "", 10020,
     (CUgraphExec executable, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill,
      CUcontext context),
     (executable, node, fill, context))
{
    EDIT(general_form(CU_GRAPH_NODE_TYPE_MEMSET, fill, sizeof *fill),
         real(executable, node, fill, context));
}

static CUgraphNodeParams general_copy(const CUDA_MEMCPY3D *copy)
{
    return copy ? (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy}
                : general_form(CU_GRAPH_NODE_TYPE_EMPTY, NULL, 0);
}

HOOK(edit_copy, "cuGraphExecMemcpyNodeSetParams", "", 10020,
     (CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D *copy, CUcontext context),
     (executable, node, copy, context))
{
    EDIT(general_copy(copy), real(executable, node, copy, context));
}

HOOK(edit_child, "cuGraphExecChildGraphNodeSetParams", "", 11010,
     (CUgraphExec executable, CUgraphNode node, CUgraph child), (executable, node, child))
{
    EDIT(general_form(CU_GRAPH_NODE_TYPE_GRAPH, &child, sizeof(CUgraph)),
         real(executable, node, child));
}

HOOK(enable_node, "cuGraphNodeSetEnabled", "", 11060,
     (CUgraphExec executable, CUgraphNode node, unsigned is_enabled),
     (executable, node, is_enabled))
{
    CUresult result = real(executable, node, is_enabled);
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    umt_graph_repeats_withdraw(&session->tracker, executable);
    umt_graphs_enabled(&session->tracker, executable, node, is_enabled);
    executables_enabled(executable, node, is_enabled);
    return session_leave(session, result);
}
