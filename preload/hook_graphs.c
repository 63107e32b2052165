/* Hooks on instantiating and launching executable graphs. */
#include "preload/executables.h"
#include "preload/gate.h"
#include "preload/graph_holds.h"
#include "preload/graph_memory.h"
#include "preload/graph_split.h"
#include "preload/hooks.h"
#include "tracker/graph_repeats.h"
#include "tracker/graphs.h"
#include "tracker/locking.h"

/* A call that makes or updates an executable. It may load kernels, and so wait for the GPU. */
struct build {
    CUgraph graph;
    CUgraphExec *executable; /* as the call leaves it */
    bool is_new;
    unsigned long long flags;
    struct graph_memory *memory;
    struct graph_holds *holds;
    struct session *session;
    struct umt_context *context;
    struct umt_graph_draft draft;
};

/* Lets go of the mutex. */
static void begin_attempt(struct build *build, bool with_probes)
{
    struct umt_tracker *tracker = &build->session->tracker;
    if (tracker->follows_work)
        build->draft =
            umt_graphs_prepare(tracker, build->session->context, build->graph, with_probes);
    build->context = umt_tracker_unlock(tracker);
}

static void begin_build(struct build *build)
{
    bool is_for_kernels = build->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    if (is_for_kernels)
        graph_split_forbid();
    build->holds = graph_holds_for_graph(build->graph);
    gate_enter();
    build->session = session_enter();
    if (build->session)
        begin_attempt(build, !is_for_kernels);
}

/* False if the driver refused the graph with probes, and is to be asked again without. */
static bool end_attempt(struct build *build, CUresult result)
{
    if (!build->session)
        return true;
    struct umt_tracker *tracker = &build->session->tracker;
    umt_tracker_relock(tracker, build->context);
    if (!tracker->follows_work)
        return true;
    CUgraphExec executable = result == CUDA_SUCCESS ? *build->executable : NULL;
    bool is_over = executable || !build->draft.loan.nodes.count;
    if (executable && build->is_new) /* one that ended with its context may have had this handle */
        umt_graphs_forget(tracker, executable);
    umt_graphs_finish(&build->draft, executable);
    if (executable && build->is_new)
        umt_graph_repeats_offer(tracker, build->context, executable, build->graph, build->flags);
    if (!is_over)
        begin_attempt(build, false);
    return is_over;
}

static CUresult end_build(struct build *build, CUresult result)
{
    struct session *session = build->session;
    CUgraphExec executable = result == CUDA_SUCCESS ? *build->executable : NULL;
    if (session && executable && build->is_new)
        executables_forget(session, executable);
    if (session && executable && umt_backend_traits(session->settings.backend)->follows_launches)
        executables_note(session, executable, build->graph);
    if (session)
        session_leave(session, result);
    gate_step_out();
    graph_holds_keep(build->holds, executable, NULL);
    graph_memory_keep(build->memory, executable);
    return result;
}

#define BUILD_EXECUTABLE(executable, is_new, given_flags, call)             \
    struct build build = {graph, executable, is_new, .flags = given_flags}; \
    if (!graph_memory_count(graph, &build.memory))                          \
        return CUDA_ERROR_OUT_OF_MEMORY;                                    \
    begin_build(&build);                                                    \
    CUresult result;                                                        \
    do                                                                      \
        result = call;                                                      \
    while (!end_attempt(&build, result));                                   \
    return end_build(&build, result)

HOOK(instantiate, "cuGraphInstantiate", "_v2", 11000,
     (CUgraphExec * executable, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes),
     (executable, graph, culprit, log, log_bytes))
{
    BUILD_EXECUTABLE(executable, true, 0, real(executable, graph, culprit, log, log_bytes));
}

HOOK(instantiate_with_flags, "cuGraphInstantiateWithFlags", "", 11040,
     (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
     (executable, graph, flags))
{
    BUILD_EXECUTABLE(executable, true, flags, real(executable, graph, flags));
}

STREAM_HOOK(instantiate_with_parameters, "cuGraphInstantiateWithParams", "", "_ptsz", 12000,
            (CUgraphExec * executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
            (executable, graph, parameters))
{
    BUILD_EXECUTABLE(executable, true, parameters ? parameters->flags : 0,
                     real(executable, graph, parameters));
}

HOOK(update, "cuGraphExecUpdate", "", 10020,
     (CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
      CUgraphExecUpdateResult *outcome),
     (executable, graph, culprit, outcome))
{
    BUILD_EXECUTABLE(&executable, false, 0, real(executable, graph, culprit, outcome));
}

HOOK(update_v2, "cuGraphExecUpdate", "_v2", 12000,
     (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
     (executable, graph, outcome))
{
    BUILD_EXECUTABLE(&executable, false, 0, real(executable, graph, outcome));
}

HOOK(destroy, "cuGraphExecDestroy", "", 10000, (CUgraphExec executable), (executable))
{
    graph_holds_keep(NULL, executable, NULL);
    graph_memory_keep(NULL, executable);
    struct session *session = session_enter_if_started();
    if (session) {
        umt_graphs_forget(&session->tracker, executable);
        executables_forget(session, executable);
        session_leave(session, CUDA_SUCCESS);
    }
    return real(executable);
}

static CUresult launch_graph(const struct umt_launch_call *call)
{
    __typeof__(cuGraphLaunch) *launch = call->driver_function;
    return launch(call->graph, call->config.hStream);
}

STREAM_HOOK(graph_launch, "cuGraphLaunch", "", "_ptsz", 10000,
            (CUgraphExec executable, CUstream stream), (executable, stream))
{
    CUresult result = graph_split_launch(
        &(struct umt_launch_call){.config.hStream = explicit_stream(stream, per_thread),
                                  .launch = launch_graph,
                                  .driver_function = real,
                                  .graph = executable});
    return graph_memory_launched(executable, result);
}
