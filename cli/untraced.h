/* untraced.h: a plan for a program whose kernels could not be probed, from real trials.
 *
 * The model only guesses what such a kernel touches. So each large object that one points to is
 * put on the host alone for a run, and the objects are ranked by the time that costs a byte. */
#pragma once

#include "cli/trials.h"

#define UMT_LEAST_TRACED_SHARE 0.8
#define UMT_MOST_UNTRACED_TRIALS 8

/* If too little was traced, makes the trials and puts their plan first among the choices.
 * Returns how many runs that took. */
size_t umt_rank_untraced(struct umt_trials *trials, struct umt_tuning *tuning);
