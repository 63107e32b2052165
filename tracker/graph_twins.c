#include "tracker/graph_twins.h"

typedef UMT_VEC(CUgraphNode) node_list;

struct umt_launch_call umt_graph_node_call(const CUDA_KERNEL_NODE_PARAMS *node)
{
    return (struct umt_launch_call){
        .config = {node->gridDimX, node->gridDimY, node->gridDimZ, node->blockDimX, node->blockDimY,
                   node->blockDimZ, node->sharedMemBytes, .hStream = CU_STREAM_LEGACY},
        .handle = node->func ? node->func : (CUfunction)node->kern,
        .parameters = node->kernelParams,
        .extra = node->extra,
    };
}

bool umt_graph_twin_call(struct umt_tracker *tracker, struct umt_context *context,
                         const CUDA_KERNEL_NODE_PARAMS *node, struct umt_probe_args *args,
                         CUDA_KERNEL_NODE_PARAMS *twin)
{
    struct umt_launch_call call = umt_graph_node_call(node);
    struct umt_tracked_kernel *kernel = umt_kernels_find(tracker, context, call.handle);
    unsigned block_threads = node->blockDimX * node->blockDimY * node->blockDimZ;
    if (!kernel->twin || (node->ctx && node->ctx != context->handle) ||
        !umt_kernels_fit_twin(tracker, kernel, block_threads, node->sharedMemBytes))
        return false;
    void **parameters = umt_launches_copy_parameters(kernel, &call);
    if (!parameters)
        return false;
    parameters[kernel->parameters.count] = args;
    *twin = *node;
    twin->func = kernel->twin;
    twin->kern = NULL;
    twin->kernelParams = parameters;
    twin->extra = NULL;
    return true;
}

static bool find_successors(const struct umt_driver *cu, CUgraphNode node, node_list *successors)
{
    size_t count = 0;
    if (cu->cuGraphNodeGetDependentNodes_v2(node, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (!count)
        return true;
    umt_vec_reserve(successors, count);
    CUgraphEdgeData *edges = umt_calloc(count, sizeof *edges); /* it refuses to leave them out */
    bool found = !cu->cuGraphNodeGetDependentNodes_v2(node, successors->items, edges, &count);
    successors->count = count;
    free(edges);
    return found;
}

/* A chain of nodes is to the counters what a stream is: its launches never overlap. */
static CUstream continue_chain(struct umt_graph_loan *loan, CUgraphNode node,
                               const node_list *successors)
{
    void *first = umt_map_pointer(&loan->chains, (uintptr_t)node);
    first = first ? first : node;
    umt_vec_each (next, successors) {
        if (!umt_map_find(&loan->chains, (uintptr_t)*next)) {
            umt_map_put_pointer(&loan->chains, (uintptr_t)*next, first);
            break;
        }
    }
    return first;
}

/* If a twin's grid no longer fitted the card at once, the program's own replay would fail. */
static bool is_cooperative(const struct umt_driver *cu, CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};
    cu->cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
    return value.cooperative;
}

/* NULL on failure. The graph's own edges stay, so removing the drain undoes all. */
static CUgraphNode insert_drain(const struct umt_graph_loan *loan,
                                const struct umt_counted_launch *counted, CUgraphNode node,
                                const node_list *successors)
{
    const struct umt_driver *cu = loan->tracker->cu;
    CUgraphNode drain =
        umt_counters_add_drain_node(loan->context->counters, counted, loan->graph, node);
    umt_vec_each (next, successors) {
        if (drain && cu->cuGraphAddDependencies_v2(loan->graph, &drain, next, NULL, 1)) {
            cu->cuGraphDestroyNode(drain);
            drain = NULL;
        }
    }
    return drain;
}

static bool swap_in(struct umt_graph_loan *loan, struct umt_lent_node lent,
                    const CUDA_KERNEL_NODE_PARAMS *twin)
{
    const struct umt_driver *cu = loan->tracker->cu;
    if (cu->cuGraphKernelNodeSetParams(lent.node, twin) != CUDA_SUCCESS) {
        cu->cuGraphDestroyNode(lent.drain);
        return false;
    }
    /* The node's own copy of its parameters is gone, and the twin's begin with the same. */
    lent.original.kernelParams = twin->kernelParams;
    lent.original.extra = NULL;
    umt_vec_push(&loan->nodes, lent);
    return true;
}

bool umt_graph_lend_twin(struct umt_graph_loan *loan, struct umt_graph_step *step,
                         const CUDA_KERNEL_NODE_PARAMS *node)
{
    struct umt_tracker *tracker = loan->tracker;
    struct umt_counted_launch counted = {.ticket = UMT_TICKET_IN_GRAPH | ++tracker->ticket_count,
                                         .capturing = true,
                                         .threads = (uint64_t)node->gridDimX * node->gridDimY *
                                                    node->gridDimZ * node->blockDimX *
                                                    node->blockDimY * node->blockDimZ};
    CUDA_KERNEL_NODE_PARAMS twin;
    if (is_cooperative(tracker->cu, step->node) ||
        !umt_graph_twin_call(tracker, loan->context, node, &counted.args, &twin))
        return false;
    node_list successors = {0};
    struct umt_lent_node lent = {step->node, .original = *node};
    if (find_successors(tracker->cu, step->node, &successors)) {
        counted.stream = continue_chain(loan, step->node, &successors);
        umt_counters_begin(loan->context->counters, &counted);
        lent.drain = insert_drain(loan, &counted, step->node, &successors);
    }
    umt_vec_free(&successors);
    if (!lent.drain || !swap_in(loan, lent, &twin)) {
        free(twin.kernelParams);
        return false;
    }
    step->ticket = counted.ticket;
    step->args = counted.args;
    return true;
}

void umt_graph_take_back(struct umt_graph_loan *loan)
{
    const struct umt_driver *cu = loan->tracker->cu;
    umt_vec_each (lent, &loan->nodes) {
        cu->cuGraphDestroyNode(lent->drain);
        cu->cuGraphKernelNodeSetParams(lent->node, &lent->original);
        free(lent->original.kernelParams);
    }
    umt_vec_free(&loan->nodes);
    umt_map_free(&loan->chains);
}
