/* advice_calls.h: a plan as the calls that a program would make itself, and the fewest that pay. */
#pragma once

#include "model/predict.h"

/* The allocations of an object that get the same calls. */
struct umt_advised {
    char *name, *site;
    uint64_t nth;   /* 0: all that no other entry names by number */
    uint64_t bytes; /* of the largest */
    umt_spans spans;
    double gain_seconds; /* that the run would lose without this one alone; NaN if not predicted */
};

struct umt_advice_calls {
    UMT_VEC(struct umt_advised) list; /* the greatest gain first */
    struct umt_plan plan;             /* that they amount to */
    double seconds, seconds_without, seconds_of_whole_plan;
};

/* Keeps the fewest that give `share` of the plan's predicted gain; with 1, all. `recording` is the
 * first of the scenario's trace. The caller frees `calls` in any case. */
bool umt_advice_calls_choose(struct umt_advice_calls *calls, const struct umt_scenario *scenario,
                             const struct umt_plan *plan, const char *recording, double share,
                             struct umt_error *err);
void umt_advice_calls_free(struct umt_advice_calls *calls);
