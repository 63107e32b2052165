#include "cli/process/single_run.h"

#include <math.h>
#include <sys/stat.h>

#include "cli/common/backends.h"
#include "cli/common/paths.h"
#include "cli/common/plan_check.h"
#include "cli/common/recordings.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "cli/process/run_json.h"
#include "plans/ranks.h"
#include "plans/size_profile.h"
#include "support/numbers.h"
#include "support/size.h"

/* How far a run's peak may lie from its plan's before the input counts as another. */
#define PEAK_TOLERANCE 1.25

struct single_run {
    struct umt_call *call;
    const struct umt_single_run_options *options;
    struct umt_runner runner;
    char *recording; /* the one to keep; may be NULL */
    struct umt_output json;
    struct umt_request request;
    struct umt_outcome outcome;
    bool was_sized, was_wrong_call;
};

/* The rules of --policy stand before those of --config. */
static bool check_config(struct single_run *run, const struct umt_summary *summary,
                         struct umt_error *err)
{
    const struct umt_call *call = run->call;
    size_t first = call->policies.count;
    if (!call->config || call->plan.rules.count == first)
        return true;
    for (size_t i = first; i < call->plan.rules.count; i++)
        if (umt_rule_is_used(summary, &call->plan.rules.items[i]))
            return true;
    run->was_wrong_call = true;
    return umt_fail(err,
                    "the groups of %s are all empty in this program; put its objects in groups "
                    "with --groups FILE or umtune.h",
                    call->config);
}

static bool read_sizes(struct umt_call *call, const struct umt_outcome *sizing,
                       struct umt_error *err)
{
    struct umt_trace *trace = umt_outcome_sizes(sizing, call, err);
    if (!trace)
        return false;
    umt_vec_each (object, &sizing->summary.objects)
        if (object->exported && !umt_plan_exports(&call->plan, object->usage.name))
            umt_plan_add_exported(&call->plan, umt_pattern_literal(object->usage.name));
    call->plan.peak_bytes = umt_trace_peak_bytes(trace);
    umt_trace_profile_sizes(trace, &call->plan);
    umt_trace_free(trace);
    return true;
}

/* Another command line may well mean another input. A rank has no way to find out. */
static bool plan_knows_peak(const struct umt_call *call)
{
    char *command = umt_call_command(call);
    bool is_other = call->plan.command && strcmp(call->plan.command, command) != 0;
    free(command);
    return call->plan.peak_bytes && (!is_other || umt_ranks_find().in_job > 1);
}

/* Runs the program once more, if the budget or the `device` rules depend on unknown sizes. */
static bool find_sizes(struct single_run *run, struct umt_error *err)
{
    struct umt_call *call = run->call;
    bool needs_peak = !isnan(call->oversubscribe) && !plan_knows_peak(call);
    bool needs_sizes = umt_backend_traits(call->backend)->needs_sizes &&
                       umt_plan_needs_size_profile(&call->plan) &&
                       (umt_call_has_limit(call) || call->plan.budget_bytes);
    if (umt_ranks_find().in_job > 1) /* a rank can join its job only once */
        return !needs_peak || umt_fail(err, "one rank cannot find the job's peak; give --budget, "
                                            "or a plan from `umtune tune`");
    if (!needs_peak && !needs_sizes)
        return true;
    run->was_sized = true;
    umt_note("running %s twice, first to find %s", call->program[0],
             needs_peak ? "its peak" : "how much the device rules must set aside");
    struct umt_outcome sizing;
    bool ok = umt_runner_try(&run->runner, umt_runner_request(&run->runner), &sizing, err) &&
              check_config(run, &sizing.summary, err) && read_sizes(call, &sizing, err);
    if (!umt_outcome_succeeded(&sizing) && !umt_interrupt)
        run->outcome.result.status = sizing.result.status;
    umt_outcome_free(&sizing);
    return ok;
}

static bool run_program(struct single_run *run, struct umt_error *err)
{
    const struct umt_single_run_options *options = run->options;
    const struct umt_call *call = run->call;
    run->request = umt_runner_request_limited(&run->runner, call->backend, &call->plan,
                                              umt_call_budget(call, call->plan.peak_bytes));
    struct umt_settings *settings = &run->request.settings;
    settings->output = run->recording;
    settings->probes = options->probes;
    settings->exact = options->exact;
    settings->every_launch = options->every_launch;
    settings->skip = options->skip;
    settings->faults = options->faults;
    settings->dry_run = options->dry_run;
    settings->ballast &= !options->dry_run;
    /* Timing costs microseconds a launch, so it is done only where something needs it. */
    settings->untimed = !options->output && !options->json_path && !settings->stop_launches &&
                        !settings->stop_gpu_ns &&
                        !umt_backend_traits(settings->backend)->needs_managed_memory &&
                        !settings->probes;
    return umt_runner_run(&run->runner, &run->request, &run->outcome, err);
}

/* A failed run's recording replaces nothing but an empty file, such as mktemp leaves. */
static bool keep_recording(struct single_run *run, struct umt_error *err)
{
    struct umt_outcome *outcome = &run->outcome;
    const struct umt_recording_output *output = &outcome->output;
    struct stat older;
    if (umt_outcome_succeeded(outcome) || !strcmp(output->path, output->draft_path) ||
        stat(output->path, &older) != 0 || !older.st_size)
        return umt_outcome_keep(outcome, err);
    umt_warn("the run %s, so the older %s stays",
             output->files.count ? "failed" : "left no recording", run->recording);
    return true;
}

static bool open_json(struct single_run *run, struct umt_error *err)
{
    if (!run->options->json_path)
        return true;
    char *path = umt_path_for_rank(run->options->json_path);
    bool ok = umt_output_open(&run->json, path, err);
    free(path);
    return ok;
}

