#include "cli/process/runner.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/common/backends.h"
#include "cli/common/paths.h"
#include "cli/common/recordings.h"
#include "cli/process/temp_dir.h"
#include "support/file.h"
#include "support/size.h"
#if UMTUNE_CUDA
#include "driver/driver.h"
#include "recording/summary_load.h"
#endif

#define LIBRARY_NAME "libumtune-preload.so"

enum { LOG_TAIL_BYTES = 4096 };

bool umt_backend_allowed(enum umt_backend backend, struct umt_error *err)
{
    return !umt_backend_traits(backend)->needs_managed_memory || !umt_managed_forbidden() ||
           umt_fail(err, "UMTUNE_NO_MANAGED forbids the managed back end on this machine; use "
                         "--backend pinned, `umtune run --dry-run` or `umtune predict`");
}

void umt_outcome_explain_empty(const struct umt_outcome *outcome, const char *program,
                               struct umt_error *err)
{
    if (outcome->output.was_started && outcome->result.status) {
        umt_error_set(err, "%s began to use the GPU, but ended before any of its work was recorded",
                      program);
        return;
    }
#if UMTUNE_CUDA
    struct umt_driver driver;
    if (!umt_driver_start(&driver, err)) {
        umt_error_set(err, "%s did no GPU work: %s", program, err->message);
        return;
    }
#endif
    if (outcome->result.status)
        umt_error_set(
            err,
            "%s did no GPU work before it ended; if it works without umtune, see `umtune doctor`",
            program);
    else
        umt_error_set(
            err,
            "%s did no GPU work that umtune saw; check that it uses CUDA, and that it keeps "
            "LD_PRELOAD (sudo, containers and fully static programs do not)",
            program);
}

static bool find_library(struct umt_runner *runner, struct umt_error *err)
{
    const char *chosen = getenv("UMTUNE_PRELOAD");
    runner->library = chosen && *chosen ? umt_path_absolute(chosen)
                                        : umt_path_beside_command("../lib/" LIBRARY_NAME);
    if (access(runner->library, R_OK) != 0)
        return umt_fail(err, "cannot read %s; %s", runner->library,
                        UMTUNE_CUDA ? "install umtune again, or name the library in UMTUNE_PRELOAD"
                                    : "running a program needs a build with a CUDA toolkit");
    if (!strpbrk(runner->library, " :"))
        return true;
    /* LD_PRELOAD parts at blanks and colons, and has no quoting. */
    char *link = umt_format("%s/" LIBRARY_NAME, runner->temp_dir);
    bool linked = !strpbrk(link, " :") && symlink(runner->library, link) == 0;
    free(runner->library);
    runner->library = link;
    return linked || umt_fail(err, "LD_PRELOAD cannot hold a blank or a colon; set TMPDIR to a "
                                   "folder without one");
}

bool umt_runner_open(struct umt_runner *runner, const struct umt_call *call, struct umt_error *err)
{
    *runner = (struct umt_runner){.call = call, .temp_dir = umt_temp_dir_make(err)};
    return runner->temp_dir && find_library(runner, err) &&
           umt_input_replay_open(&runner->input, call->live.stdin_path, runner->temp_dir, err);
}

void umt_runner_close(struct umt_runner *runner)
{
    umt_input_replay_close(&runner->input);
    umt_temp_dir_remove(runner->temp_dir);
    free(runner->library);
    *runner = (struct umt_runner){0};
}

