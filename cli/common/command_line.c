#include "cli/common/command_line.h"

#include <math.h>
#include <sys/stat.h>

#include "cli/common/terminal.h"
#include "support/file.h"
#include "support/numbers.h"
#include "support/size.h"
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
         {"budget", "SIZE", "the GPU memory that the program may use, such as 512MiB or 4G",
          .size = &call->budget_bytes}},
        {UMT_TAKES_LIMIT,
         {"oversubscribe", "PERCENT", "a budget this far below the program's peak",
          .percent = &call->oversubscribe}},
        {UMT_TAKES_POLICY, {"plan", "FILE", "a plan, as tune writes it", .text = &call->plan_path}},
        {UMT_TAKES_POLICY,
         {"config", "NAME", "base, or adv1 to adv10 of the Louvain paper", .text = &call->config}},
        {UMT_TAKES_POLICY,
         {"policy", "PATTERN=POLICY",
          "none, host, device, accessed-by, prefer-host, read-mostly or prefetch for these "
          "objects, or for group:NAME; may repeat, and outranks a plan",
          .list = &call->policies}},
        {UMT_TAKES_BACKEND,
         {"backend", UMT_BACKEND_CHOICES,
          "pinned fixes each block on the device or the host, moving moves data between launches, "
          "and managed is Unified Memory (default: the plan's, else the command's own)",
          .choice = &backend_index}},
        {UMT_TAKES_MACHINE,
         {"machine", "PROFILE",
          "a file from calibrate, or pcie3, pcie4 or pcie5 (default: the recording's machine)",
          .text = &call->machine}},
        {UMT_TAKES_TIMES,
         {"times", "F.umt",
          "take kernel times from this recording of `umtune run -o`, which has no probes; one for "
          "each recording",
          .list = &call->times}},
        {UMT_TAKES_JSON,
         {"json", NULL, "print one JSON object and nothing else", .flag = &call->json}},
        {UMT_TAKES_PROGRAM,
         {"for", "DURATION", "end the program after this much GPU work, such as 5s or 2m",
          .duration = &call->live.gpu_seconds}},
        {UMT_TAKES_PROGRAM,
         {"launches", "N", "end the program after this many kernel launches; 0 for never",
          .count = &call->live.launches}},
        {UMT_TAKES_PROGRAM,
         {"timeout", "DURATION", "kill a run after this much wall time, and keep what was recorded",
          .duration = &call->live.timeout_seconds}},
        {UMT_TAKES_PROGRAM,
         {"stdin", "FILE", "the standard input of every run", .text = &call->live.stdin_path}},
        {UMT_TAKES_PROGRAM,
         {"ballast", NULL, "fill the rest of the GPU, to prove that the budget is real",
          .flag = &call->live.ballast}},
        {UMT_TAKES_PROGRAM,
         {"host-budget", "SIZE",
          "the most host memory to pin (default: what RAM and the cgroup allow)",
          .size = &call->live.host_budget_bytes}},
        {UMT_TAKES_PROGRAM,
         {"report-memory", "SIZE", "the card's size that the program sees (default: the budget)",
          .size = &call->live.reported_memory_bytes}},
        {UMT_TAKES_PROGRAM | UMT_TAKES_TIMES,
         {"ranks-per-gpu", "N",
          "how many ranks share a GPU's budget (default: the node's, spread evenly; or as "
          "recorded)",
          .count = &call->live.ranks_per_gpu, .most = UINT32_MAX}},
        {0, {"groups", "FILE", "lines of PATTERN GROUP", .text = &call->groups_path}},
        {0,
         {"wrapper", "PATTERN", "name objects after the caller of this function; may repeat",
          .list = &call->wrappers}},
        {0,
         {"phase", "NAME", "count only the work in this phase of umtune.h, or NVTX range",
          .text = &call->phase}},
    };
    for (size_t i = 0; i < UMT_COUNT(shared); i++)
        if (!shared[i].takes || (shared[i].takes & takes))
            umt_vec_push(options, shared[i].option);
}

umt_options umt_call_options(const struct umt_command *command, struct umt_call *call)
{
    umt_options options = {0};
    umt_options_add(&options, command->options);
    if (!(command->takes & UMT_TAKES_RAW))
        add_shared_options(&options, command->takes, call);
    return options;
}

bool umt_is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool read_words(struct umt_call *call, const struct umt_command *command,
                       struct umt_error *err)
{
    bool takes_files = command->takes & (UMT_TAKES_FILE | UMT_TAKES_FILES);
    bool takes_program = command->takes & UMT_TAKES_PROGRAM;
    umt_options options = umt_call_options(command, call);
    umt_vec_push(&options, (struct umt_option){"h|help", .flag = &call->wants_help});
    char **rest =
        umt_options_parse(&options, call->arguments - 1, takes_files ? &call->files : NULL, err);
    umt_vec_free(&options);
    if (rest && *rest && takes_program)
        call->program = rest;
    while (rest && *rest && !takes_program)
        umt_vec_push(&call->files, *rest++);
    return rest || call->wants_help;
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

static bool has_run_options(const struct umt_call *call)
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
    if (!call->program && has_run_options(call))
        return umt_fail(err, "--for, --launches and the other options of a run need a program "
                             "after --, not a recording");
    if (call->times.count && call->times.count != call->files.count)
        return umt_fail(err, "give --times once for each recording, in the same order");
    if (call->plan_path && call->config)
        return umt_fail(err, "give --plan or --config, not both");
    return true;
}

/* The model reads a recording more than once. */
static bool check_not_piped(const umt_words *recordings, struct umt_error *err)
{
    umt_vec_each (path, recordings)
        if (umt_path_is_pipe(*path))
            return umt_fail(err, "%s is a pipe, which can be read only once; save it to a file",
                            *path);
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
        plan->backend = UMT_BACKEND_UNSET + 1 + backend_index;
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
    if ((command->takes & UMT_TAKES_TIMES) &&
        !(check_not_piped(&call->files, err) && check_not_piped(&call->times, err)))
        return UMT_EXIT_USAGE;
    if (call->program && call->budget_bytes && call->budget_bytes < UMT_MIB)
        umt_warn("a budget of %s leaves all data on the host; a size without a unit, such as M or "
                 "G, is in bytes",
                 umt_size_label(call->budget_bytes).text);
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
