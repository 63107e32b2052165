/* graph_split.h: data cannot move during a graph's launch, so a graph that uses more than the
 * budget is submitted node by node.
 *
 * That starts at a quiet point, and other threads are held until the last node, so the launch stays
 * one piece of work in its stream. Without a quiet point the graph is launched whole. */
#pragma once

#include "tracker/submission.h"

/* In the place of work_launch, for a graph. */
CUresult graph_split_launch(const struct umt_launch_call *call);
/* A kernel may launch a graph only from within a graph, so from now on none is split. */
void graph_split_forbid(void);
