/* graph_probes.h: lend a graph instrumented kernels and drains, while the driver reads it.
 *
 * Programs inspect and edit the nodes of their graphs, so at all other times these are their own.
 */
#pragma once

#include "tracker/launches.h"

struct umt_lent_node {
    CUgraphNode handle, drain;
    CUDA_KERNEL_NODE_PARAMS original; /* owns its `kernelParams` */
};

struct umt_graph_loan {
    struct umt_tracker *tracker;
    struct umt_context *context;
    CUgraph graph;
    UMT_VEC(struct umt_lent_node) nodes;
    struct umt_map chains; /* by node: the first of a line of nodes that run in turn */
};

/* Both replace the list, and are false if the driver fails. */
typedef UMT_VEC(CUgraphNode) umt_node_list;
bool umt_graph_list_nodes(const struct umt_driver *cu, CUgraph graph, umt_node_list *nodes);
bool umt_graph_list_successors(const struct umt_driver *cu, CUgraphNode handle,
                               umt_node_list *successors);

/* A kernel node's call, in the form of a launch. */
struct umt_launch_call umt_graph_node_call(const CUDA_KERNEL_NODE_PARAMS *params);
/* The same call of the instrumented kernel, whose `kernelParams` the caller frees; false if it has
 * none that fits. */
bool umt_graph_instrumented_call(struct umt_tracker *tracker, struct umt_context *context,
                                 const CUDA_KERNEL_NODE_PARAMS *params, struct umt_probe_args *args,
                                 CUDA_KERNEL_NODE_PARAMS *instrumented);

/* Puts the instrumented kernel in the node's place, and gives the node its launch id. Call it in
 * the graph's order. False if the node stays as it is. */
bool umt_graph_lend_instrumented(struct umt_graph_loan *loan, struct umt_graph_node *node,
                                 const CUDA_KERNEL_NODE_PARAMS *params);
void umt_graph_take_back(struct umt_graph_loan *loan);
