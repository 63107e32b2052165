#include "tracker/graphs.h"

#include "ptxrewrite/instrument.h"
#include "tracker/launches.h"

struct walk {
    struct umt_tracker *tracker;
    struct umt_context *context;
    struct umt_graph_steps *steps;
};

static void add_graph(struct walk walk, CUgraph graph);

static struct umt_launch twin_launch(struct walk walk, const char *name, const char *suffix,
                                     const CUDA_KERNEL_NODE_PARAMS *node)
{
    char *original = umt_strndup(name, (size_t)(suffix - name));
    struct umt_launch launch = {.kernel = umt_kernels_id(walk.tracker, original, NULL),
                                .flags = UMT_LAUNCH_PROBED,
                                .device = walk.context->device,
                                .grid = {node->gridDimX, node->gridDimY, node->gridDimZ},
                                .block = {node->blockDimX, node->blockDimY, node->blockDimZ}};
    free(original);
    return launch;
}

static struct umt_launch untraced_launch(struct walk walk, CUfunction handle,
                                         const CUDA_KERNEL_NODE_PARAMS *node)
{
    const struct umt_tracked_kernel *kernel = umt_kernels_find(walk.tracker, walk.context, handle);
    if (kernel->twin)
        umt_tracker_warn(walk.tracker,
                         "%s runs untraced in a graph; only stream capture puts probes in a graph",
                         kernel->name);
    struct umt_launch_call call = {
        .config = {node->gridDimX, node->gridDimY, node->gridDimZ, node->blockDimX, node->blockDimY,
                   node->blockDimZ, .hStream = CU_STREAM_LEGACY},
        .parameters = node->kernelParams,
        .extra = node->extra,
    };
    return umt_launches_describe(walk.tracker, walk.context, kernel, &call);
}

static void add_kernel(struct walk walk, const CUDA_KERNEL_NODE_PARAMS *node)
{
    CUfunction handle = node->func ? node->func : (CUfunction)node->kern;
    const char *name = umt_kernels_name(walk.tracker->cu, handle);
    if (!name || umt_counters_own_kernel(name))
        return;
    const char *suffix = strstr(name, UMT_TWIN_SUFFIX);
    struct umt_event event = {.type = UMT_EVENT_LAUNCH};
    event.launch =
        suffix ? twin_launch(walk, name, suffix, node) : untraced_launch(walk, handle, node);
    event.launch.flags |= UMT_LAUNCH_IN_GRAPH;
    umt_vec_push(&walk.steps->events, event);
}

static void add_copy(struct walk walk, struct umt_copy copy)
{
    umt_vec_push(&walk.steps->events, (struct umt_event){UMT_EVENT_COPY, .copy = copy});
}

static void add_node(struct walk walk, CUgraphNode node)
{
    const struct umt_driver *cu = walk.tracker->cu;
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    if (cu->cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !cu->cuGraphKernelNodeGetParams(node, &kernel))
        add_kernel(walk, &kernel);
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !cu->cuGraphMemcpyNodeGetParams(node, &copy))
        add_copy(walk, umt_copy_of_3d(&copy));
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET && !cu->cuGraphMemsetNodeGetParams(node, &fill))
        add_copy(walk, (struct umt_copy){.destination = fill.dst,
                                         .bytes = fill.width * fill.height * fill.elementSize});
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !cu->cuGraphChildGraphNodeGetGraph(node, &child))
        add_graph(walk, child);
}

/* Nodes come in the order in which they were added, which is one in which they may run. */
static void add_graph(struct walk walk, CUgraph graph)
{
    size_t count = 0;
    if (walk.tracker->cu->cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count)
        return;
    CUgraphNode *nodes = umt_calloc(count, sizeof *nodes);
    if (walk.tracker->cu->cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS)
        for (size_t i = 0; i < count; i++)
            add_node(walk, nodes[i]);
    free(nodes);
}

void umt_graphs_learn(struct umt_tracker *tracker, struct umt_context *context,
                      CUgraphExec executable, CUgraph graph)
{
    if (!tracker->follows_work)
        return;
    umt_graphs_forget(tracker, executable);
    struct umt_graph_steps *steps = umt_calloc(1, sizeof *steps);
    steps->references = 1;
    add_graph((struct walk){tracker, context, steps}, graph);
    umt_map_put_pointer(&tracker->graphs, (uintptr_t)executable, steps);
}

void umt_graphs_forget(struct umt_tracker *tracker, CUgraphExec executable)
{
    umt_graph_steps_release(umt_map_pointer(&tracker->graphs, (uintptr_t)executable));
    umt_map_remove(&tracker->graphs, (uintptr_t)executable);
}

CUresult umt_graphs_run(struct umt_tracker *tracker, struct umt_context *context,
                        CUgraphExec executable, CUstream stream,
                        CUresult (*launch)(CUgraphExec, CUstream))
{
    if (!tracker->follows_work || !umt_stream_is_live(tracker->cu, stream))
        return launch(executable, stream);
    struct umt_work work = {.watch = umt_stopwatch_start(context, stream)};
    CUresult result = launch(executable, stream);
    umt_stopwatch_stop(&work.watch, stream);
    if (result != CUDA_SUCCESS) {
        umt_stopwatch_release(&work.watch);
        return result;
    }
    work.event.type = UMT_EVENT_LAUNCH;
    work.event.launch = (struct umt_launch){
        .stream = umt_stream_number(tracker, stream),
        .flags =
            UMT_LAUNCH_WHOLE_GRAPH | (tracker->live_host_placed_bytes ? UMT_LAUNCH_HOST_PLACED : 0),
        .device = context->device,
    };
    work.steps = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    if (!work.steps || !umt_graph_is_all_probed(work.steps))
        work.event.launch.kernel = umt_kernels_id(tracker, "(graph)", NULL);
    if (work.steps)
        work.steps->references++;
    umt_timeline_add_work(tracker->timeline, &work);
    return CUDA_SUCCESS;
}
