/* tracker.h: follows a program's memory, modules and launches, and feeds the timeline.
 *
 * One thread at a time, with the context current that a call names. Its parts:
 *   allocations.h  live allocations and the objects that they belong to
 *   modules.h      modules, and probes added to their kernels
 *   kernels.h      each kernel's instrumented copy
 *   launches.h     launches and copies
 *   graphs.h       the same inside graphs */
#pragma once

#include "tracker/state.h"

/* NULL if this thread has none. */
struct umt_context *umt_tracker_current_context(struct umt_tracker *tracker);
/* Before a context is destroyed: waits for its work, and forgets it. */
void umt_tracker_drop_context(struct umt_tracker *tracker, struct umt_context *context);
/* The most device memory that the tracker's own counters took. */
uint64_t umt_tracker_device_bytes(struct umt_tracker *tracker);
