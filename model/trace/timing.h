/* timing.h: give a trace's operations the times of another run of the program, made without probes.
 */
#pragma once

#include "model/trace/operations.h"
#include "recording/elapsed.h"

/* Adds a launch or copy, and returns the share of its time in which earlier work ran too. */
float umt_overlapped_share(struct umt_elapsed *elapsed, const struct umt_event *event);

/* Applies to the operations and allocations from the given ones on: those of the latest recording.
 */
bool umt_timing_adopt(struct umt_trace *trace, size_t first_op, size_t first_allocation,
                      const char *path, struct umt_error *err);
