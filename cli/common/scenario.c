#include "cli/common/scenario.h"

#include "cli/common/backends.h"
#include "cli/common/recording_check.h"
#include "cli/common/recordings.h"

struct umt_trace_options umt_call_trace_options(const struct umt_call *call)
{
    return (struct umt_trace_options){
        .plan = &call->plan,
        .phase = call->phase,
        .base_paths = call->times.items,
        .ranks_per_gpu = (unsigned)call->live.ranks_per_gpu,
    };
}

struct umt_trace *umt_call_trace(const struct umt_call *call, struct umt_error *err)
{
    if (!umt_check_times(call, err))
        return NULL;
    struct umt_trace_options options = umt_call_trace_options(call);
    struct umt_trace *trace = umt_trace_load(call->files.items, call->files.count, &options, err);
    if (trace)
        umt_check_groups(call, umt_trace_object_names(trace));
    return trace;
}

bool umt_call_scenario(const struct umt_call *call, const struct umt_trace *trace,
                       struct umt_machine *machine, struct umt_scenario *scenario,
                       struct umt_error *err)
{
    uint64_t budget = umt_call_budget(call, umt_trace_peak_bytes(trace));
    *scenario = (struct umt_scenario){
        .trace = trace,
        .machine = machine,
        .backend = call->backend ? call->backend : UMT_DEFAULT_ADVICE_BACKEND,
        .budget_bytes = budget ? budget : umt_trace_default_budget(trace),
    };
    return umt_machine_load(machine, call->machine, trace, err);
}
