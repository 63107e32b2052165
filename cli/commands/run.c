/* run.c: `umtune run`, a program under a plan and a budget. */
#include "cli/commands/commands.h"
#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "cli/process/single_run.h"
#include "support/size.h"

static struct umt_single_run_options chosen;

static const struct umt_option options[] = {
    {"o|output", "F.umt",
     "keep a recording with the kernels' times, for --times; it has no accesses",
     .text = &chosen.output},
    {"dry-run", NULL,
     "run on plain memory, and print the calls that the managed back end would make",
     .flag = &chosen.dry_run},
    UMT_SINGLE_RUN_OPTIONS(chosen),
    {0},
};

static void report(const struct umt_outcome *outcome, const struct umt_settings *settings)
{
    const struct umt_summary *summary = &outcome->summary;
    if (settings->dry_run)
        return;
    if (settings->untimed)
        umt_note("measured on %s: %s wall; --json-file also times the GPU's work",
                 umt_backend_name(settings->backend),
                 umt_duration_label(outcome->result.wall_seconds).text);
    else
        umt_note("measured on %s: %s of GPU work%s, %s wall", umt_backend_name(settings->backend),
                 umt_duration_label(summary->totals.elapsed_seconds).text,
                 summary->complete ? "" : " before it was cut short",
                 umt_duration_label(outcome->result.wall_seconds).text);
    if (summary->complete && umt_backend_traits(settings->backend)->has_hard_budget)
        umt_note("at most %s on the device%s%s, and %s on the host",
                 umt_size_label(summary->end.device_peak_bytes).text,
                 settings->budget_bytes ? " in a budget of " : "",
                 settings->budget_bytes ? umt_size_label(settings->budget_bytes).text : "",
                 umt_size_label(summary->end.host_peak_bytes).text);
}

static int run(struct umt_call *call, struct umt_error *err)
{
    if (chosen.dry_run)
        call->backend = UMT_DEFAULT_ADVICE_BACKEND;
    else if (!call->backend)
        call->backend = UMT_DEFAULT_RUN_BACKEND;
    chosen.report = report;
    return umt_single_run(call, &chosen, err);
}

const struct umt_command command_run = {
    .name = "run",
    .summary = "run a program under a plan and a budget",
    .operands = "-- CMD...",
    .description = "The program keeps its streams, signals and exit status. Without --budget or "
                   "--oversubscribe, the budget is the plan's, or else the GPU's free memory.",
    .example = "umtune run --plan app.plan -- ./app input\n"
               "umtune run --budget 4G --policy 'edges*=host' -- ./app input",
    .options = options,
    .takes = UMT_SINGLE_RUN_TAKES,
    .run = run,
};
