/* tune.c: `umtune tune`, the best plan for a budget, from recordings or from a live program. */
#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/common/backends.h"
#include "cli/common/recording_check.h"
#include "cli/common/recordings.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "cli/tuning/confirm.h"
#include "cli/tuning/emit_code.h"
#include "cli/tuning/ranking.h"
#include "cli/tuning/search.h"
#include "model/print.h"
#include "plans/ranks.h"
#include "recording/summary_load.h"
#include "support/file.h"
#include "support/size.h"

#define NOT_GIVEN UINT64_MAX
enum { DEFAULT_CONFIRMATIONS = 3 };

static struct {
    const char *output, *recording;
    uint64_t confirm;
    bool emit_code, allow_incomplete;
} chosen = {.confirm = NOT_GIVEN};

static const struct umt_option options[] = {
    {"o|output", "PLAN", "write the plan here (default: print it)", .text = &chosen.output},
    {"confirm", "N",
     "run the best N plans, and keep the fastest; 0 for none (default: 3, or 2 for a program that "
     "is slow to run)",
     .count = &chosen.confirm},
    {"keep", "F.umt",
     "keep the probed run's recording, and the plain run's as F.times.umt, for --times",
     .text = &chosen.recording},
    {"emit-code", NULL,
     "print the fewest CUDA calls that keep 90% of the gain, to paste into the program",
     .flag = &chosen.emit_code},
    {"allow-incomplete", NULL, "tune for the part that an incomplete recording holds",
     .flag = &chosen.allow_incomplete},
    {0},
};

struct tune {
    struct umt_call *call;
    struct umt_output output;
    struct umt_trials trials; /* of a live program */
    const char *first_recording;
    struct umt_trace *trace;
    struct umt_machine machine;
    struct umt_tuning tunings[UMT_BACKEND_COUNT]; /* of each back end that was searched */
    size_t tuning_count;
    struct umt_tuning *of_run; /* that of `run`'s default back end; NULL if it was not searched */
    struct umt_confirmation confirmation;
    struct umt_plan plan; /* the one to keep */
};

static uint64_t confirmations(void)
{
    return chosen.confirm == NOT_GIVEN ? DEFAULT_CONFIRMATIONS : chosen.confirm;
}

static bool plan_goes_to_stdout(void)
{
    return chosen.output && (!strcmp(chosen.output, "-") || !strcmp(chosen.output, "/dev/stdout"));
}

static void announce(const struct umt_call *call)
{
    if (!chosen.confirm)
        umt_note("will run %s 2 times: plain, then with probes", call->program[0]);
    else
        umt_note("will run %s at most %" PRIu64 " times: plain, with probes, and %" PRIu64
                 " to confirm; up to %d more if it cannot be traced or predicted, and one if the "
                 "last is stopped",
                 call->program[0], 2 + confirmations(), confirmations(), UMT_MOST_RANKING_RUNS);
}

static bool check_recordings(struct tune *tune, struct umt_error *err)
{
    const umt_words *files = &tune->call->files;
    struct umt_summary summary;
    bool ok = umt_summary_load(&summary, files->items, files->count,
                               &(struct umt_summary_options){.skips_pages = true}, err);
    if (ok && !chosen.allow_incomplete && !umt_check_complete(&summary, err))
        ok = umt_fail(
            err,
            "%s; a plan from it could miss the program's peak, so record again (--for ends "
            "a long run cleanly), or give --allow-incomplete",
            err->message);
    if (ok && !summary.totals.launches)
        ok = umt_fail(err,
                      "%s holds no launch, so there is nothing to tune; check the program's "
                      "arguments, and record again",
                      files->items[0]);
    umt_summary_free(&summary);
    return ok;
}

