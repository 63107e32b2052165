/* graph_nodes.h: a graph's copies and memsets depend on where their memory lay when they were
 * made, so it is held there. Call these before the driver sees the node; they may wait briefly. */
#pragma once

#include <cuda.h>

/* All accept NULL. */
void graph_nodes_hold_copy(const CUDA_MEMCPY3D *copy);
void graph_nodes_hold_memset(const CUDA_MEMSET_NODE_PARAMS *memset);
void graph_nodes_hold(const CUgraphNodeParams *node);
