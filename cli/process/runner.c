#include "cli/process/runner.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "cli/common/backends.h"
#include "cli/common/paths.h"
#include "cli/common/recordings.h"
#include "cli/process/environment.h"
#include "cli/process/process_tree.h"
#include "cli/process/temp_dir.h"
#include "support/size.h"

enum { LOG_TAIL_BYTES = 4096 };

bool umt_runner_open(struct umt_runner *runner, const struct umt_call *call, struct umt_error *err)
{
    *runner = (struct umt_runner){.call = call};
    bool ok = umt_input_replay_open(&runner->input, call->live.stdin_path, err);
    umt_catch_interrupts(); /* from here on there are files to remove */
    return ok && (runner->temp_dir = umt_temp_dir_make(err)) &&
           (runner->library = umt_environment_library(runner->temp_dir, err));
}

void umt_runner_close(struct umt_runner *runner)
{
    umt_input_replay_close(&runner->input);
    umt_reap_children();
    /* A daemon may not have read its plan yet. */
    if (runner->left_processes && umt_has_children())
        umt_temp_dir_remove_later(runner->temp_dir);
    else
        umt_temp_dir_remove(runner->temp_dir);
    free(runner->library);
    *runner = (struct umt_runner){0};
}

struct umt_request umt_runner_request(const struct umt_runner *runner)
{
    const struct umt_live_options *live = &runner->call->live;
    return (struct umt_request){
        .settings = {
            .backend = UMT_DEFAULT_RECORD_BACKEND,
            .host_budget_bytes = live->host_budget_bytes,
            .reported_memory_bytes = live->reported_memory_bytes,
            .ranks_per_gpu = live->ranks_per_gpu,
            .stop_launches = live->launches,
            .stop_gpu_ns = (uint64_t)fmax(live->gpu_seconds * 1e9, live->gpu_seconds > 0),
        }};
}

struct umt_request umt_runner_request_limited(const struct umt_runner *runner,
                                              enum umt_backend backend, const struct umt_plan *plan,
                                              uint64_t budget_bytes)
{
    const struct umt_call *call = runner->call;
    struct umt_request request = umt_runner_request(runner);
    request.plan = plan;
    request.settings.backend = backend;
    request.settings.budget_bytes = budget_bytes;
    request.settings.ballast =
        call->live.ballast ||
        (!umt_backend_traits(backend)->has_hard_budget && umt_call_has_limit(call));
    return request;
}

static bool write_plan(const struct umt_runner *runner, const struct umt_plan *plan,
                       const char *path, struct umt_error *err)
{
    struct umt_plan names_only = runner->call->plan;
    names_only.rules.count = 0;
    names_only.device_bytes = 0;
    struct umt_output output;
    bool ok = umt_output_open(&output, path, err);
    if (ok)
        umt_plan_print(plan ? plan : &names_only, output.stream);
    return (ok && umt_output_commit(&output, err)) ||
           umt_fail(err, "%s, and name it in TMPDIR", err->message);
}

static char *log_path(const struct umt_runner *runner)
{
    return umt_format("%s/log", runner->temp_dir);
}

static bool open_streams(struct umt_runner *runner, bool is_trial, int streams[3],
                         struct umt_error *err)
{
    if (!umt_input_replay_begin(&runner->input, is_trial ? runner->temp_dir : NULL, &streams[0],
                                err))
        return false;
    if (!is_trial)
        return true;
    char *log = log_path(runner);
    streams[1] = open("/dev/null", O_WRONLY | O_CLOEXEC);
    streams[2] = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    free(log);
    return true;
}

static bool run_child(struct umt_runner *runner, bool is_trial,
                      const struct umt_environment *environment, struct umt_child_result *result,
                      struct umt_error *err)
{
    struct umt_child child = {
        .arguments = runner->call->program,
        .streams = {-1, -1, -1},
        .timeout_seconds = runner->call->live.timeout_seconds,
        .prepare = umt_environment_enter,
        .context = environment,
    };
    bool ok =
        open_streams(runner, is_trial, child.streams, err) && umt_child_run(&child, result, err);
    ok &= umt_input_replay_end(&runner->input, err);
    for (int stream = 0; stream < 3; stream++)
        if (child.streams[stream] >= 0)
            close(child.streams[stream]);
    return ok;
}

