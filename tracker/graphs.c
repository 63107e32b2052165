#include "tracker/graphs.h"

#include "support/numbers.h"
#include "tracker/copies.h"
#include "tracker/graph_repeats.h"

static void add_graph(struct umt_graph_draft *draft, CUgraph graph, bool with_probes);

static struct umt_launch describe(struct umt_tracker *tracker, struct umt_context *context,
                                  const CUDA_KERNEL_NODE_PARAMS *params)
{
    struct umt_launch_call call = umt_graph_node_call(params);
    const struct umt_tracked_kernel *kernel = umt_kernels_find(tracker, context, call.handle);
    struct umt_launch launch = umt_launches_describe(tracker, context, kernel, &call);
    launch.flags |= UMT_LAUNCH_IN_GRAPH;
    return launch;
}

static void mark_probed(struct umt_launch *launch)
{
    launch->flags = UMT_LAUNCH_IN_GRAPH | UMT_LAUNCH_PROBED;
}

static void add_kernel(struct umt_graph_draft *draft, CUgraphNode handle,
                       const CUDA_KERNEL_NODE_PARAMS *call, bool with_probes)
{
    struct umt_graph_loan *loan = &draft->loan;
    const struct umt_tracked_kernel *kernel =
        umt_kernels_find(loan->tracker, loan->context, umt_graph_node_call(call).handle);
    struct umt_graph_node node = {
        {UMT_EVENT_LAUNCH, .launch = describe(loan->tracker, loan->context, call)},
        .handle = handle};
    draft->nodes->may_differ |= !kernel->repeatable;
    if (with_probes && umt_graph_lend_instrumented(loan, &node, call))
        mark_probed(&node.event.launch);
    else if (kernel->instrumented)
        umt_tracker_warn(loan->tracker,
                         "%s runs untraced in a graph; probes reach no cooperative launch, child "
                         "graph, graph that allocates, or graph that a kernel launches",
                         kernel->name);
    umt_vec_push(&draft->nodes->list, node);
}

static void add_copy(struct umt_graph_draft *draft, CUgraphNode handle, struct umt_copy copy)
{
    umt_vec_push(
        &draft->nodes->list,
        (struct umt_graph_node){.event = {UMT_EVENT_COPY, .copy = copy}, .handle = handle});
}

/* It gets no probes, since the program may replace it by one of the same shape. */
static void add_child(struct umt_graph_draft *draft, CUgraphNode handle, CUgraph child)
{
    size_t first = draft->nodes->list.count;
    add_graph(draft, child, false);
    for (size_t i = first; i < draft->nodes->list.count; i++)
        draft->nodes->list.items[i].handle = handle;
    draft->nodes->may_differ = true;
}

static CUgraphNodeType type_of(const struct umt_driver *cu, CUgraphNode handle)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    cu->cuGraphNodeGetType(handle, &type);
    return type;
}

static void add_node(struct umt_graph_draft *draft, CUgraphNode handle, bool with_probes)
{
    const struct umt_driver *cu = draft->loan.tracker->cu;
    CUgraphNodeType type = type_of(cu, handle);
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !cu->cuGraphKernelNodeGetParams(handle, &kernel))
        add_kernel(draft, handle, &kernel, with_probes);
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !cu->cuGraphMemcpyNodeGetParams(handle, &copy))
        add_copy(draft, handle, umt_copy_of_3d(&copy));
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET && !cu->cuGraphMemsetNodeGetParams(handle, &fill))
        add_copy(draft, handle, umt_copy_of_memset(&fill));
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !cu->cuGraphChildGraphNodeGetGraph(handle, &child))
        add_child(draft, handle, child);
    else if (type != CU_GRAPH_NODE_TYPE_EMPTY)
        draft->nodes->may_differ = true;
}

