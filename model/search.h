/* search.h: find the plan that is predicted to run fastest in a budget. */
#pragma once

#include <signal.h>

#include "model/findings.h"

struct umt_choice {
    char *label;          /* "hottest ranges", "adv7" */
    struct umt_plan plan; /* complete, and ready to print */
    struct umt_prediction prediction;
};

struct umt_tuning {
    struct umt_prediction baseline;     /* without a plan */
    UMT_VEC(struct umt_choice) choices; /* the best few that differ, fastest first; at least one */
    double lower_bound_seconds;         /* for any plan in this budget */
    char simple_label[128];             /* the best whole-group placement, and its time */
    double simple_seconds;
    struct umt_findings findings; /* of the baseline */
    uint64_t candidates;          /* how many plans were predicted */
    bool cut_short;               /* the trace is so long that it stopped with plans left to try */
};

struct umt_search_options {
    const struct umt_plan *given;      /* its groups and wrappers go into each plan; may be NULL */
    const volatile sig_atomic_t *stop; /* once set, it returns the best so far; may be NULL */
};

/* Shows a progress bar. options may be NULL. */
bool umt_search(const struct umt_scenario *scenario, const struct umt_search_options *options,
                struct umt_tuning *tuning, struct umt_error *err);
/* Takes over a plan of rules alone, and makes it the choice at `place`, whatever its prediction.
 * False if it cannot run in the budget. */
bool umt_tuning_insert(struct umt_tuning *tuning, size_t place, const char *label,
                       struct umt_plan plan);
void umt_tuning_free(struct umt_tuning *tuning);