static bool load_trace(struct tune *tune, struct umt_error *err)
{
    struct umt_call *call = tune->call;
    if (!call->program) {
        umt_adopt_wrappers(call);
        tune->first_recording = call->files.items[0];
        tune->trace = check_recordings(tune, err) ? umt_call_trace(call, err) : NULL;
        return tune->trace;
    }
    announce(call);
    if (!umt_trials_open(&tune->trials, call, chosen.recording, chosen.allow_incomplete, err))
        return umt_interrupt ? umt_fail(err, "interrupted before there was a plan") : false;
    tune->first_recording = tune->trials.probed.output.files.items[0];
    tune->trace = umt_trials_trace(&tune->trials, err);
    return tune->trace;
}

/* One back end may need more of the budget than another, so any that succeeds is enough. */
static bool search(struct tune *tune, struct umt_error *err)
{
    struct umt_scenario scenario;
    struct umt_search_options how = {
        .given = &tune->call->plan, .stop = &umt_interrupt, .rules_only = chosen.emit_code};
    if (!umt_call_scenario(tune->call, tune->trace, &tune->machine, &scenario, err))
        return false;
    umt_each_backend (backend) {
        if (!umt_is_searched(tune->call, tune->trace, backend))
            continue;
        struct umt_tuning *tuning = &tune->tunings[tune->tuning_count];
        scenario.backend = backend;
        if (umt_search(&scenario, &how, tuning, err)) {
            tune->tuning_count++;
            tune->of_run = backend == UMT_DEFAULT_RUN_BACKEND ? tuning : tune->of_run;
        } else {
            umt_tuning_free(tuning);
            *tuning = (struct umt_tuning){0};
        }
    }
    umt_confirmation_open(&tune->confirmation, tune->tunings, tune->tuning_count);
    return tune->tuning_count;
}

static void confirm(struct tune *tune)
{
    struct umt_trials *trials = &tune->trials;
    struct umt_confirmation *confirmation = &tune->confirmation;
    if (!tune->call->program || !chosen.confirm || umt_interrupt)
        return;
    trials->is_slow &= chosen.confirm == NOT_GIVEN;
    if (trials->is_slow)
        umt_note("%s is slow to run, so it gets at most %d runs in all; --confirm N allows more",
                 tune->call->program[0], UMT_SLOW_PROGRAM_RUNS);
    bool is_ranked = !trials->is_slow && umt_rank_untraced(trials, confirmation);
    umt_confirmation_trim(
        confirmation, tune->of_run ? tune->of_run : confirmation->finalists.items[0].tuning,
        trials->is_slow ? UMT_SLOW_PROGRAM_RUNS - trials->runner.runs : confirmations());
    umt_confirm(trials, confirmation);
    if (!trials->is_slow && !is_ranked)
        umt_rank_mispredicted(trials, confirmation);
}

static const struct umt_finalist *winner(const struct tune *tune)
{
    return &tune->confirmation.finalists.items[tune->confirmation.best];
}

static struct umt_tuning shown_tuning(const struct tune *tune)
{
    return umt_tuning_to_show(winner(tune)->tuning, winner(tune)->choice, tune->of_run);
}

static bool write_plan(struct tune *tune, struct umt_error *err)
{
    tune->plan = umt_plan_to_keep(umt_finalist_choice(winner(tune)));
    if (tune->call->program)
        tune->plan.command = umt_call_command(tune->call);
    if (!chosen.output)
        return true;
    umt_plan_print(&tune->plan, tune->output.stream);
    if (umt_output_commit(&tune->output, err))
        return true;
    umt_note("this is the plan that could not be written:");
    umt_plan_print(&tune->plan, stderr);
    return false;
}

/* As text, or as code. */
static bool print_plan(const struct tune *tune, bool as_code, FILE *out, struct umt_error *err)
{
    if (!as_code) {
        umt_plan_print(&tune->plan, out);
        return true;
    }
    char *code = umt_emit_code(&winner(tune)->tuning->baseline.scenario, &tune->plan,
                               tune->first_recording, UMT_CODE_SHARE, err);
    bool ok = code;
    fputs(ok ? code : "", out);
    free(code);
    return ok;
}