/* Nodes come in the order in which they were added, which is one in which they may run. */
static void add_graph(struct umt_graph_draft *draft, CUgraph graph, bool with_probes)
{
    const struct umt_driver *cu = draft->loan.tracker->cu;
    umt_node_list handles = {0};
    umt_graph_list_nodes(cu, graph, &handles);
    /* No node can be taken out of a graph that allocates or frees. */
    umt_vec_each (handle, &handles) {
        CUgraphNodeType type = type_of(cu, *handle);
        with_probes &= type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE;
    }
    umt_vec_each (handle, &handles)
        add_node(draft, *handle, with_probes);
    umt_vec_free(&handles);
}

static struct umt_graph_nodes *new_nodes(void)
{
    struct umt_graph_nodes *nodes = umt_calloc(1, sizeof *nodes);
    nodes->references = 1;
    return nodes;
}

static void replace_nodes(struct umt_tracker *tracker, CUgraphExec executable,
                          struct umt_graph_nodes *nodes)
{
    umt_graph_nodes_release(umt_map_pointer(&tracker->graphs, (uintptr_t)executable));
    umt_map_put_pointer(&tracker->graphs, (uintptr_t)executable, nodes);
}

struct umt_graph_draft umt_graphs_prepare(struct umt_tracker *tracker, struct umt_context *context,
                                          CUgraph graph, bool with_probes)
{
    struct umt_graph_draft draft = {{tracker, context, .graph = graph}, new_nodes()};
    add_graph(&draft, graph, with_probes);
    return draft;
}

void umt_graphs_finish(struct umt_graph_draft *draft, CUgraphExec executable)
{
    struct umt_tracker *tracker = draft->loan.tracker;
    struct umt_graph_nodes *nodes = draft->nodes;
    umt_graph_take_back(&draft->loan);
    if (!executable) {
        umt_graph_nodes_release(nodes);
        return;
    }
    /* After an update, edits still name the nodes of the first graph, and some may be disabled. */
    const struct umt_graph_nodes *first = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    for (size_t i = 0; first && i < UMT_MIN(first->list.count, nodes->list.count); i++) {
        nodes->list.items[i].handle = first->list.items[i].handle;
        nodes->list.items[i].is_disabled = first->list.items[i].is_disabled;
    }
    umt_graph_repeats_withdraw(tracker, executable);
    replace_nodes(tracker, executable, nodes);
}

/* The nodes, to be edited. Replays that are not written yet keep the nodes that they ran. */
static struct umt_graph_nodes *unshared_nodes(struct umt_tracker *tracker, CUgraphExec executable)
{
    struct umt_graph_nodes *shared = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    if (!shared || shared->references == 1)
        return shared;
    struct umt_graph_nodes *nodes = new_nodes();
    umt_vec_each (node, &shared->list) {
        struct umt_graph_node copy = *node;
        struct umt_launch *launch = &copy.event.launch;
        if (copy.event.type == UMT_EVENT_LAUNCH && launch->pointed)
            launch->pointed =
                memcpy(umt_calloc(launch->pointed_count, sizeof *launch->pointed), launch->pointed,
                       launch->pointed_count * sizeof *launch->pointed);
        umt_vec_push(&nodes->list, copy);
    }
    replace_nodes(tracker, executable, nodes);
    return nodes;
}

static struct umt_graph_node *node_to_edit(struct umt_tracker *tracker, CUgraphExec executable,
                                           CUgraphNode handle)
{
    struct umt_graph_nodes *nodes = unshared_nodes(tracker, executable);
    for (size_t i = 0; nodes && i < nodes->list.count; i++)
        if (nodes->list.items[i].handle == handle)
            return &nodes->list.items[i];
    return NULL;
}

void umt_graphs_edited(struct umt_tracker *tracker, struct umt_context *context,
                       CUgraphExec executable, CUgraphNode handle,
                       const CUDA_KERNEL_NODE_PARAMS *call)
{
    const struct umt_driver *cu = tracker->cu;
    struct umt_launch launch = describe(tracker, context, call);
    struct umt_graph_node *node = node_to_edit(tracker, executable, handle);
    if (!node || node->event.type != UMT_EVENT_LAUNCH) {
        free((void *)launch.pointed);
        return;
    }
    free((void *)node->event.launch.pointed);
    node->event.launch = launch;
    CUDA_KERNEL_NODE_PARAMS instrumented;
    if (node->launch_id &&
        umt_graph_instrumented_call(tracker, context, call, &node->args, &instrumented)) {
        if (cu->cuGraphExecKernelNodeSetParams(executable, handle, &instrumented) == CUDA_SUCCESS)
            mark_probed(&node->event.launch);
        free(instrumented.kernelParams);
    }
}

