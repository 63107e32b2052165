/* search.h: what `tune` and `report` share, so that both give the same plan. */
#pragma once

#include "cli/common/command_line.h"
#include "model/search.h"

/* Whether to search this back end: the call's own, or else one of the defaults for the trace. */
bool umt_is_searched(const struct umt_call *call, const struct umt_trace *trace,
                     enum umt_backend backend);
/* A view of `best`, with the baseline and findings of the run that this choice improves on. That is
 * a plain `umtune run`, if `of_run` is the search of its back end; it may be NULL. */
struct umt_tuning umt_tuning_to_show(const struct umt_tuning *best, size_t choice,
                                     const struct umt_tuning *of_run);
/* The choice's plan as it is written, for the caller to free. */
struct umt_plan umt_plan_to_keep(const struct umt_choice *choice);
