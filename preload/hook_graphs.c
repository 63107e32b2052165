/* Hooks on capturing, instantiating and launching graphs. */
#include "preload/hooks.h"
#include "preload/promotion.h"
#include "preload/unified.h"
#include "tracker/graph_repeats.h"
#include "tracker/graphs.h"

static CUresult count_capture(CUresult result, bool begins)
{
    struct session *session = session_enter_anywhere();
    if (!session)
        return result;
    if (begins)
        session->captures += result == CUDA_SUCCESS;
    else
        session->captures -= session->captures && result != CUDA_ERROR_ILLEGAL_STATE;
    return session_leave(session, result);
}

STREAM_HOOK(begin_capture, "cuStreamBeginCapture", "_v2", "_ptsz", 10010,
            (CUstream stream, CUstreamCaptureMode mode), (stream, mode))
{
    return count_capture(real(stream, mode), true);
}

STREAM_HOOK(begin_capture_to_graph, "cuStreamBeginCaptureToGraph", "", "_ptsz", 12030,
            (CUstream stream, CUgraph graph, const CUgraphNode *after, const void *edges,
             size_t count, CUstreamCaptureMode mode),
            (stream, graph, after, edges, count, mode))
{
    return count_capture(real(stream, graph, after, edges, count, mode), true);
}

STREAM_HOOK(end_capture, "cuStreamEndCapture", "", "_ptsz", 10000,
            (CUstream stream, CUgraph *graph), (stream, graph))
{
    return count_capture(real(stream, graph), false);
}

static struct session *enter_if_followed(void)
{
    struct session *session = session_enter();
    if (!session || session->tracker.follows_work)
        return session;
    session_leave(session, CUDA_SUCCESS);
    return NULL;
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
    struct session *session = enter_if_followed();                                       \
    if (!session)                                                                        \
        return call;                                                                     \
    for (bool with_probes = !((flags)&CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);;       \
         with_probes = false) {                                                          \
        struct umt_graph_draft draft =                                                   \
            umt_graphs_prepare(&session->tracker, session->context, graph, with_probes); \
        CUresult result = call;                                                          \
        bool had_probes = draft.loan.nodes.count;                                        \
        finish_build(session, &draft, result ? NULL : (executable), is_new, flags);      \
        if (result == CUDA_SUCCESS || !had_probes)                                       \
            return session_leave(session, result);                                       \
    }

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
    struct session *session = session_enter_if_started();
    if (!session)
        return real(executable);
    umt_graphs_forget(&session->tracker, executable);
    return session_leave(session, real(executable));
}

STREAM_HOOK(graph_launch, "cuGraphLaunch", "", "_ptsz", 10000,
            (CUgraphExec executable, CUstream stream), (executable, stream))
{
    struct session *session = session_enter_for_work();
    if (!session)
        return real(executable, stream);
    unified_record_cpu_touches();
    return session_leave(
        session,
        promotion_launch_graph(session, executable, explicit_stream(stream, per_thread), real));
}
