/* graphs.h: record the launches and copies inside a graph, at each replay. */
#pragma once

#include "tracker/graph_probes.h"

struct umt_graph_draft {
    struct umt_graph_loan loan;
    struct umt_graph_nodes *nodes;
};

/* These two go around the call that makes or updates an executable from `graph`. */
struct umt_graph_draft umt_graphs_prepare(struct umt_tracker *tracker, struct umt_context *context,
                                          CUgraph graph, bool with_probes);
/* `executable` is NULL if the call failed. It counts as updated unless it was forgotten first. */
void umt_graphs_finish(struct umt_graph_draft *draft, CUgraphExec executable);

/* These follow the program's edits of one node of an executable, after umt_graph_repeats_withdraw.
 */
void umt_graphs_edited(struct umt_tracker *tracker, struct umt_context *context,
                       CUgraphExec executable, CUgraphNode handle,
                       const CUDA_KERNEL_NODE_PARAMS *call);
void umt_graphs_copy_edited(struct umt_tracker *tracker, CUgraphExec executable, CUgraphNode handle,
                            struct umt_copy copy);
void umt_graphs_child_edited(struct umt_tracker *tracker, struct umt_context *context,
                             CUgraphExec executable, CUgraphNode handle, CUgraph child);
void umt_graphs_enabled(struct umt_tracker *tracker, CUgraphExec executable, CUgraphNode handle,
                        bool is_enabled);
void umt_graphs_forget(struct umt_tracker *tracker, CUgraphExec executable);

/* With probes, the caller has claimed the executable. */
CUresult umt_graphs_run(struct umt_tracker *tracker, struct umt_context *context,
                        const struct umt_launch_call *call);
