/* graph_holds.h: an executable graph's copies and memsets depend on where their memory lay when it
 * was made, so that memory is held for as long as the node uses it.
 *
 * The driver tells copies within the device from those with some or all of their memory on the
 * host, and refuses an edit that changes the kind. So each range is brought to the device, or at
 * least its start. These take the session's mutex themselves, and may wait briefly. */
#pragma once

#include <cuda.h>

struct graph_holds;

/* Before the driver sees the graph, or the node's new parameters. NULL if there is nothing to hold.
 */
struct graph_holds *graph_holds_for_graph(CUgraph graph);
struct graph_holds *graph_holds_for_edit(CUgraphNode node, const CUgraphNodeParams *parameters);
/* Afterwards. They replace those of that node, or all the executable's if `node` is NULL. If the
 * driver refused, `executable` is NULL. */
void graph_holds_keep(struct graph_holds *holds, CUgraphExec executable, CUgraphNode node);
