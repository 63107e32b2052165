/* predict.c: `umtune predict`, what a recorded program would do under a budget and a plan. */
#include <math.h>

#include "cli/commands/commands.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "cli/tuning/emit_code.h"
#include "model/pcie_maps.h"
#include "model/print.h"
#include "plans/size_profile.h"
#include "support/size.h"

#define CURVE_POINTS 10

static bool wants_curve, wants_maps, wants_code;

static const struct umt_option options[] = {
    {"curve", NULL, "also predict each tenth of the peak as the budget", .flag = &wants_curve},
    {"maps", NULL, "add to --json where and when each object uses the link, as the report draws it",
     .flag = &wants_maps},
    {"emit-code", NULL, "print the given plan as CUDA calls, to paste into the program",
     .flag = &wants_code},
    {0},
};

static void write_curve(const struct umt_scenario *scenario, const struct umt_plan *plan,
                        struct umt_json *json)
{
    if (json)
        umt_json_array(json, "curve");
    else
        printf("\n%10s %9s\n", "budget", "time");
    for (unsigned tenths = CURVE_POINTS; tenths; tenths--) {
        uint64_t budget = umt_trace_peak_bytes(scenario->trace) * tenths / CURVE_POINTS;
        double seconds = umt_seconds_within(scenario, plan, budget);
        if (isinf(seconds))
            break;
        if (!json) {
            printf("%10s %9s\n", umt_size_label(budget).text, umt_duration_label(seconds).text);
            continue;
        }
        umt_json_object(json, NULL);
        umt_json_count(json, "budget_bytes", budget);
        umt_json_number(json, "seconds", seconds);
        umt_json_end(json);
    }
    if (json)
        umt_json_end(json);
}

static void write_result(const struct umt_call *call, const struct umt_prediction *prediction,
                         const char *code)
{
    struct umt_findings findings;
    umt_findings_collect(&findings, prediction, &call->plan);
    struct umt_json json = {.out = stdout};
    if (call->json) {
        umt_json_object(&json, NULL);
        umt_prediction_json(prediction, &json);
        umt_findings_json(&findings, &json);
        if (code)
            umt_json_string(&json, "code", code);
        if (wants_maps)
            umt_pcie_maps_json(prediction, &call->plan, &json);
    } else {
        umt_prediction_print(prediction, stdout);
        umt_findings_print(&findings, "Findings", stdout);
    }
    if (wants_curve)
        write_curve(&prediction->scenario, &call->plan, call->json ? &json : NULL);
    if (call->json)
        umt_json_end(&json);
    umt_findings_free(&findings);
}

static int predict(struct umt_call *call, const struct umt_trace *trace, struct umt_error *err)
{
    struct umt_machine machine;
    if (!umt_check_rules(call, trace, err))
        return UMT_EXIT_USAGE;
    struct umt_scenario scenario;
    if (!umt_call_scenario(call, trace, &machine, &scenario, err))
        return UMT_EXIT_FAILURE;
    /* Each of the replays would otherwise do this for itself. */
    call->plan.backend = scenario.backend;
    if (umt_plan_needs_size_profile(&call->plan))
        umt_trace_profile_sizes(trace, &call->plan);
    struct umt_prediction prediction;
    if (!umt_predict(&scenario, &call->plan, &prediction, err))
        return UMT_EXIT_FAILURE;
    char *code =
        wants_code ? umt_emit_code(&scenario, &call->plan, call->files.items[0], 1, err) : NULL;
    bool ok = code || !wants_code;
    if (code && !call->json)
        fputs(code, stdout);
    else if (ok)
        write_result(call, &prediction, code);
    free(code);
    umt_prediction_free(&prediction);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

static int run(struct umt_call *call, struct umt_error *err)
{
    struct umt_trace *trace = umt_call_trace(call, err);
    int status = trace ? predict(call, trace, err) : UMT_EXIT_FAILURE;
    umt_trace_free(trace);
    return status;
}

const struct umt_command command_predict = {
    .name = "predict",
    .summary = "predict faults, traffic and time from a recording, without a GPU",
    .operands = "F.umt...",
    .description = "Replays the recording through the rules of NVIDIA's Unified Memory driver "
                   "(--backend managed, the default), or through umtune's own placement and moves "
                   "(pinned, moving). "
                   "Several recordings are the ranks of one job.",
    .example = "umtune predict app.umt --oversubscribe 50 --policy 'edges*=host'",
    .options = options,
    .takes = UMT_TAKES_FILES | UMT_TAKES_LIMIT | UMT_TAKES_POLICY | UMT_TAKES_BACKEND |
             UMT_TAKES_MACHINE | UMT_TAKES_TIMES | UMT_TAKES_JSON,
    .run = run,
};
