/* recordings.h: the recordings that a call names, for the commands that read them. */
#pragma once

#include "cli/call.h"
#include "recording/summary.h"

/* Under the call's --groups and --phase. `observer` may be NULL. Free the summary in any case. */
bool umt_call_summary(const struct umt_call *call, const struct umt_observer *observer,
                      struct umt_summary *summary, struct umt_error *err);
/* Fails if writing to `output` would destroy one of the call's files. */
bool umt_spares_inputs(const struct umt_call *call, const char *output, struct umt_error *err);
