/* ledger.h: what a replay writes its costs into, step by step. */
#pragma once

#include "model/predict.h"
#include "model/steps.h"

struct umt_remote_use {
    const struct umt_use *use;
    double share;
};

struct umt_ledger {
    struct umt_prediction *prediction;
    const struct umt_step *step;
    double weight;             /* of what is charged now: 0 outside the phase */
    struct umt_cost step_cost; /* its seconds are stalls, which nothing overlaps */
    UMT_VEC(struct umt_remote_use) remote;
    double timeline_spacing;
};

void umt_ledger_begin(struct umt_ledger *ledger, const struct umt_step *step);
void umt_ledger_charge(struct umt_ledger *ledger, uint32_t allocation, const struct umt_cost *cost);
/* Puts a block's migration on the scenario's maps. It comes before its charge. */
void umt_ledger_mark(struct umt_ledger *ledger, uint32_t allocation, uint32_t block,
                     const struct umt_cost *cost);
/* That share of the use went over the link. */
void umt_ledger_remote(struct umt_ledger *ledger, const struct umt_use *use, double share);
void umt_ledger_end(struct umt_ledger *ledger);
/* Sums the groups, and ends the timeline. */
void umt_ledger_close(struct umt_ledger *ledger);

/* The two replays. The budget is that of one process. */
void umt_replay_pinned(struct umt_ledger *ledger, const struct umt_plan *plan, uint64_t budget);
void umt_replay_managed(struct umt_ledger *ledger, const struct umt_plan *plan, uint64_t budget);
