/* graph_pointers.h: the pointers that an executable graph's kernels take. A graph is one piece of
 * work, so data move for all of it before it starts. All need the session's mutex. */
#pragma once

#include "preload/session.h"
#include "tracker/launches.h"

/* After the executable was made from the graph, or updated by it. */
void graph_pointers_note(struct session *session, CUgraphExec executable, CUgraph graph);
void graph_pointers_forget(CUgraphExec executable);
/* NULL if the executable is unknown. */
const umt_words *graph_pointers_of(CUgraphExec executable);
