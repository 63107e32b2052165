/* policy_feed.h: gives a trace's operations to the policy, as the hooks give it a program's calls.
 * To the policy, an allocation's number in the trace is also its address. */
#pragma once

#include "model/prediction.h"
#include "model/trace/operations.h"
#include "plans/policy.h"

struct umt_policy_feed {
    const struct umt_scenario *scenario;
    const struct umt_plan *plan;
    struct umt_policy_state *policy;
    umt_actions actions; /* for the last event */
    bool *is_charged;    /* by allocation: it lies on the device, and is not the policy's */
    UMT_VEC(struct umt_use) uses;
    bool splits_graph; /* the present one, whose nodes then count as launches of their own */
};

void umt_feed_open(struct umt_policy_feed *feed, const struct umt_scenario *scenario,
                   const struct umt_plan *plan, uint64_t budget_bytes);
void umt_feed_event(struct umt_policy_feed *feed, struct umt_policy_event event);
/* An allocation, a free, a launch or a copy; any other operation leaves no actions. What cannot
 * move is charged even past the budget, which the peak then shows. */
void umt_feed_op(struct umt_policy_feed *feed, const struct umt_trace_op *op);
void umt_feed_close(struct umt_policy_feed *feed);
