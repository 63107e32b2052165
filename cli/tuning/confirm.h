/* confirm.h: run the searches' best plans for real, and set measured beside predicted. */
#pragma once

#include "cli/tuning/trials.h"
#include "support/json.h"

/* One choice of one back end's search. */
struct umt_finalist {
    struct umt_tuning *tuning;
    size_t choice;
    struct umt_measurement run;
};

struct umt_confirmation {
    UMT_VEC(struct umt_finalist) finalists; /* the likeliest first; at least one */
    size_t best;
    bool has_run;    /* at least one of them */
    bool has_winner; /* the best one ran to its end */
};

static inline struct umt_choice *umt_finalist_choice(const struct umt_finalist *finalist)
{
    return &finalist->tuning->choices.items[finalist->choice];
}

/* Takes each back end's best choice, and then the others, all by their predictions. */
void umt_confirmation_open(struct umt_confirmation *confirmation, struct umt_tuning *tunings,
                           size_t count);
/* Takes over a plan of rules alone for that back end. False if it cannot run in the budget. */
bool umt_confirmation_insert(struct umt_confirmation *confirmation, size_t place,
                             struct umt_tuning *tuning, const char *label, struct umt_plan plan);
/* Keeps at most that many. The last of several becomes that back end without a plan, so that a
 * wrong prediction cannot make things worse; but not under Unified Memory, which could thrash. */
void umt_confirmation_trim(struct umt_confirmation *confirmation, struct umt_tuning *fallback,
                           uint64_t most_runs);
/* Runs those that have not run yet. */
void umt_confirm(struct umt_trials *trials, struct umt_confirmation *confirmation);

void umt_confirmation_print(const struct umt_confirmation *confirmation, FILE *out);
/* Adds the members "confirmed" and "measured" to an open object. */
void umt_confirmation_json(const struct umt_confirmation *confirmation, struct umt_json *json);
