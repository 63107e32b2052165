/* graphs.h: record the launches and copies inside a graph, at each replay.
 *
 * Capture puts twins and their draining into the graph. A kernel node that the program adds by
 * hand stays as it is, and so is untraced. */
#pragma once

#include "tracker/tracker.h"

/* After `executable` was made or updated from `graph`. */
void umt_graphs_learn(struct umt_tracker *tracker, struct umt_context *context,
                      CUgraphExec executable, CUgraph graph);
void umt_graphs_forget(struct umt_tracker *tracker, CUgraphExec executable);

CUresult umt_graphs_run(struct umt_tracker *tracker, struct umt_context *context,
                        CUgraphExec executable, CUstream stream,
                        CUresult (*launch)(CUgraphExec, CUstream));
