#include "cli/process/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool umt_managed_allowed(struct umt_error *err)
{
    return !umt_managed_locked() ||
           umt_fail(err, "UMTUNE_NO_MANAGED forbids the managed back end on this machine; use "
                         "--backend pinned, `umtune run --dry-run` or `umtune predict`");
}

void umt_explain_no_gpu_work(const char *program, struct umt_error *err)
{
#if UMTUNE_CUDA
    struct umt_driver driver;
    if (!umt_driver_start(&driver, err)) {
        umt_error_set(err, "%s did no GPU work: %s", program, err->message);
        return;
    }
#endif
    umt_error_set(err,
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
    char *link = umt_format("%s/" LIBRARY_NAME, runner->scratch);
    bool linked = !strpbrk(link, " :") && symlink(runner->library, link) == 0;
    free(runner->library);
    runner->library = link;
    return linked || umt_fail(err, "LD_PRELOAD cannot hold a blank or a colon; set TMPDIR to a "
                                   "folder without one");
}

bool umt_runner_open(struct umt_runner *runner, const struct umt_call *call, struct umt_error *err)
{
    *runner = (struct umt_runner){.call = call, .scratch = umt_scratch_make(err)};
    return runner->scratch && find_library(runner, err);
}

void umt_runner_close(struct umt_runner *runner)
{
    umt_scratch_remove(runner->scratch);
    free(runner->library);
    *runner = (struct umt_runner){0};
}

struct umt_request umt_runner_request(const struct umt_runner *runner)
{
    const struct umt_live_options *live = &runner->call->live;
    return (struct umt_request){.settings = {
                                    .backend = UMT_BACKEND_PINNED,
                                    .host_budget_bytes = live->host_budget_bytes,
                                    .reported_memory_bytes = live->reported_memory_bytes,
                                    .ranks_per_gpu = live->ranks_per_gpu,
                                    .stop_launches = live->launches,
                                    .stop_gpu_ns = (uint64_t)(live->gpu_seconds * 1e9),
                                }};
}

struct umt_request umt_runner_request_limited(const struct umt_runner *runner,
                                              const struct umt_plan *plan, uint64_t budget_bytes)
{
    const struct umt_call *call = runner->call;
    bool is_managed = call->backend == UMT_BACKEND_MANAGED;
    struct umt_request request = umt_runner_request(runner);
    request.plan = plan;
    request.settings.backend = is_managed ? UMT_BACKEND_MANAGED : UMT_BACKEND_PINNED;
    request.settings.budget_bytes = budget_bytes;
    /* Nothing else holds Unified Memory to a budget. */
    request.settings.ballast = call->live.ballast || (is_managed && umt_call_has_limit(call));
    return request;
}

static bool write_plan(const struct umt_runner *runner, const struct umt_plan *plan,
                       const char *path, struct umt_error *err)
{
    struct umt_plan names_only = runner->call->plan;
    names_only.rules.count = 0;
    names_only.device_bytes = 0;
    struct umt_output output;
    if (!umt_output_open(&output, path, err))
        return false;
    umt_plan_print(plan ? plan : &names_only, output.stream);
    return umt_output_commit(&output, err);
}

static char *log_path(const struct umt_runner *runner)
{
    return umt_format("%s/log", runner->scratch);
}

static bool open_streams(const struct umt_runner *runner, bool is_trial, int streams[3],
                         struct umt_error *err)
{
    const char *input = runner->call->live.stdin_path;
    struct stat status;
    if (!input && is_trial) {
        bool can_repeat = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
        input = can_repeat ? "/proc/self/fd/0" : "/dev/null";
    }
    if (input && (streams[0] = open(input, O_RDONLY | O_CLOEXEC)) < 0)
        return umt_fail(err, "cannot read %s: %s; check the path", input, strerror(errno));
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
}

static bool run_child(const struct umt_runner *runner, bool is_trial,
                      const struct environment *environment, struct umt_ending *ending,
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
        open_streams(runner, is_trial, child.streams, err) && umt_child_run(&child, ending, err);
    for (int stream = 0; stream < 3; stream++)
        if (child.streams[stream] >= 0)
            close(child.streams[stream]);
    return ok;
}

static bool summarise(const struct umt_call *call, struct umt_outcome *outcome,
                      struct umt_error *err)
{
    struct umt_summary_options options = umt_call_summary_options(call);
    return !outcome->recordings.count ||
           umt_summary_load(&outcome->summary, (const char *const *)outcome->recordings.items,
                            outcome->recordings.count, &options, err);
}

bool umt_runner_run(struct umt_runner *runner, const struct umt_request *request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    *outcome = (struct umt_outcome){0};
    struct environment environment = {runner->library, request->settings};
    const char *kept = request->settings.output;
    char *plan_path = umt_format("%s/plan", runner->scratch);
    char *scratch_output = umt_format("%s/run%u.umt", runner->scratch, ++runner->runs);
    struct umt_destination destination;
    bool ok = write_plan(runner, request->plan, plan_path, err) &&
              umt_destination_open(&destination, kept ? kept : scratch_output, err);
    if (ok) {
        environment.settings.plan = plan_path;
        environment.settings.output = destination.path;
        ok = run_child(runner, request->is_trial, &environment, &outcome->ending, err);
        umt_destination_close(&destination, &outcome->recordings);
    }
    free(scratch_output);
    free(plan_path);
    ok = ok && summarise(runner->call, outcome, err);
    if (ok && runner->runs == 1)
        umt_check_groups(runner->call, &outcome->summary.object_names);
    return ok;
}

/* What a failed trial wrote to standard error, from the last few whole lines. */
static void show_log(const struct umt_runner *runner)
{
    char *path = log_path(runner), tail[LOG_TAIL_BYTES];
    FILE *log = fopen(path, "re");
    free(path);
    if (!log)
        return;
    if (fseek(log, -LOG_TAIL_BYTES, SEEK_END) == 0 && !fgets(tail, sizeof tail, log))
        rewind(log);
    fwrite(tail, 1, fread(tail, 1, sizeof tail, log), stderr);
    fclose(log);
}

bool umt_runner_try(struct umt_runner *runner, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    const char *program = runner->call->program[0];
    const struct umt_ending *ending = &outcome->ending;
    request.is_trial = true;
    if (!umt_runner_run(runner, &request, outcome, err))
        return false;
    if (umt_interrupt)
        return umt_fail(err, "interrupted");
    /* When umtune ends one process of a job, its launcher and its peers may complain. */
    if (outcome->recordings.count && (!ending->status || outcome->summary.end.stopped))
        return true;
    show_log(runner);
    if (ending->timed_out)
        return umt_fail(err, "%s ran past --timeout %s; raise it, or cover less with --for",
                        program, umt_duration_label(runner->call->live.timeout_seconds).text);
    if (!outcome->recordings.count)
        umt_explain_no_gpu_work(program, err);
    else if (request.settings.budget_bytes && !request.settings.reported_memory_bytes)
        umt_error_set(err, "if it checks the GPU's free memory, give --report-memory SIZE");
    else
        umt_error_set(err, "check that it works under `umtune run`");
    if (ending->status)
        umt_error_set(
            err, "%s failed with status %d (if it reads standard input, give --stdin FILE); %s",
            program, ending->status, err->message);
    return false;
}

void umt_outcome_free(struct umt_outcome *outcome)
{
    umt_summary_free(&outcome->summary);
    umt_paths_free(&outcome->recordings);
}
