#include "cli/common/scenario.h"

#include <ctype.h>
#include <malloc.h>

#include "cli/common/backends.h"
#include "cli/common/recording_check.h"
#include "cli/common/recordings.h"
#include "cli/common/terminal.h"
#include "model/print.h"

enum { MOST_WARNINGS = 8 };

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
    return umt_call_trace_sample(call, false, err);
}

struct umt_trace *umt_call_trace_sample(const struct umt_call *call, bool samples,
                                        struct umt_error *err)
{
    if (!umt_check_times(call, err))
        return NULL;
    struct umt_trace_options options = umt_call_trace_options(call);
    options.samples = samples;
    struct umt_trace *trace = umt_trace_load(call->files.items, call->files.count, &options, err);
    if (trace)
        umt_check_groups(call, umt_trace_object_names(trace));
    return trace;
}

bool umt_call_scenario(const struct umt_call *call, const struct umt_trace *trace,
                       struct umt_machine *machine, struct umt_scenario *scenario,
                       struct umt_error *err)
{
    /* Each replay frees what the next one allocates, and would fault it all in again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    uint64_t budget = umt_call_budget(call, umt_trace_peak_bytes(trace));
    *scenario = (struct umt_scenario){
        .trace = trace,
        .machine = machine,
        .backend = call->backend ? call->backend : UMT_DEFAULT_ADVICE_BACKEND,
        .budget_bytes = budget ? budget : umt_trace_default_budget(trace),
    };
    return umt_machine_load(machine, call->machine, trace, err);
}

static void warn_of_rule(const struct umt_rule *rule)
{
    char *text = umt_rule_text(rule);
    bool is_ascii = true;
    for (const char *at = rule->pattern; *at; at++)
        is_ascii &= isascii(*at) != 0;
    umt_warn("the rule `%s` matched nothing; %s", text,
             is_ascii ? "`umtune show` lists a recording's names"
                      : "names are compared byte by byte, so their Unicode normalisation (NFC or "
                        "NFD) and curly quotes matter: copy the name from `umtune show`");
    free(text);
}

size_t umt_warn_of_unmatched_rules(const struct umt_rule *rules, const bool *matched, size_t count)
{
    size_t unmatched = 0;
    for (size_t i = 0; i < count; i++)
        if (!matched[i] && ++unmatched <= MOST_WARNINGS)
            warn_of_rule(&rules[i]);
    if (unmatched > MOST_WARNINGS)
        umt_warn("%zu more rules matched nothing", unmatched - MOST_WARNINGS);
    return unmatched;
}

bool umt_check_rules(const struct umt_call *call, const struct umt_trace *trace,
                     struct umt_error *err)
{
    struct umt_plan config = {0};
    bool applies =
        !call->config || !umt_plan_add_config(&config, call->config, NULL) || !config.rules.count;
    umt_vec_each (rule, &config.rules)
        applies = applies || umt_trace_matches(trace, rule);
    size_t own_count = call->plan.rules.count - config.rules.count;
    umt_plan_free(&config);
    bool *matched = umt_trace_matched_rules(trace, &call->plan);
    umt_warn_of_unmatched_rules(call->plan.rules.items, matched, own_count);
    free(matched);
    return applies || umt_fail(err,
                               "the groups of %s are all empty in this recording; put objects into "
                               "them with --groups FILE",
                               call->config);
}