void umt_graphs_copy_edited(struct umt_tracker *tracker, CUgraphExec executable, CUgraphNode handle,
                            struct umt_copy copy)
{
    struct umt_graph_node *node = node_to_edit(tracker, executable, handle);
    if (node && node->event.type == UMT_EVENT_COPY)
        node->event.copy = copy;
}

void umt_graphs_child_edited(struct umt_tracker *tracker, struct umt_context *context,
                             CUgraphExec executable, CUgraphNode handle, CUgraph child)
{
    struct umt_graph_draft draft = {{tracker, .context = context}, new_nodes()};
    add_child(&draft, handle, child);
    struct umt_graph_nodes *nodes = unshared_nodes(tracker, executable);
    for (size_t i = 0, taken = 0; nodes && i < nodes->list.count; i++) {
        struct umt_graph_node *node = &nodes->list.items[i];
        if (node->handle != handle || taken == draft.nodes->list.count)
            continue;
        struct umt_event replaced = node->event; /* and freed with the draft */
        node->event = draft.nodes->list.items[taken].event;
        draft.nodes->list.items[taken++].event = replaced;
    }
    umt_graph_nodes_release(draft.nodes);
}

void umt_graphs_enabled(struct umt_tracker *tracker, CUgraphExec executable, CUgraphNode handle,
                        bool is_enabled)
{
    struct umt_graph_node *node = node_to_edit(tracker, executable, handle);
    if (node)
        node->is_disabled = !is_enabled;
}

void umt_graphs_forget(struct umt_tracker *tracker, CUgraphExec executable)
{
    umt_graph_repeats_forget(tracker, executable);
    umt_graph_nodes_release(umt_map_pointer(&tracker->graphs, (uintptr_t)executable));
    umt_map_remove(&tracker->graphs, (uintptr_t)executable);
}

CUresult umt_graphs_run(struct umt_tracker *tracker, struct umt_context *context,
                        const struct umt_launch_call *call)
{
    CUgraphExec executable = call->graph;
    CUstream stream = call->config.hStream;
    if (!tracker->follows_work || !umt_stream_is_live(tracker->cu, stream))
        return umt_submit(tracker, &(struct umt_submission){.call = call});
    struct umt_pending_event pending = {
        .nodes = umt_map_pointer(&tracker->graphs, (uintptr_t)executable)};
    if (pending.nodes)
        pending.nodes->references++;
    struct umt_launch_call chosen = *call;
    struct umt_submission submission = {.watch = &pending.watch, .call = &chosen};
    chosen.graph = umt_graph_repeats_begin(tracker, executable, &submission, &pending);
    CUresult result = umt_submit(tracker, &submission);
    if (result != CUDA_SUCCESS) {
        umt_pending_event_release(&pending);
        return result;
    }
    umt_graph_repeats_end(tracker, executable, &pending);
    pending.event.type = UMT_EVENT_LAUNCH;
    pending.event.launch = (struct umt_launch){
        .stream = umt_stream_number(tracker, stream),
        .flags =
            UMT_LAUNCH_WHOLE_GRAPH | (tracker->live_host_placed_bytes ? UMT_LAUNCH_HOST_PLACED : 0),
        .device = context->device,
    };
    if (!pending.nodes || !umt_graph_is_all_probed(pending.nodes))
        pending.event.launch.kernel = umt_kernels_id(tracker, "(graph)", NULL);
    umt_timeline_add_pending(tracker->timeline, &pending);
    return CUDA_SUCCESS;
}
