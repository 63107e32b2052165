/* ranking.h: a plan from real trials, where the model cannot be trusted.
 *
 * Each large object is put on the host alone for a run, and the objects are ranked by the time
 * that costs a byte. */
#pragma once

#include "cli/tuning/confirm.h"

#define UMT_LEAST_TRACED_SHARE 0.8
#define UMT_MOST_RANKING_RUNS 8

/* The model only guesses what an untraced kernel touches. If too little was traced, this tries the
 * objects that such kernels point to, and puts their plan first among the finalists. Returns
 * whether it made a trial. */
bool umt_rank_untraced(struct umt_trials *trials, struct umt_confirmation *confirmation);

/* If the first confirming run was far slower than predicted, this tries the largest objects, and
 * confirms their plan too. */
void umt_rank_mispredicted(struct umt_trials *trials, struct umt_confirmation *confirmation);
