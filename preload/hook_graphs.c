/* Hooks on capturing, instantiating and launching graphs. */
#include "preload/hooks.h"
#include "preload/promotion.h"
#include "preload/unified.h"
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

static CUresult learn(CUresult result, const CUgraphExec *executable, CUgraph graph)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter() : NULL;
    if (!session)
        return result;
    umt_graphs_learn(&session->tracker, session->context, *executable, graph);
    return session_leave(session, result);
}

HOOK(instantiate, "cuGraphInstantiate", "_v2", 11000,
     (CUgraphExec * executable, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes),
     (executable, graph, culprit, log, log_bytes))
{
    return learn(real(executable, graph, culprit, log, log_bytes), executable, graph);
}

HOOK(instantiate_with_flags, "cuGraphInstantiateWithFlags", "", 11040,
     (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
     (executable, graph, flags))
{
    return learn(real(executable, graph, flags), executable, graph);
}

STREAM_HOOK(instantiate_with_parameters, "cuGraphInstantiateWithParams", "", "_ptsz", 12000,
            (CUgraphExec * executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
            (executable, graph, parameters))
{
    return learn(real(executable, graph, parameters), executable, graph);
}

HOOK(update, "cuGraphExecUpdate", "_v2", 12000,
     (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
     (executable, graph, outcome))
{
    return learn(real(executable, graph, outcome), &executable, graph);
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
