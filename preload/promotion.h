/* promotion.h: the `managed` back end and its dry run, inside the program.
 *
 * cudaMalloc is promoted to managed memory, and the plan's calls follow each allocation and precede
 * each launch. Under `pinned` nothing here has any effect. All need the session's lock. */
#pragma once

#include "preload/memory.h"
#include "tracker/launches.h"

/* Falls back to `pinned` under the lock. Ends the process if the card cannot page, since whatever
 * it measured would be taken for Unified Memory's. */
void promotion_settle_backend(struct session *session, CUdevice device);
/* NULL under `pinned`. */
struct umt_managed *promotion_open_card(struct session *session, CUdevice device);

bool promotion_applies(const struct session *session, const struct umt_subject *subject);
CUresult promotion_allocate(struct session *session, struct umt_tracked_object *object,
                            CUdeviceptr *address, size_t bytes);

/* For every allocation, of whatever kind: just before it is tracked, and as it ends. */
void promotion_allocated(struct session *session, const struct umt_allocation *allocation);
void promotion_freeing(struct session *session, const struct umt_allocation *allocation);
/* Whether the plan silences the program's own hints at this address, which it says once. */
bool promotion_overrides(struct session *session, uint64_t address);

/* As umt_launches_run and umt_graphs_run. Prefetches count in the time of the launch. */
CUresult promotion_launch(struct session *session, const struct umt_launch_call *call);
CUresult promotion_launch_graph(struct session *session, CUgraphExec executable, CUstream stream,
                                CUresult (*launch)(CUgraphExec, CUstream));
