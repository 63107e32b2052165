/* confirm.h: run the search's best plans for real, and set measured beside predicted. */
#pragma once

#include "cli/tuning/trials.h"
#include "support/json.h"

/* A zeroed one has confirmed nothing, and picks the best prediction. */
struct umt_confirmation {
    UMT_VEC(struct umt_measurement) runs; /* by the tuning's choices */
    size_t best;
    bool has_winner; /* the best one ran to its end */
};

/* Gives the last of these runs to no plan at all, so that a wrong prediction cannot make things
 * worse. Not under `managed`, where that run could thrash. */
void umt_confirm_no_plan_too(struct umt_tuning *tuning, uint64_t most_runs);
/* Runs those of the first choices that have not run yet. */
void umt_confirm(struct umt_trials *trials, const struct umt_tuning *tuning, uint64_t most_runs,
                 struct umt_confirmation *confirmation);
void umt_confirmation_print(const struct umt_confirmation *confirmation,
                            const struct umt_tuning *tuning, FILE *out);
/* Adds the members "confirmed" and "measured" to an open object. */
void umt_confirmation_json(const struct umt_confirmation *confirmation,
                           const struct umt_tuning *tuning, struct umt_json *json);
