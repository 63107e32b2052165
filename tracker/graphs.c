#include "tracker/graphs.h"

#include "support/numbers.h"

static void add_graph(struct umt_graph_draft *draft, CUgraph graph, bool with_twins);

static struct umt_launch describe(struct umt_tracker *tracker, struct umt_context *context,
                                  const CUDA_KERNEL_NODE_PARAMS *node)
{
    struct umt_launch_call call = umt_graph_node_call(node);
    const struct umt_tracked_kernel *kernel = umt_kernels_find(tracker, context, call.handle);
    struct umt_launch launch = umt_launches_describe(tracker, context, kernel, &call);
    launch.flags |= UMT_LAUNCH_IN_GRAPH;
    return launch;
}

static void mark_probed(struct umt_launch *launch)
{
    free((void *)launch->pointed);
    launch->pointed = NULL;
    launch->pointed_count = 0;
    launch->flags = UMT_LAUNCH_IN_GRAPH | UMT_LAUNCH_PROBED;
}

static void add_kernel(struct umt_graph_draft *draft, CUgraphNode node,
                       const CUDA_KERNEL_NODE_PARAMS *call, bool with_twins)
{
    struct umt_graph_loan *loan = &draft->loan;
    const struct umt_tracked_kernel *kernel =
        umt_kernels_find(loan->tracker, loan->context, umt_graph_node_call(call).handle);
    struct umt_graph_step step = {
        {UMT_EVENT_LAUNCH, .launch = describe(loan->tracker, loan->context, call)}, .node = node};
    if (with_twins && umt_graph_lend_twin(loan, &step, call))
        mark_probed(&step.event.launch);
    else if (kernel->twin)
        umt_tracker_warn(loan->tracker,
                         "%s runs untraced in a graph; probes reach no cooperative launch, child "
                         "graph, graph that allocates, or graph that a kernel launches",
                         kernel->name);
    umt_vec_push(&draft->steps->list, step);
}

static void add_copy(struct umt_graph_draft *draft, struct umt_copy copy)
{
    umt_vec_push(&draft->steps->list,
                 (struct umt_graph_step){.event = {UMT_EVENT_COPY, .copy = copy}});
}

static CUgraphNodeType type_of(const struct umt_driver *cu, CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    cu->cuGraphNodeGetType(node, &type);
    return type;
}

static void add_node(struct umt_graph_draft *draft, CUgraphNode node, bool with_twins)
{
    const struct umt_driver *cu = draft->loan.tracker->cu;
    CUgraphNodeType type = type_of(cu, node);
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !cu->cuGraphKernelNodeGetParams(node, &kernel))
        add_kernel(draft, node, &kernel, with_twins);
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !cu->cuGraphMemcpyNodeGetParams(node, &copy))
        add_copy(draft, umt_copy_of_3d(&copy));
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET && !cu->cuGraphMemsetNodeGetParams(node, &fill))
        add_copy(draft, (struct umt_copy){.destination = fill.dst,
                                          .bytes = fill.width * fill.height * fill.elementSize});
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !cu->cuGraphChildGraphNodeGetGraph(node, &child))
        add_graph(draft, child, false); /* the program may replace it by one of the same shape */
}

/* Nodes come in the order in which they were added, which is one in which they may run. */
static void add_graph(struct umt_graph_draft *draft, CUgraph graph, bool with_twins)
{
    const struct umt_driver *cu = draft->loan.tracker->cu;
    size_t count = 0;
    if (cu->cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count)
        return;
    CUgraphNode *nodes = umt_calloc(count, sizeof *nodes);
    if (cu->cuGraphGetNodes(graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    /* No node can be taken out of a graph that allocates or frees. */
    for (size_t i = 0; i < count && with_twins; i++) {
        CUgraphNodeType type = type_of(cu, nodes[i]);
        with_twins = type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE;
    }
    for (size_t i = 0; i < count; i++)
        add_node(draft, nodes[i], with_twins);
    free(nodes);
}

static struct umt_graph_steps *new_steps(void)
{
    struct umt_graph_steps *steps = umt_calloc(1, sizeof *steps);
    steps->references = 1;
    return steps;
}

static void replace_steps(struct umt_tracker *tracker, CUgraphExec executable,
                          struct umt_graph_steps *steps)
{
    umt_graphs_forget(tracker, executable);
    umt_map_put_pointer(&tracker->graphs, (uintptr_t)executable, steps);
}

struct umt_graph_draft umt_graphs_prepare(struct umt_tracker *tracker, struct umt_context *context,
                                          CUgraph graph, bool with_twins)
{
    struct umt_graph_draft draft = {{tracker, context, .graph = graph}, new_steps()};
    add_graph(&draft, graph, with_twins);
    return draft;
}

void umt_graphs_finish(struct umt_graph_draft *draft, CUgraphExec executable)
{
    struct umt_tracker *tracker = draft->loan.tracker;
    struct umt_graph_steps *steps = draft->steps;
    umt_graph_take_back(&draft->loan);
    if (!executable) {
        umt_graph_steps_release(steps);
        return;
    }
    /* After an update, edits still name the nodes of the first graph. */
    const struct umt_graph_steps *first = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    for (size_t i = 0; first && i < UMT_MIN(first->list.count, steps->list.count); i++)
        steps->list.items[i].node = first->list.items[i].node;
    replace_steps(tracker, executable, steps);
}

/* Replays that are not written yet keep the steps that they ran. */
static struct umt_graph_steps *unshared_steps(struct umt_tracker *tracker, CUgraphExec executable)
{
    struct umt_graph_steps *shared = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    if (!shared || shared->references == 1)
        return shared;
    struct umt_graph_steps *steps = new_steps();
    umt_vec_each (step, &shared->list) {
        struct umt_graph_step copy = *step;
        struct umt_launch *launch = &copy.event.launch;
        if (copy.event.type == UMT_EVENT_LAUNCH && launch->pointed)
            launch->pointed =
                memcpy(umt_calloc(launch->pointed_count, sizeof *launch->pointed), launch->pointed,
                       launch->pointed_count * sizeof *launch->pointed);
        umt_vec_push(&steps->list, copy);
    }
    replace_steps(tracker, executable, steps);
    return steps;
}

static struct umt_graph_step *launch_of(struct umt_graph_steps *steps, CUgraphNode node)
{
    umt_vec_each (step, &steps->list)
        if (step->node == node && step->event.type == UMT_EVENT_LAUNCH)
            return step;
    return NULL;
}

void umt_graphs_edited(struct umt_tracker *tracker, struct umt_context *context,
                       CUgraphExec executable, CUgraphNode node,
                       const CUDA_KERNEL_NODE_PARAMS *call)
{
    const struct umt_driver *cu = tracker->cu;
    struct umt_graph_steps *steps = unshared_steps(tracker, executable);
    struct umt_graph_step *step = steps ? launch_of(steps, node) : NULL;
    if (!step)
        return;
    free((void *)step->event.launch.pointed);
    step->event.launch = describe(tracker, context, call);
    CUDA_KERNEL_NODE_PARAMS twin;
    if (step->ticket && umt_graph_twin_call(tracker, context, call, &step->args, &twin)) {
        if (cu->cuGraphExecKernelNodeSetParams(executable, node, &twin) == CUDA_SUCCESS)
            mark_probed(&step->event.launch);
        free(twin.kernelParams);
    }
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
