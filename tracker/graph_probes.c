#include "tracker/graph_probes.h"

struct umt_launch_call umt_graph_node_call(const CUDA_KERNEL_NODE_PARAMS *params)
{
    return (struct umt_launch_call){
        .config = {params->gridDimX, params->gridDimY, params->gridDimZ, params->blockDimX,
                   params->blockDimY, params->blockDimZ, params->sharedMemBytes,
                   .hStream = CU_STREAM_LEGACY},
        .handle = params->func ? params->func : (CUfunction)params->kern,
        .parameters = params->kernelParams,
        .extra = params->extra,
    };
}

bool umt_graph_instrumented_call(struct umt_tracker *tracker, struct umt_context *context,
                                 const CUDA_KERNEL_NODE_PARAMS *params, struct umt_probe_args *args,
                                 CUDA_KERNEL_NODE_PARAMS *instrumented)
{
    struct umt_launch_call call = umt_graph_node_call(params);
    struct umt_tracked_kernel *kernel = umt_kernels_find(tracker, context, call.handle);
    unsigned block_threads = params->blockDimX * params->blockDimY * params->blockDimZ;
    if (!kernel->instrumented || (params->ctx && params->ctx != context->handle) ||
        !umt_kernels_fit_instrumented(tracker, kernel, block_threads, params->sharedMemBytes))
        return false;
    void **parameters = umt_launches_copy_parameters(kernel, &call);
    if (!parameters)
        return false;
    parameters[kernel->parameters.count] = args;
    *instrumented = *params;
    instrumented->func = kernel->instrumented;
    instrumented->kern = NULL;
    instrumented->kernelParams = parameters;
    instrumented->extra = NULL;
    return true;
}

bool umt_graph_list_nodes(const struct umt_driver *cu, CUgraph graph, umt_node_list *nodes)
{
    size_t count = nodes->count = 0;
    if (cu->cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS)
        return false;
    umt_vec_reserve(nodes, count);
    if (count && cu->cuGraphGetNodes(graph, nodes->items, &count) != CUDA_SUCCESS)
        return false;
    nodes->count = count;
    return true;
}

bool umt_graph_list_successors(const struct umt_driver *cu, CUgraphNode handle,
                               umt_node_list *successors)
{
    size_t count = successors->count = 0;
    if (cu->cuGraphNodeGetDependentNodes_v2(handle, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (!count)
        return true;
    umt_vec_reserve(successors, count);
    CUgraphEdgeData *edges = umt_calloc(count, sizeof *edges); /* it refuses to leave them out */
    bool found = !cu->cuGraphNodeGetDependentNodes_v2(handle, successors->items, edges, &count);
    successors->count = count;
    free(edges);
    return found;
}

/* A chain of nodes is to the counters what a stream is: its launches never overlap. */
static CUstream continue_chain(struct umt_graph_loan *loan, CUgraphNode handle,
                               const umt_node_list *successors)
{
    void *first = umt_map_pointer(&loan->chains, (uintptr_t)handle);
    first = first ? first : handle;
    umt_vec_each (next, successors) {
        if (!umt_map_find(&loan->chains, (uintptr_t)*next)) {
            umt_map_put_pointer(&loan->chains, (uintptr_t)*next, first);
            break;
        }
    }
    return first;
}

/* If with probes its grid no longer fitted the GPU at once, the program's own replay would fail. */
static bool is_cooperative(const struct umt_driver *cu, CUgraphNode handle)
{
    CUkernelNodeAttrValue value = {0};
    cu->cuGraphKernelNodeGetAttribute(handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
    return value.cooperative;
}

/* NULL on failure. The graph's own edges stay, so removing the drain undoes all. */
static CUgraphNode insert_drain(const struct umt_graph_loan *loan,
                                const struct umt_counted_launch *counted, CUgraphNode handle,
                                const umt_node_list *successors)
{
    const struct umt_driver *cu = loan->tracker->cu;
    CUgraphNode drain =
        umt_counters_add_drain_node(loan->context->counters, counted, loan->graph, handle);
    umt_vec_each (next, successors) {
        if (drain && cu->cuGraphAddDependencies_v2(loan->graph, &drain, next, NULL, 1)) {
            cu->cuGraphDestroyNode(drain);
            drain = NULL;
        }
    }
    return drain;
}

static bool swap_in(struct umt_graph_loan *loan, struct umt_lent_node lent,
                    const CUDA_KERNEL_NODE_PARAMS *instrumented)
{
    const struct umt_driver *cu = loan->tracker->cu;
    if (cu->cuGraphKernelNodeSetParams(lent.handle, instrumented) != CUDA_SUCCESS) {
        cu->cuGraphDestroyNode(lent.drain);
        return false;
    }
    /* The node's own copy of its parameters is gone, and the new ones begin with the same. */
    lent.original.kernelParams = instrumented->kernelParams;
    lent.original.extra = NULL;
    umt_vec_push(&loan->nodes, lent);
    return true;
}

bool umt_graph_lend_instrumented(struct umt_graph_loan *loan, struct umt_graph_node *node,
                                 const CUDA_KERNEL_NODE_PARAMS *params)
{
    struct umt_tracker *tracker = loan->tracker;
    struct umt_counted_launch counted = {.launch_id = ++tracker->launch_id_count,
                                         .capturing = true,
                                         .threads = (uint64_t)params->gridDimX * params->gridDimY *
                                                    params->gridDimZ * params->blockDimX *
                                                    params->blockDimY * params->blockDimZ};
    CUDA_KERNEL_NODE_PARAMS instrumented;
    if (is_cooperative(tracker->cu, node->handle) ||
        !umt_graph_instrumented_call(tracker, loan->context, params, &counted.args, &instrumented))
        return false;
    umt_node_list successors = {0};
    struct umt_lent_node lent = {node->handle, .original = *params};
    if (umt_graph_list_successors(tracker->cu, node->handle, &successors)) {
        counted.stream = continue_chain(loan, node->handle, &successors);
        umt_counters_begin(loan->context->counters, &counted);
        lent.drain = insert_drain(loan, &counted, node->handle, &successors);
    }
    umt_vec_free(&successors);
    if (!lent.drain || !swap_in(loan, lent, &instrumented)) {
        free(instrumented.kernelParams);
        return false;
    }
    node->launch_id = counted.launch_id;
    node->args = counted.args;
    return true;
}

void umt_graph_take_back(struct umt_graph_loan *loan)
{
    const struct umt_driver *cu = loan->tracker->cu;
    umt_vec_each (lent, &loan->nodes) {
        cu->cuGraphDestroyNode(lent->drain);
        cu->cuGraphKernelNodeSetParams(lent->handle, &lent->original);
        free(lent->original.kernelParams);
    }
    umt_vec_free(&loan->nodes);
    umt_map_free(&loan->chains);
}
