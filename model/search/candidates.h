/* candidates.h: the plans that a search has tried, of which it keeps the best few. */
#pragma once

#include "model/backend_model.h"
#include "model/search/choice.h"
#include "model/search/knapsack_items.h"
#include "support/progress.h"

struct umt_candidates {
    const struct umt_backend_model *model;
    const struct umt_scenario *scenario;
    const struct umt_search_options *options;
    const struct umt_prediction *baseline; /* without a plan */
    struct umt_knapsack knapsack;
    struct umt_progress bar;
    uint64_t spare_bytes; /* that the best packing of the hottest ranges left */
    umt_choices choices;  /* fastest first */
    uint64_t tried, most_tried;
    double handicap; /* 0, or what the times of the next plans are multiplied by, to rank them */
    const struct umt_plan *shared_lines; /* NULL, or what each plan gets beside its own rules */
    bool is_rationed;                    /* `most_tried` was lowered, as the trace is long */
    char simple_label[128];              /* the best of the simple plans, and its times */
    double simple_seconds, simple_elapsed_seconds;
};

/* No more plans will be tried: the search was stopped, or has done its share of work. */
bool umt_candidates_exhausted(const struct umt_candidates *candidates);
/* Completes, predicts and takes over a plan that holds rules alone. Returns its elapsed seconds, or
 * infinity if it is not allowed or no more are tried. */
double umt_candidates_try(struct umt_candidates *candidates, const char *label,
                          struct umt_plan *plan);
/* The same for a plan of whole groups, which is also a rival to show beside the best. */
void umt_candidates_try_simple(struct umt_candidates *candidates, const char *label,
                               struct umt_plan *plan);
void umt_choice_free(struct umt_choice *choice);
