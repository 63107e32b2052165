/* graph_repeats.h: replay a graph without probes, once its counts are known.
 *
 * If all its kernels are repeatable, the graph is instantiated a second time, as it is. That
 * executable runs in the place of the program's until the program edits it. */
#pragma once

#include "tracker/submission.h"

/* After `executable` was made from `graph`, whose nodes are the program's own again. */
void umt_graph_repeats_offer(struct umt_tracker *tracker, struct umt_context *context,
                             CUgraphExec executable, CUgraph graph, unsigned long long flags);
/* After an edit: the two executables differ now. It waits for a launch call that is under way. */
void umt_graph_repeats_withdraw(struct umt_tracker *tracker, CUgraphExec executable);
void umt_graph_repeats_forget(struct umt_tracker *tracker, CUgraphExec executable);
void umt_graph_repeats_drop_context(struct umt_tracker *tracker, const struct umt_context *context);

/* These two go around a launch. The first returns the executable to launch, and gives `submission`
 * its events and `pending` the cached launches that it repeats. The second gives `pending` those
 * that it is to set. */
CUgraphExec umt_graph_repeats_begin(struct umt_tracker *tracker, CUgraphExec executable,
                                    struct umt_submission *submission,
                                    struct umt_pending_event *pending);
void umt_graph_repeats_end(struct umt_tracker *tracker, CUgraphExec executable,
                           struct umt_pending_event *pending);