bool umt_runner_run(struct umt_runner *runner, const struct umt_request *request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    *outcome = (struct umt_outcome){.saw_budget = request->settings.budget_bytes &&
                                                  !request->settings.reported_memory_bytes};
    if (umt_interrupt)
        return umt_fail(err, "interrupted");
    struct umt_environment environment = {runner->library, request->settings};
    const char *kept = request->settings.output;
    char *plan_path = umt_format("%s/plan", runner->temp_dir);
    char *temporary = umt_format("%s/run%u.umt", runner->temp_dir, ++runner->runs);
    bool ok = write_plan(runner, request->plan, plan_path, err) &&
              umt_recording_output_open(&outcome->output, kept ? kept : temporary, err);
    environment.settings.plan = plan_path;
    environment.settings.output = outcome->output.draft_path;
    ok = ok && run_child(runner, request->is_trial, &environment, &outcome->result, err) &&
         umt_outcome_read(outcome, runner->call, request->is_trial, err);
    runner->left_processes |= outcome->result.left_processes;
    free(temporary);
    free(plan_path);
    if (ok && runner->runs == 1)
        umt_check_groups(runner->call, &outcome->summary.object_names);
    return ok;
}

char *umt_runner_log_tail(const struct umt_runner *runner)
{
    char *path = log_path(runner), tail[LOG_TAIL_BYTES];
    FILE *log = fopen(path, "re");
    free(path);
    if (!log)
        return umt_strdup("");
    if (fseek(log, -LOG_TAIL_BYTES, SEEK_END) == 0 && !fgets(tail, sizeof tail, log))
        rewind(log);
    size_t length = fread(tail, 1, sizeof tail, log);
    fclose(log);
    return umt_strndup(tail, length);
}

/* Such as <(zcat data.gz). Our own streams are each run's own, under the same names. */
static bool check_repeatable(char *const *program, struct umt_error *err)
{
    for (char *const *word = program + 1; *word; word++) {
        const char *path = umt_path_in_argument(*word);
        if (umt_path_is_pipe(path) && !umt_path_same_file(path, "/dev/stdin") &&
            !umt_path_same_file(path, "/dev/stdout") && !umt_path_same_file(path, "/dev/stderr"))
            return umt_fail(err,
                            "%s must run more than once, but the pipe %s serves one run; name "
                            "a file, or pipe the data into umtune and name /dev/stdin",
                            program[0], path);
    }
    return true;
}

bool umt_runner_try(struct umt_runner *runner, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    const char *program = runner->call->program[0];
    const struct umt_child_result *result = &outcome->result;
    request.is_trial = true;
    *outcome = (struct umt_outcome){0};
    if (!check_repeatable(runner->call->program, err) ||
        !umt_runner_run(runner, &request, outcome, err))
        return false;
    if (umt_interrupt)
        return umt_fail(err, "interrupted");
    if (umt_outcome_succeeded(outcome))
        return true;
    if (outcome->write_failure.message[0])
        return umt_fail(err, "%s", outcome->write_failure.message);
    char *tail = umt_runner_log_tail(runner);
    fputs(tail, stderr);
    free(tail);
    if (result->timed_out)
        return umt_fail(err, "%s ran past --timeout %s; raise it, or cover less with --for",
                        program, umt_duration_label(runner->call->live.timeout_seconds).text);
    if (!outcome->output.files.count)
        umt_outcome_explain_empty(outcome, program, err);
    else if (outcome->saw_budget)
        umt_error_set(err, UMT_CARD_SIZE_CURE);
    else
        umt_error_set(err, "check that it works under `umtune run`");
    if (result->status)
        umt_error_set(err, "%s failed with status %d%s; %s", program, result->status,
                      runner->input.is_terminal ? " (if it reads the terminal, give --stdin FILE)"
                                                : "",
                      err->message);
    return false;
}
