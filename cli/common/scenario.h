/* scenario.h: a call, as the model's inputs. */
#pragma once

#include "cli/common/command_line.h"
#include "model/predict.h"

/* The call's --groups, --phase, --times and --ranks-per-gpu. */
struct umt_trace_options umt_call_trace_options(const struct umt_call *call);
/* Of the recordings that the call names. */
struct umt_trace *umt_call_trace(const struct umt_call *call, struct umt_error *err);
/* The same; with `samples`, only a part of a very long run. */
struct umt_trace *umt_call_trace_sample(const struct umt_call *call, bool samples,
                                        struct umt_error *err);
/* The call's budget, back end and machine. The scenario points to `machine`. */
bool umt_call_scenario(const struct umt_call *call, const struct umt_trace *trace,
                       struct umt_machine *machine, struct umt_scenario *scenario,
                       struct umt_error *err);
/* Warns of the first few, and returns how many there are. */
size_t umt_warn_of_unmatched_rules(const struct umt_rule *rules, const bool *matched, size_t count);
/* Warns of the call's rules that match nothing, and fails for a --config whose groups are empty. */
bool umt_check_rules(const struct umt_call *call, const struct umt_trace *trace,
                     struct umt_error *err);
