/* search.h: find the plan that is predicted to run fastest in a budget. */
#pragma once

#include "model/findings.h"
#include "model/search/choice.h"

struct umt_tuning {
    struct umt_prediction baseline; /* without a plan */
    umt_choices choices;            /* the best few that differ, fastest first; at least one */
    double lower_bound_seconds;     /* elapsed, for any plan in this budget */
    char simple_label[128];         /* the best whole-group placement, and its time */
    double simple_seconds, simple_elapsed_seconds;
    struct umt_findings findings; /* of the baseline */
    uint64_t candidates;          /* how many plans were predicted */
    bool cut_short;               /* the trace is so long that it stopped with plans left to try */
};

/* Shows a progress bar. options may be NULL. */
bool umt_search(const struct umt_scenario *scenario, const struct umt_search_options *options,
                struct umt_tuning *tuning, struct umt_error *err);
/* Takes over a plan of rules alone, and makes it the choice at `place`, whatever its prediction.
 * False if it cannot run in the budget. */
bool umt_tuning_insert(struct umt_tuning *tuning, size_t place, const char *label,
                       struct umt_plan plan);
/* Of two back ends, whether the first one's best plan is the one to keep. */
bool umt_tuning_is_better(const struct umt_tuning *tuning, const struct umt_tuning *other);
void umt_tuning_free(struct umt_tuning *tuning);
