/* choice.h: a plan that a search has kept, and what a search may be told. */
#pragma once

#include <signal.h>

#include "model/prediction.h"

struct umt_choice {
    char *label;          /* "hottest ranges", "adv7" */
    struct umt_plan plan; /* complete, and ready to print */
    struct umt_prediction prediction;
    double ranked_seconds; /* elapsed, and more where the prediction is less sure */
};

typedef UMT_VEC(struct umt_choice) umt_choices;

struct umt_search_options {
    const struct umt_plan *given;      /* its groups and wrappers go into each plan; may be NULL */
    const volatile sig_atomic_t *stop; /* once set, it returns the best so far; may be NULL */
    bool rules_only;                   /* no `reuse` lines: the plan is to become code */
};
