/* compare.c: umtune compare, which says what changed between two recordings. */
#include <math.h>

#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "cli/common/terminal.h"
#include "recording/summary_load.h"
#include "recording/usage/comparison.h"
#include "support/size.h"

#define EXIT_REGRESSION 3

static struct {
    uint64_t rows;
    double growth, slowdown; /* percent */
} chosen = {.rows = 20, .growth = NAN, .slowdown = NAN};

static bool exceeds(double before, double after, double percent)
{
    return (after - before) * 100 > before * percent;
}

/* A run that was cut, or that lacks the figure, would pass any threshold. */
static bool can_judge(const struct umt_summary *summary, struct umt_error *err)
{
    const struct umt_process *process = summary->processes.items;
    if (process->damage && (!isnan(chosen.growth) || !isnan(chosen.slowdown)))
        return umt_fail(err, "%s is incomplete (%s), so no threshold can be checked; record again",
                        process->path, process->damage);
    if (!isnan(chosen.growth) && !summary->totals.peak_bytes)
        return umt_fail(err, "%s has no allocations, which --max-growth needs", process->path);
    if (!isnan(chosen.slowdown) && summary->totals.seconds == 0)
        return umt_fail(err, "%s has no times, which --max-slowdown needs", process->path);
    if (process->damage)
        umt_warn("%s is incomplete: %s", process->path, process->damage);
    return true;
}

static int judge(const struct umt_totals *before, const struct umt_totals *after,
                 struct umt_error *err)
{
    if (exceeds((double)before->peak_bytes, (double)after->peak_bytes, chosen.growth))
        umt_error_set(err, "the peak grew from %s to %s, by more than %g%%",
                      umt_size_label(before->peak_bytes).text,
                      umt_size_label(after->peak_bytes).text, chosen.growth);
    else if (exceeds(before->seconds, after->seconds, chosen.slowdown))
        umt_error_set(err, "the GPU's time grew from %s to %s, by more than %g%%",
                      umt_duration_label(before->seconds).text,
                      umt_duration_label(after->seconds).text, chosen.slowdown);
    else
        return UMT_EXIT_OK;
    return EXIT_REGRESSION;
}

static int compare(const struct umt_call *call, const struct umt_summary *before,
                   const struct umt_summary *after, struct umt_error *err)
{
    if (before->run.probes != after->run.probes && before->totals.seconds > 0)
        umt_warn(
            "the two were probed differently, and probes slow kernels; compare like with like");
    int status = judge(&before->totals, &after->totals, err);
    if (!call->json) {
        umt_comparison_print(before, after, chosen.rows, stdout);
        return status;
    }
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_comparison_json(before, after, &json);
    umt_json_bool(&json, "regressed", status == EXIT_REGRESSION);
    umt_json_end(&json);
    return status;
}

static int run_compare(struct umt_call *call, struct umt_error *err)
{
    if (call->files.count != 2)
        return umt_wrong_call(err, "name two recordings: the one before, and the one after");
    struct umt_summary sides[2] = {0};
    struct umt_summary_options options = umt_call_summary_options(call);
    bool ok = true;
    for (size_t i = 0; i < 2; i++)
        ok = ok && umt_summary_load(&sides[i], &call->files.items[i], 1, &options, err) &&
             can_judge(&sides[i], err);
    int status = ok ? compare(call, &sides[0], &sides[1], err) : UMT_EXIT_FAILURE;
    umt_summary_free(&sides[0]);
    umt_summary_free(&sides[1]);
    return status;
}

const struct umt_command command_compare = {
    .name = "compare",
    .summary = "say what changed between two recordings, by object and kernel",
    .operands = "BEFORE.umt AFTER.umt",
    .description =
        "Objects and kernels are matched by name. Past a threshold the exit status is 3, "
        "so that CI can catch a regression.",
    .example = "umtune compare --max-growth 5% main.umt branch.umt",
    .options =
        (const struct umt_option[]){
            {"max-growth", "PERCENT", "fail if the peak grew by more", .percent = &chosen.growth},
            {"max-slowdown", "PERCENT", "fail if the time in kernels and copies grew by more",
             .percent = &chosen.slowdown},
            {"top", "N", "list the N largest changes, or all with 0 (default: 20)",
             .count = &chosen.rows},
            {0},
        },
    .takes = UMT_TAKES_FILES | UMT_TAKES_JSON,
    .run = run_compare,
};