static bool add_plan(const struct tune *tune, bool as_code, struct umt_json *json,
                     struct umt_error *err)
{
    struct umt_capture capture;
    bool ok = print_plan(tune, as_code, umt_capture_open(&capture), err);
    char *text = umt_capture_close(&capture);
    umt_json_string(json, as_code ? "code" : "plan", ok ? text : NULL);
    free(text);
    return ok;
}

static bool print_json(const struct tune *tune, struct umt_error *err)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    struct umt_tuning shown = shown_tuning(tune);
    umt_tuning_json(&shown, winner(tune)->choice, &json);
    if (tune->call->program) {
        umt_confirmation_json(&tune->confirmation, &json);
        umt_trials_json(&tune->trials, &json);
    }
    umt_json_bool(&json, "interrupted", umt_interrupt);
    bool ok = add_plan(tune, false, &json, err) &&
              (!chosen.emit_code || add_plan(tune, true, &json, err));
    umt_json_end(&json);
    return ok;
}

static void print_word(const char *word, FILE *out)
{
    char *quoted = umt_shell_quote(word);
    fprintf(out, " %s", quoted);
    free(quoted);
}

static void print_count(const char *option, uint64_t count, FILE *out)
{
    if (count)
        fprintf(out, " %s %" PRIu64, option, count);
}

static void print_how_to_apply(const struct umt_call *call, FILE *out)
{
    fprintf(out, "\nWrote %s. Apply it with: umtune run --plan", chosen.output);
    print_word(chosen.output, out);
    print_count("--ranks-per-gpu", call->live.ranks_per_gpu, out);
    print_count("--host-budget", call->live.host_budget_bytes, out);
    print_count("--report-memory", call->live.reported_memory_bytes, out);
    if (call->live.stdin_path) {
        fputs(" --stdin", out);
        print_word(call->live.stdin_path, out);
    }
    fputs(call->program ? " --" : " -- CMD...", out);
    for (char **word = call->program; word && *word; word++)
        print_word(*word, out);
    fputc('\n', out);
}

static void print_riskier(const struct tune *tune, FILE *out)
{
    if (!tune->of_run || tune->of_run == winner(tune)->tuning || tune->confirmation.has_winner)
        return;
    const struct umt_prediction *other = &tune->of_run->choices.items[0].prediction;
    if (other->elapsed_seconds >
        0.99 * umt_finalist_choice(winner(tune))->prediction.elapsed_seconds)
        return;
    fprintf(out,
            "\nA plan for %s is predicted to take %s, but up to %s by what untraced kernels really "
            "do,\nso this one is safer. `umtune tune -- COMMAND` measures both.\n",
            umt_backend_name(other->scenario.backend),
            umt_duration_label(other->elapsed_seconds).text,
            umt_duration_label(umt_most_elapsed_seconds(other)).text);
}

static bool print_text(const struct tune *tune, struct umt_error *err)
{
    /* Code or a plan stands alone on standard output, so that it can go to a file. */
    FILE *out = chosen.emit_code || plan_goes_to_stdout() ? stderr : stdout;
    struct umt_tuning shown = shown_tuning(tune);
    umt_tuning_print(&shown, winner(tune)->choice, out);
    print_riskier(tune, out);
    umt_confirmation_print(&tune->confirmation, out);
    if (chosen.output && !plan_goes_to_stdout())
        print_how_to_apply(tune->call, out);
    else if (!chosen.output && !chosen.emit_code)
        fputs("\nThe plan, which -o FILE saves:\n\n", out);
    return (chosen.output && !chosen.emit_code) || print_plan(tune, chosen.emit_code, stdout, err);
}

static bool check_finish(const struct tune *tune, struct umt_error *err)
{
    if (umt_interrupt)
        return umt_fail(err, "interrupted; that is the best plan so far");
    return !tune->confirmation.has_run || tune->confirmation.has_winner ||
           umt_fail(err, "no confirming run finished, so that plan is only predicted");
}

