/* graph_walk.h: every node of a graph, and of the graphs inside it. All need the session's mutex.
 */
#pragma once

#include "driver/driver.h"

typedef void graph_visitor(void *context, CUgraphNode node, CUgraphNodeType type);

void graph_walk(const struct umt_driver *cu, CUgraph graph, graph_visitor *visit, void *context);
/* Whether each of its own nodes waits for the one that is visited before it. */
bool graph_is_line(const struct umt_driver *cu, CUgraph graph);
/* The driver tells a conditional node's bodies only when it is added. */
void graph_walk_note_bodies(CUgraphNode node, const CUgraph *bodies, size_t count);
