/* search.h: what `tune` and `report` share, so that both give the same plan. */
#pragma once

#include "cli/common/command_line.h"
#include "model/search.h"

/* Whether to search this back end: the call's own, or else one of the defaults for the trace. */
bool umt_is_searched(const struct umt_call *call, const struct umt_trace *trace,
                     enum umt_backend backend);
/* The choice's plan as it is written, for the caller to free. */
struct umt_plan umt_plan_to_keep(const struct umt_choice *choice);
