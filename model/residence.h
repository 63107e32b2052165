/* residence.h: where the placer puts each live allocation, as a trace's steps go by. */
#pragma once

#include "model/steps.h"
#include "plans/placement.h"

struct umt_residence {
    const struct umt_trace *trace;
    const struct umt_plan *plan;
    enum umt_backend backend;
    struct umt_placer *placer;
    struct umt_placement *placements; /* by allocation; no pieces unless it is live and movable */
    uint64_t fixed_bytes;
    uint64_t peak_bytes, fixed_peak_bytes;
};

void umt_residence_open(struct umt_residence *residence, const struct umt_trace *trace,
                        const struct umt_plan *plan, enum umt_backend backend,
                        uint64_t budget_bytes);
/* Takes every step of the trace, in order. */
void umt_residence_follow(struct umt_residence *residence, const struct umt_step *step);
bool umt_residence_on_device(const struct umt_residence *residence, uint32_t allocation,
                             uint64_t block);
void umt_residence_close(struct umt_residence *residence);