static bool write_json(struct single_run *run, struct umt_error *err)
{
    if (!run->json.stream)
        return true;
    umt_run_print_json(run->call, &run->request.settings, &run->outcome, run->json.stream);
    return umt_output_commit(&run->json, err);
}

static void warn_of_other_peak(const struct single_run *run)
{
    const struct umt_end *end = &run->outcome.summary.end;
    uint64_t planned = run->call->plan.peak_bytes;
    uint64_t real = run->outcome.summary.totals.peak_bytes;
    uint64_t in_blocks = end->device_peak_bytes + end->host_peak_bytes;
    bool is_whole_job = umt_ranks_find().in_job == 1 && run->outcome.output.files.count == 1;
    if (!isnan(run->call->oversubscribe) && is_whole_job &&
        ((double)real > (double)planned * PEAK_TOLERANCE ||
         (double)UMT_MAX(real, in_blocks) * PEAK_TOLERANCE < (double)planned))
        umt_warn("--oversubscribe went by the %s peak of %s, but this run's was %s; for another "
                 "input, give --budget",
                 run->was_sized ? "first run's" : "plan's", umt_size_label(planned).text,
                 umt_size_label(real).text);
}

/* A run that ended early never reached some objects, so it says nothing about unused rules. */
static bool check_plan(struct single_run *run, struct umt_error *err)
{
    const struct umt_call *call = run->call;
    const struct umt_summary *summary = &run->outcome.summary;
    size_t faults = 0;
    if (!run->outcome.result.status && !summary->end.stopped) {
        if (!check_config(run, summary, err))
            return false;
        faults +=
            umt_warn_of_unused_rules(summary, call->plan.rules.items,
                                     call->config ? call->policies.count : call->plan.rules.count);
        warn_of_other_peak(run);
    }
    if (call->plan_path || run->options->strict)
        faults += umt_warn_of_unruled_objects(summary, &call->plan);
    return !faults || !run->options->strict ||
           umt_fail(err, "the plan does not fit this program, and --strict makes that a failure");
}

/* That is a failure only if the recording or its figures were asked for. */
static bool report_lack_of_room(const struct single_run *run, struct umt_error *err)
{
    const struct umt_outcome *outcome = &run->outcome;
    if (run->recording)
        umt_vec_each (file, &outcome->output.files)
            umt_warn("%s holds only the first part of the run", *file);
    if (run->recording || run->options->json_path || run->options->strict)
        return umt_fail(err, "%s", outcome->write_failure.message);
    umt_warn("this run has no figures: %s", outcome->write_failure.message);
    return true;
}

static bool report_no_work(const struct single_run *run, struct umt_error *err)
{
    struct umt_error why;
    umt_outcome_explain_empty(&run->outcome, run->call->program[0], &why);
    if (run->options->strict)
        return umt_fail(err, "%s", why.message);
    umt_warn("%s%s", run->recording ? "nothing was recorded; " : "", why.message);
    return true;
}

/* Some programs that find the card too small say so with a status of 0. */
static bool may_have_quit_over_size(const struct umt_outcome *outcome)
{
    const struct umt_child_result *result = &outcome->result;
    return outcome->saw_budget && !result->signal && !result->timed_out && !umt_interrupt &&
           (result->status || !outcome->summary.totals.peak_bytes);
}

static bool report(struct single_run *run, struct umt_error *err)
{
    const struct umt_outcome *outcome = &run->outcome;
    const char *program = run->call->program[0];
    if (outcome->result.timed_out)
        umt_warn("ended %s at --timeout %s", program,
                 umt_duration_label(run->call->live.timeout_seconds).text);
    if (outcome->write_failure.message[0])
        return report_lack_of_room(run, err);
    if (!outcome->output.files.count)
        return report_no_work(run, err);
    if (outcome->summary.end.stopped)
        umt_note("ended %s at the limit of --for or --launches", program);
    run->options->report(outcome, &run->request.settings);
    if (may_have_quit_over_size(outcome))
        umt_note("%s saw the budget as the card's size; " UMT_CARD_SIZE_CURE, program);
    return check_plan(run, err);
}

int umt_single_run(struct umt_call *call, const struct umt_single_run_options *options,
                   struct umt_error *err)
{
    if (!options->dry_run && !umt_backend_allowed(call->backend, err))
        return UMT_EXIT_FAILURE;
    if (call->live.ballast && !umt_call_has_limit(call) && !call->plan.budget_bytes)
        return umt_wrong_call(err, "--ballast needs --budget, --oversubscribe or a plan's budget");
    if (!umt_spares_inputs(call, options->output, err) ||
        !umt_spares_inputs(call, options->json_path, err) ||
        !umt_outputs_differ(options->output, options->json_path, err))
        return UMT_EXIT_USAGE;
    struct single_run run = {.call = call, .options = options};
    if (options->output && !umt_path_same_file(options->output, "/dev/null"))
        run.recording = umt_path_for_rank(options->output);
    bool ok = open_json(&run, err) && umt_runner_open(&run.runner, call, err) &&
              find_sizes(&run, err) && run_program(&run, err) && keep_recording(&run, err) &&
              write_json(&run, err) && report(&run, err);
    struct umt_child_result result = run.outcome.result;
    umt_outcome_free(&run.outcome);
    umt_output_discard(&run.json);
    umt_runner_close(&run.runner);
    free(run.recording);
    umt_child_follow(&result);
    if (result.status || ok)
        return result.status;
    return run.was_wrong_call ? UMT_EXIT_USAGE : umt_failure_status();
}
