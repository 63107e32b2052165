/* trace.h: recordings, loaded once and condensed for any number of predictions.
 *
 * Several recordings are the processes of one job, such as MPI ranks: one plan serves them all, and
 * those on one GPU share its budget equally. A loaded trace is only read, by any thread. */
#pragma once

#include <stdint.h>

#include "model/trace/load.h"

/* options may be NULL. */
struct umt_trace *umt_trace_load(const char *const *paths, size_t count,
                                 const struct umt_trace_options *options, struct umt_error *err);
/* Accepts NULL. */
void umt_trace_free(struct umt_trace *trace);

/* The smallest budget for a GPU in which everything fits. */
uint64_t umt_trace_peak_bytes(const struct umt_trace *trace);
/* The budget that the recording ran under, else its card's memory, else the peak. */
uint64_t umt_trace_default_budget(const struct umt_trace *trace);
/* The names of its objects. */
const struct umt_names *umt_trace_object_names(const struct umt_trace *trace);
/* Whether a rule matches any allocation. */
bool umt_trace_matches(const struct umt_trace *trace, const struct umt_rule *rule);
/* The same by rule of the plan, for the caller to free. */
bool *umt_trace_matched_rules(const struct umt_trace *trace, const struct umt_plan *plan);
/* Works out what the plan's `device` rules hold, for its back end. */
void umt_trace_profile_sizes(const struct umt_trace *trace, struct umt_plan *plan);
