/* Hooks on instantiating and launching executable graphs. */
#include "preload/budget.h"
#include "preload/graph_holds.h"
#include "preload/graph_pointers.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/work.h"
#include "tracker/graph_repeats.h"
#include "tracker/graphs.h"

/* Leaves the session. What a capture allocated may have overdrawn the budget. */
static CUresult end_build(struct session *session, struct graph_holds *holds,
                          CUgraphExec executable, CUgraph graph, CUresult result)
{
    CUdevice ordinal = session->context->device;
    if (executable && umt_backend_traits(session->settings.backend)->follows_launches)
        graph_pointers_note(session, executable, graph);
    session_leave(session, result);
    graph_holds_keep(holds, executable, NULL);
    if (executable)
        budget_reserve(ordinal, 0, NULL);
    return result;
}

static void finish_build(struct session *session, struct umt_graph_draft *draft,
                         CUgraphExec executable, bool is_new, unsigned long long flags)
{
    if (executable && is_new) /* one that ended with its context may have had this handle */
        umt_graphs_forget(&session->tracker, executable);
    umt_graphs_finish(draft, executable);
    if (executable && is_new)
        umt_graph_repeats_offer(&session->tracker, session->context, executable, draft->loan.graph,
                                flags);
}

/* If the driver refuses the graph with probes, it is asked again without. */
#define BUILD_EXECUTABLE(executable, is_new, flags, call)                                \
    struct graph_holds *holds = graph_holds_for_graph(graph);                            \
    struct session *session = session_enter();                                           \
    if (!session) {                                                                      \
        CUresult result = call;                                                          \
        graph_holds_keep(holds, result ? NULL : (executable), NULL);                     \
        return result;                                                                   \
    }                                                                                    \
    CUresult result = session->tracker.follows_work ? CUDA_ERROR_UNKNOWN : (call);       \
    bool with_probes = !((flags)&CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);             \
    for (bool tries = session->tracker.follows_work; tries; with_probes = false) {       \
        struct umt_graph_draft draft =                                                   \
            umt_graphs_prepare(&session->tracker, session->context, graph, with_probes); \
        result = call;                                                                   \
        tries = result != CUDA_SUCCESS && draft.loan.nodes.count;                        \
        finish_build(session, &draft, result ? NULL : (executable), is_new, flags);      \
    }                                                                                    \
    return end_build(session, holds, result ? NULL : (executable), graph, result)

HOOK(instantiate, "cuGraphInstantiate", "_v2", 11000,
     (CUgraphExec * executable, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes),
     (executable, graph, culprit, log, log_bytes))
{
    BUILD_EXECUTABLE(*executable, true, 0, real(executable, graph, culprit, log, log_bytes));
}

HOOK(instantiate_with_flags, "cuGraphInstantiateWithFlags", "", 11040,
     (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
     (executable, graph, flags))
{
    BUILD_EXECUTABLE(*executable, true, flags, real(executable, graph, flags));
}

STREAM_HOOK(instantiate_with_parameters, "cuGraphInstantiateWithParams", "", "_ptsz", 12000,
            (CUgraphExec * executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
            (executable, graph, parameters))
{
    BUILD_EXECUTABLE(*executable, true, parameters ? parameters->flags : 0,
                     real(executable, graph, parameters));
}

HOOK(update, "cuGraphExecUpdate", "", 10020,
     (CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
      CUgraphExecUpdateResult *outcome),
     (executable, graph, culprit, outcome))
{
    BUILD_EXECUTABLE(executable, false, 0, real(executable, graph, culprit, outcome));
}

HOOK(update_v2, "cuGraphExecUpdate", "_v2", 12000,
     (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
     (executable, graph, outcome))
{
    BUILD_EXECUTABLE(executable, false, 0, real(executable, graph, outcome));
}

HOOK(destroy, "cuGraphExecDestroy", "", 10000, (CUgraphExec executable), (executable))
{
    graph_holds_keep(NULL, executable, NULL);
    struct session *session = session_enter_if_started();
    if (!session)
        return real(executable);
    umt_graphs_forget(&session->tracker, executable);
    graph_pointers_forget(executable);
    return session_leave(session, real(executable));
}

static CUresult launch_graph(const struct umt_launch_call *call)
{
    __typeof__(cuGraphLaunch) *launch = call->driver_function;
    return launch(call->graph, call->config.hStream);
}

STREAM_HOOK(graph_launch, "cuGraphLaunch", "", "_ptsz", 10000,
            (CUgraphExec executable, CUstream stream), (executable, stream))
{
    return work_launch(
        &(struct umt_launch_call){.config.hStream = explicit_stream(stream, per_thread),
                                  .launch = launch_graph,
                                  .driver_function = real,
                                  .graph = executable});
}
