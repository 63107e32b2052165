#include "cli/common/command_line.h"

#include <math.h>
#include <sys/stat.h>

#include "support/numbers.h"
#include "support/text.h"

/* Quoted, it still fits a line of a plan. */
#define MAX_COMMAND_BYTES (8 * UMT_KIB)

struct shared_option {
    unsigned takes; /* 0: every command */
    struct umt_option option;
};

static int backend_index;

static void add_shared_options(umt_options *options, unsigned takes, struct umt_call *call)
{
    const struct shared_option shared[] = {
        {UMT_TAKES_LIMIT,
         {"budget", "SIZE", UMT_OPTION_SIZE, &call->budget_bytes,
          "the GPU memory that the program may use, such as 512MiB or 4G"}},
        {UMT_TAKES_LIMIT,
         {"oversubscribe", "PERCENT", UMT_OPTION_NUMBER, &call->oversubscribe,
          "a budget this far below the program's peak"}},
        {UMT_TAKES_POLICY,
         {"plan", "FILE", UMT_OPTION_PATH, &call->plan_path, "a plan, as tune writes it"}},
        {UMT_TAKES_POLICY,
         {"config", "NAME", UMT_OPTION_TEXT, &call->config,
          "base, or adv1 to adv10 of the Louvain paper"}},
        {UMT_TAKES_POLICY,
         {"policy", "PATTERN=POLICY", UMT_OPTION_LIST, &call->policies,
          "none, host, device, accessed-by, prefer-host, read-mostly or prefetch for these "
          "objects, or for group:NAME; may repeat, and outranks a plan"}},
        {UMT_TAKES_BACKEND,
         {"backend", "pinned|managed", UMT_OPTION_CHOICE, &backend_index,
          "pinned host memory, or Unified Memory (default: the plan's, else pinned for a "
          "program and managed for a recording)"}},
        {UMT_TAKES_MACHINE,
         {"machine", "PROFILE", UMT_OPTION_PATH, &call->machine,
          "a file from calibrate, or pcie3, pcie4 or pcie5 (default: the recording's machine)"}},
        {UMT_TAKES_TIMES,
         {"times", "F.umt", UMT_OPTION_LIST, &call->times,
          "take kernel times from this recording of `umtune run -o`, which has no probes; one for "
          "each recording"}},
        {UMT_TAKES_JSON,
         {"json", NULL, UMT_OPTION_FLAG, &call->json, "print one JSON object and nothing else"}},
        {UMT_TAKES_PROGRAM,
         {"for", "DURATION", UMT_OPTION_DURATION, &call->live.gpu_seconds,
          "end the program after this much GPU work, such as 5s or 2m"}},
        {UMT_TAKES_PROGRAM,
         {"launches", "N", UMT_OPTION_COUNT, &call->live.launches,
          "end the program after this many kernel launches"}},
        {UMT_TAKES_PROGRAM,
         {"timeout", "DURATION", UMT_OPTION_DURATION, &call->live.timeout_seconds,
          "kill a run after this much wall time, and keep what was recorded"}},
        {UMT_TAKES_PROGRAM,
         {"stdin", "FILE", UMT_OPTION_PATH, &call->live.stdin_path,
          "the standard input of every run"}},
        {UMT_TAKES_PROGRAM,
         {"ballast", NULL, UMT_OPTION_FLAG, &call->live.ballast,
          "fill the rest of the card, to prove that the budget is real"}},
        {UMT_TAKES_PROGRAM,
         {"host-budget", "SIZE", UMT_OPTION_SIZE, &call->live.host_budget_bytes,
          "the most host memory to pin (default: what RAM and the cgroup allow)"}},
        {UMT_TAKES_PROGRAM,
         {"report-memory", "SIZE", UMT_OPTION_SIZE, &call->live.reported_memory_bytes,
          "what cudaMemGetInfo tells the program (default: the budget)"}},
        {UMT_TAKES_PROGRAM | UMT_TAKES_TIMES,
         {"ranks-per-gpu", "N", UMT_OPTION_COUNT, &call->live.ranks_per_gpu,
          "how many MPI ranks share a GPU's budget (default: the node's, spread evenly; or as "
          "recorded)"}},
        {0, {"groups", "FILE", UMT_OPTION_PATH, &call->groups_path, "lines of PATTERN GROUP"}},
        {0,
         {"wrapper", "PATTERN", UMT_OPTION_LIST, &call->wrappers,
          "name objects after the caller of this function; may repeat"}},
        {0, {"phase", "NAME", UMT_OPTION_TEXT, &call->phase, "count only this phase's work"}},
    };
    static struct umt_option lasting[UMT_COUNT(shared)];
    for (size_t i = 0; i < UMT_COUNT(shared); i++) {
        lasting[i] = shared[i].option;
        if (!shared[i].takes || (shared[i].takes & takes))
            umt_vec_push(options, &lasting[i]);
    }
}

umt_options umt_call_options(const struct umt_command *command, struct umt_call *call)
{
    umt_options options = {0};
    for (const struct umt_option *own = command->options; own && own->names; own++)
        umt_vec_push(&options, own);
    if (!(command->takes & UMT_TAKES_RAW))
        add_shared_options(&options, command->takes, call);
    return options;
}