struct umt_request umt_runner_request(const struct umt_runner *runner)
{
    const struct umt_live_options *live = &runner->call->live;
    return (struct umt_request){.settings = {
                                    .backend = UMT_DEFAULT_RECORD_BACKEND,
                                    .host_budget_bytes = live->host_budget_bytes,
                                    .reported_memory_bytes = live->reported_memory_bytes,
                                    .ranks_per_gpu = live->ranks_per_gpu,
                                    .stop_launches = live->launches,
                                    .stop_gpu_ns = (uint64_t)(live->gpu_seconds * 1e9),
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
    if (!umt_input_replay_begin(&runner->input, !is_trial, &streams[0], err))
        return false;
    if (!is_trial)
        return true;
    char *log = log_path(runner);
    streams[1] = open("/dev/null", O_WRONLY | O_CLOEXEC);
    streams[2] = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    free(log);
    return true;
}

struct environment {
    const char *library;
    struct umt_settings settings;
};

/* JAX and TensorFlow size a pool from the card, and never outgrow it. CUDA's stream-ordered
 * allocator has no such limit, and shows each array. What the user has set stays. */
static void lift_pool_limits(void)
{
    if (!getenv("XLA_PYTHON_CLIENT_ALLOCATOR")) {
        setenv("XLA_PYTHON_CLIENT_ALLOCATOR", "cuda_async", 0);
        setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false", 0);
    }
    if (!getenv("TF_GPU_ALLOCATOR")) {
        setenv("TF_GPU_ALLOCATOR", "cuda_malloc_async", 0);
        setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true", 0);
    }
}

/* The user's libraries stay first, as a sanitizer's must. */
static void enter_environment(const void *context)
{
    const struct environment *environment = context;
    const char *others = getenv("LD_PRELOAD");
    char *preload = umt_format("%s%s%s", others ? others : "", others && *others ? ":" : "",
                               environment->library);
    setenv("LD_PRELOAD", preload, 1);
    free(preload);
    umt_settings_export(&environment->settings);
    lift_pool_limits();
}

static bool run_child(struct umt_runner *runner, bool is_trial,
                      const struct environment *environment, struct umt_child_result *result,
                      struct umt_error *err)
{
    struct umt_child child = {
        .arguments = runner->call->program,
        .streams = {-1, -1, -1},
        .timeout_seconds = runner->call->live.timeout_seconds,
        .prepare = enter_environment,
        .context = environment,
    };
    bool ok =
        open_streams(runner, is_trial, child.streams, err) && umt_child_run(&child, result, err);
    for (int stream = 0; stream < 3; stream++)
        if (child.streams[stream] >= 0)
            close(child.streams[stream]);
    return umt_input_replay_end(&runner->input, err) && ok;
}

static bool read_back(const struct umt_call *call, struct umt_outcome *outcome,
                      struct umt_error *err)
{
    struct umt_summary_options options = umt_call_summary_options(call);
    const umt_paths *files = &outcome->output.files;
    umt_recording_output_collect(&outcome->output);
    if (files->count && !umt_summary_load(&outcome->summary, (const char *const *)files->items,
                                          files->count, &options, err))
        return false;
    if (outcome->output.was_started && !outcome->summary.complete)
        umt_recording_output_has_room(&outcome->output, &outcome->write_failure);
    return true;
}

bool umt_runner_run(struct umt_runner *runner, const struct umt_request *request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    *outcome = (struct umt_outcome){0};
    struct environment environment = {runner->library, request->settings};
    const char *kept = request->settings.output;
    char *plan_path = umt_format("%s/plan", runner->temp_dir);
    char *temporary = umt_format("%s/run%u.umt", runner->temp_dir, ++runner->runs);
    bool ok = write_plan(runner, request->plan, plan_path, err) &&
              umt_recording_output_open(&outcome->output, kept ? kept : temporary, err);
    environment.settings.plan = plan_path;
    environment.settings.output = outcome->output.draft_path;
    ok = ok && run_child(runner, request->is_trial, &environment, &outcome->result, err) &&
         read_back(runner->call, outcome, err);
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

bool umt_outcome_succeeded(const struct umt_outcome *outcome)
{
    /* When umtune ends one process of a job, its launcher and its peers may complain. */
    return outcome->output.files.count && !outcome->write_failure.message[0] &&
           (!outcome->result.status || outcome->summary.end.stopped);
}

bool umt_runner_try(struct umt_runner *runner, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    const char *program = runner->call->program[0];
    const struct umt_child_result *result = &outcome->result;
    request.is_trial = true;
    if (!umt_runner_run(runner, &request, outcome, err))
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
    else if (request.settings.budget_bytes && !request.settings.reported_memory_bytes)
        umt_error_set(err, "if it checks the GPU's free memory, give --report-memory SIZE");
    else
        umt_error_set(err, "check that it works under `umtune run`");
    if (result->status)
        umt_error_set(err, "%s failed with status %d%s; %s", program, result->status,
                      runner->input.is_terminal ? " (if it reads the terminal, give --stdin FILE)"
                                                : "",
                      err->message);
    return false;
}

bool umt_outcome_keep(struct umt_outcome *outcome, struct umt_error *err)
{
    bool ok = umt_recording_output_commit(&outcome->output, err);
    for (size_t i = 0; i < outcome->summary.processes.count; i++)
        outcome->summary.processes.items[i].path = outcome->output.files.items[i];
    return ok;
}

void umt_outcome_free(struct umt_outcome *outcome)
{
    umt_summary_free(&outcome->summary);
    umt_recording_output_close(&outcome->output);
}