static bool check_outputs(const struct umt_call *call, struct umt_error *err)
{
    char *times = chosen.recording ? umt_times_path(chosen.recording) : NULL;
    char *kept = chosen.recording ? umt_path_target(chosen.recording) : NULL;
    bool ok = (kept || !chosen.recording ||
               umt_fail(err, "--keep needs a regular file, not %s", chosen.recording)) &&
              umt_spares_inputs(call, chosen.output, err) &&
              umt_spares_inputs(call, chosen.recording, err) &&
              umt_spares_inputs(call, times, err) &&
              umt_outputs_differ(chosen.output, chosen.recording, err) &&
              umt_outputs_differ(chosen.output, times, err);
    free(kept);
    free(times);
    return ok;
}

static int check_call(struct umt_call *call, struct umt_error *err)
{
    /* Code is for Unified Memory, but that back end runs only when it is named. */
    if (!call->backend && chosen.emit_code) {
        call->backend = UMT_DEFAULT_ADVICE_BACKEND;
        chosen.confirm = 0;
    }
    if (call->program && chosen.confirm && !umt_backend_allowed(call->backend, err)) {
        umt_error_set(err, "%s; with --confirm 0, tune only predicts it", err->message);
        return UMT_EXIT_FAILURE;
    }
    if (call->program && umt_ranks_find().in_job > 1)
        return umt_wrong_call(err, "one rank cannot run its job again; put the launcher inside: "
                                   "umtune tune ... -- mpirun ...");
    if (!call->program && chosen.recording)
        return umt_wrong_call(err, "--keep needs a program after --, not a recording");
    if (plan_goes_to_stdout() && (call->json || chosen.emit_code))
        return umt_wrong_call(err, "standard output is taken by %s; give -o a file",
                              call->json ? "--json" : "--emit-code");
    if (!check_outputs(call, err))
        return UMT_EXIT_USAGE;
    /* A wrong profile should not cost two runs. */
    struct umt_machine machine;
    return !call->machine || umt_machine_load(&machine, call->machine, NULL, err)
               ? UMT_EXIT_OK
               : UMT_EXIT_FAILURE;
}

static int run(struct umt_call *call, struct umt_error *err)
{
    int status = check_call(call, err);
    if (status != UMT_EXIT_OK)
        return status;
    umt_catch_interrupts();
    struct tune tune = {.call = call};
    bool ok = (!chosen.output || umt_output_open(&tune.output, chosen.output, err)) &&
              load_trace(&tune, err) && search(&tune, err);
    if (ok)
        confirm(&tune);
    ok = ok && write_plan(&tune, err);
    umt_trials_finish(&tune.trials);
    ok = ok && (call->json ? print_json(&tune, err) : print_text(&tune, err)) &&
         check_finish(&tune, err);
    umt_vec_free(&tune.confirmation.finalists);
    umt_plan_free(&tune.plan);
    for (size_t i = 0; i < tune.tuning_count; i++)
        umt_tuning_free(&tune.tunings[i]);
    umt_trace_free(tune.trace);
    umt_trials_close(&tune.trials);
    umt_output_discard(&tune.output);
    return ok ? UMT_EXIT_OK : umt_failure_status();
}

const struct umt_command command_tune = {
    .name = "tune",
    .summary = "find the plan that runs fastest in a budget",
    .operands = "(F.umt... | -- CMD...)",
    .description = "A program is run twice, plain and with probes. The best plans of the search "
                   "are then confirmed by real runs, and Ctrl-C keeps the best so far. From "
                   "recordings, every figure is a prediction, and no GPU is needed. Without "
                   "--backend it takes the better of moving and pinned; for a recording of a "
                   "program that asks for managed memory, managed.",
    .example = "umtune tune --oversubscribe 50 -o app.plan -- ./app input\n"
               "umtune tune --budget 16G --backend pinned -o job.plan run.*.umt",
    .options = options,
    .takes = UMT_TAKES_FILES | UMT_TAKES_PROGRAM | UMT_TAKES_LIMIT | UMT_TAKES_BACKEND |
             UMT_TAKES_MACHINE | UMT_TAKES_TIMES | UMT_TAKES_JSON,
    .run = run,
};
