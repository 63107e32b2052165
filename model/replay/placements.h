/* placements.h: where the placer puts each live allocation, as a trace's operations go by. */
#pragma once

#include "model/trace/operations.h"
#include "plans/placement.h"

struct umt_placements {
    const struct umt_trace *trace;
    const struct umt_plan *plan;
    enum umt_backend backend;
    struct umt_placer *placer;
    struct umt_placement
        *by_allocation; /* by allocation; no pieces unless it is live and movable */
    uint64_t fixed_bytes;
    uint64_t peak_bytes, fixed_peak_bytes;
};

void umt_placements_open(struct umt_placements *placements, const struct umt_trace *trace,
                         const struct umt_plan *plan, enum umt_backend backend,
                         uint64_t budget_bytes);
/* Takes every operation of the trace, in order. */
void umt_placements_follow(struct umt_placements *placements, const struct umt_trace_op *op);
bool umt_placements_on_device(const struct umt_placements *placements, uint32_t allocation,
                              uint64_t block);
void umt_placements_close(struct umt_placements *placements);
