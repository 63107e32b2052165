/* graph_memory.h: what a graph's own nodes allocate, which is the driver's and cannot move.
 *
 * Only an executable can allocate it, so it counts against the budget from the instantiation. It
 * ends once no executable is left for it, and no launch has left it unfreed. Nodes that use the
 * same addresses in turn count as one allocation. A function that takes the session needs its
 * mutex; the others take it. */
#pragma once

#include "preload/session.h"

struct graph_memory;

/* As a node is added: its allocation is named after this call. */
void graph_memory_name(struct session *session, uint64_t address);

/* Before the driver sees the graph. It may wait for other data to make room, and is false, after a
 * warning, if they cannot. *memory is NULL if the graph neither allocates nor frees. */
bool graph_memory_count(CUgraph graph, struct graph_memory **memory);
/* Afterwards. It replaces what the executable had. If the driver refused, `executable` is NULL. */
void graph_memory_keep(struct graph_memory *memory, CUgraphExec executable);
/* An executable ends with its context. */
void graph_memory_forget_context(struct session *session, CUcontext context);

/* Whether a launch has left an allocation there, for the program to free. */
bool graph_memory_is_unfreed(struct session *session, uint64_t address);
/* After the driver's call, whose result they return. */
CUresult graph_memory_launched(CUgraphExec executable, CUresult result);
CUresult graph_memory_freed(uint64_t address, CUresult result);