static bool read_words(struct umt_call *call, const struct umt_command *command,
                       struct umt_error *err)
{
    bool takes_program = command->takes & UMT_TAKES_PROGRAM;
    bool takes_files = command->takes & (UMT_TAKES_FILE | UMT_TAKES_FILES);
    umt_options options = umt_call_options(command, call);
    bool ok = true, past_dashes = false;
    for (char **cursor = call->arguments; ok && *cursor && !call->program;) {
        if (!past_dashes && !strcmp(*cursor, "--")) {
            past_dashes = true;
            cursor++;
        } else if (!past_dashes && umt_is_help(*cursor)) {
            call->wants_help = true;
            break;
        } else if (!past_dashes && (*cursor)[0] == '-' && (*cursor)[1]) {
            ok = umt_option_read(&options, &cursor, err);
        } else if (takes_program && (past_dashes || !takes_files)) {
            call->program = cursor;
        } else {
            umt_vec_push(&call->files, *cursor++);
        }
    }
    umt_vec_free(&options);
    return ok;
}

static bool check_operands(const struct umt_call *call, const struct umt_command *command,
                           struct umt_error *err)
{
    unsigned takes = command->takes;
    size_t most = takes & UMT_TAKES_FILES ? SIZE_MAX : takes & UMT_TAKES_FILE ? 1 : 0;
    if (call->files.count > most)
        return umt_fail(err, "did not expect \"%s\"", call->files.items[most]);
    if (call->files.count && call->program)
        return umt_fail(err, "takes recordings or a program, not both");
    if ((most || (takes & UMT_TAKES_PROGRAM)) && !call->files.count && !call->program)
        return umt_fail(err, "needs %s", command->operands);
    return true;
}

static bool steers_program(const struct umt_call *call)
{
    const struct umt_live_options *live = &call->live;
    return live->gpu_seconds || live->launches || live->host_budget_bytes ||
           live->reported_memory_bytes || live->stdin_path || live->ballast;
}

static bool check_choices(const struct umt_call *call, struct umt_error *err)
{
    if (call->budget_bytes && !isnan(call->oversubscribe))
        return umt_fail(err, "give --budget or --oversubscribe, not both");
    if (call->oversubscribe < 0 || call->oversubscribe >= 100)
        return umt_fail(err, "--oversubscribe is the percentage of the peak that does not fit: "
                             "at least 0, and below 100");
    if (!call->program && steers_program(call))
        return umt_fail(err, "--for, --launches and the other options of a run need a program "
                             "after --, not a recording");
    if (call->times.count && call->times.count != call->files.count)
        return umt_fail(err, "give --times once for each recording, in the same order");
    if (call->plan_path && call->config)
        return umt_fail(err, "give --plan or --config, not both");
    return true;
}

/* A failed export or a full disk leaves such a file, which would silently mean no rules. */
static bool check_not_empty(const char *path, struct umt_error *err)
{
    struct stat status;
    return !path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size ||
           umt_fail(err, "%s is empty; write it again, or leave it out", path);
}

/* The first match wins, so what is typed comes before what a plan file says. */
static int build_plan(struct umt_call *call, struct umt_error *err)
{
    struct umt_plan *plan = &call->plan;
    umt_vec_each (policy, &call->policies)
        if (!umt_plan_add_policy(plan, *policy, err))
            return umt_wrong_call(err, "--policy %s: %s", *policy, err->message);
    if (call->config && !umt_plan_add_config(plan, call->config, err))
        return UMT_EXIT_USAGE;
    umt_vec_each (wrapper, &call->wrappers)
        umt_vec_push(&plan->wrappers, umt_strdup(*wrapper));
    if (!check_not_empty(call->groups_path, err) || !check_not_empty(call->plan_path, err))
        return UMT_EXIT_FAILURE;
    if (call->groups_path && !umt_plan_read_groups(plan, call->groups_path, err))
        return UMT_EXIT_FAILURE;
    if (call->plan_path && !umt_plan_read(plan, call->plan_path, err))
        return UMT_EXIT_FAILURE;
    if (backend_index >= 0)
        plan->backend = backend_index ? UMT_BACKEND_MANAGED : UMT_BACKEND_PINNED;
    call->backend = plan->backend;
    return UMT_EXIT_OK;
}

int umt_call_parse(struct umt_call *call, const struct umt_command *command, char **arguments,
                   struct umt_error *err)
{
    *call = (struct umt_call){.arguments = arguments, .oversubscribe = NAN};
    backend_index = -1;
    if (command->takes & UMT_TAKES_RAW) {
        call->wants_help = arguments[0] && !arguments[1] && umt_is_help(arguments[0]);
        return UMT_EXIT_OK;
    }
    if (!read_words(call, command, err))
        return UMT_EXIT_USAGE;
    if (call->wants_help)
        return UMT_EXIT_OK;
    if (!check_operands(call, command, err) || !check_choices(call, err))
        return UMT_EXIT_USAGE;
    return build_plan(call, err);
}

void umt_call_free(struct umt_call *call)
{
    umt_vec_free(&call->files);
    umt_vec_free(&call->policies);
    umt_vec_free(&call->wrappers);
    umt_vec_free(&call->times);
    umt_plan_free(&call->plan);
}

char *umt_call_command(const struct umt_call *call)
{
    struct umt_text command = {0};
    umt_text_printf(&command, "%s", call->program[0]);
    for (char **word = call->program + 1; *word; word++)
        umt_text_printf(&command, " %s", *word);
    command.chars[UMT_MIN(command.length, MAX_COMMAND_BYTES)] = '\0';
    return command.chars;
}

bool umt_call_has_limit(const struct umt_call *call)
{
    return call->budget_bytes || !isnan(call->oversubscribe);
}

uint64_t umt_call_budget(const struct umt_call *call, uint64_t peak_bytes)
{
    if (call->budget_bytes)
        return call->budget_bytes;
    if (isnan(call->oversubscribe))
        return call->plan.budget_bytes;
    uint64_t bytes = (uint64_t)((double)peak_bytes * (100 - call->oversubscribe) / 100);
    return UMT_MAX(bytes, 1); /* 0 would mean no limit */
}
