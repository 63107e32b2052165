/* tracker.h: follows a program's memory, modules and launches, and feeds the timeline.
 *
 * A caller holds the owner's mutex, with the context current that it names. Calls that launch, load
 * or look up a kernel may let go of the mutex meanwhile; see locking.h. Its parts:
 *   allocations.h  live allocations and the objects that they belong to
 *   modules.h      modules, and probes added to their kernels
 *   kernels.h      each kernel's instrumented copy
 *   launches.h     launches of kernels
 *   graphs.h       launches and copies inside graphs */
#pragma once

#include "tracker/state.h"

/* NULL if this thread has none. At a context's first use it may let go of the mutex meanwhile. */
struct umt_context *umt_tracker_current_context(struct umt_tracker *tracker);
/* Before the current context is destroyed. The first waits until no other thread is launching or
 * loading in it. The second waits for its work, and forgets it. */
void umt_tracker_await_sole_use(struct umt_tracker *tracker);
void umt_tracker_drop_context(struct umt_tracker *tracker, struct umt_context *context);
/* The most device memory that the tracker's own counters took. */
uint64_t umt_tracker_device_bytes(struct umt_tracker *tracker);
