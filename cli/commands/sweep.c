/* sweep.c: `umtune sweep`. Its call goes to analysis/umtune/sweep as one JSON object. */
#include "cli/commands/commands.h"
#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "cli/process/python.h"
#include "cli/process/runner.h"
#include "plans/ranks.h"
#include "support/json.h"

#define DEFAULT_PERCENTS "0,10,30,50,70"

static struct {
    const char *output, *configs, *oversubscribe, *budgets, *shard;
    uint64_t repeats, confirm;
    umt_words inputs;
    bool faults;
} chosen = {.output = "sweep", .repeats = 3, .confirm = 3};

static const struct umt_option options[] = {
    {"o|output", "DIR", "the results; a sweep resumes from what it finds there (default: sweep)",
     .text = &chosen.output},
    {"configs", "LIST",
     "base, adv1 to adv10, plan files, tuned, or all for every subset of the groups (default: "
     "the paper's eleven; without its groups, those that need none, and tuned)",
     .text = &chosen.configs},
    {"oversubscribe", "LIST", "percentages (default, without --budget: " DEFAULT_PERCENTS ")",
     .text = &chosen.oversubscribe},
    {"budget", "LIST", "sizes, such as 8G,4G,2G", .text = &chosen.budgets},
    {"faults", NULL,
     "count a program's faults and migrations on Unified Memory, in a second run each time",
     .flag = &chosen.faults},
    {"repeats", "N", "runs for each cell of a program (default: 3)", .count = &chosen.repeats},
    {"confirm", "N", "as for tune, in each `tuned` cell of a program (default: 3)",
     .count = &chosen.confirm},
    {"input", "FILE", "replaces {} in the command or the recording's name; may repeat",
     .list = &chosen.inputs},
    {"shard", "I/N",
     "do only part I of N, from 0; auto takes both from a Slurm array (default: a part for each "
     "MPI rank)",
     .text = &chosen.shard},
    {0},
};

static void add_words(struct umt_json *json, const char *key, const umt_words *words)
{
    umt_json_array(json, key);
    umt_vec_each (word, words)
        umt_json_string(json, NULL, *word);
    umt_json_end(json);
}

/* Each with the groups that it names. */
static void add_paper_configs(struct umt_json *json)
{
    umt_json_object(json, "paper_configs");
    for (size_t i = 0; umt_config_name(i); i++) {
        struct umt_plan plan = {0};
        umt_plan_add_config(&plan, umt_config_name(i), NULL);
        umt_json_array(json, umt_config_name(i));
        umt_vec_each (rule, &plan.rules)
            umt_json_string(json, NULL, rule->pattern);
        umt_json_end(json);
        umt_plan_free(&plan);
    }
    umt_json_end(json);
}

/* By the names of the options, for the module to pass on. */
static void add_shared_options(struct umt_json *json, const struct umt_call *call)
{
    const struct umt_live_options *live = &call->live;
    umt_json_object(json, "options");
    umt_json_string(json, "groups", call->groups_path);
    add_words(json, "wrapper", &call->wrappers);
    add_words(json, "times", &call->times);
    umt_json_string(json, "phase", call->phase);
    umt_json_string(json, "machine", call->machine);
    umt_json_number(json, "for", live->gpu_seconds);
    umt_json_count(json, "launches", live->launches);
    umt_json_number(json, "timeout", live->timeout_seconds);
    umt_json_string(json, "stdin", live->stdin_path);
    umt_json_bool(json, "faults", chosen.faults);
    umt_json_bool(json, "ballast", live->ballast);
    umt_json_count(json, "host-budget", live->host_budget_bytes);
    umt_json_count(json, "report-memory", live->reported_memory_bytes);
    umt_json_count(json, "ranks-per-gpu", live->ranks_per_gpu);
    umt_json_end(json);
}

static bool add_budgets(struct umt_json *json, struct umt_error *err)
{
    char *list = umt_strdup(chosen.budgets ? chosen.budgets : ""), *rest = list;
    bool ok = true;
    umt_json_array(json, "budgets");
    for (const char *item; ok && chosen.budgets && (item = strsep(&rest, ","));) {
        uint64_t bytes = 0;
        const struct umt_option size = {"budget", "SIZE", .size = &bytes};
        ok = umt_option_assign(&size, item + strspn(item, " "), err) ||
             umt_fail(err, "--budget: %s", err->message);
        umt_json_count(json, NULL, bytes);
    }
    umt_json_end(json);
    free(list);
    return ok;
}

/* NULL for a wrong call. */
static char *describe(const struct umt_call *call, struct umt_error *err)
{
    struct umt_capture capture;
    struct umt_json json = {.out = umt_capture_open(&capture)};
    struct umt_ranks ranks = umt_ranks_find();
    umt_json_object(&json, NULL);
    umt_json_string(&json, "output", chosen.output);
    umt_json_string(&json, "configs", chosen.configs);
    add_paper_configs(&json);
    const char *percents = chosen.budgets ? "" : DEFAULT_PERCENTS;
    umt_json_string(&json, "oversubscribe", chosen.oversubscribe ? chosen.oversubscribe : percents);
    bool ok = add_budgets(&json, err);
    umt_json_bool(&json, "has_hard_budget", umt_backend_traits(call->backend)->has_hard_budget);
    umt_json_count(&json, "repeats", chosen.repeats);
    umt_json_count(&json, "confirm", chosen.confirm);
    add_words(&json, "inputs", &chosen.inputs);
    umt_json_string(&json, "shard", chosen.shard);
    umt_json_count(&json, "rank", ranks.rank);
    umt_json_count(&json, "ranks", ranks.in_job);
    umt_json_string(&json, "backend", umt_backend_name(call->backend));
    /* A sum of kernels and copies leaves out the time in which umtune moves data. */
    umt_json_string(&json, "time_key",
                    umt_backend_traits(call->backend)->moves_data ? "elapsed_seconds" : "seconds");
    umt_json_bool(&json, "live", call->program);
    umt_json_bool(&json, "json", call->json);
    add_shared_options(&json, call);
    umt_json_end(&json);
    char *text = umt_capture_close(&capture);
    if (ok)
        return text;
    free(text);
    return NULL;
}

static int run(struct umt_call *call, struct umt_error *err)
{
    if (!call->backend)
        call->backend = call->program ? UMT_DEFAULT_RECORD_BACKEND : UMT_DEFAULT_ADVICE_BACKEND;
    if (call->program && !umt_backend_allowed(call->backend, err))
        return UMT_EXIT_FAILURE;
    if (!chosen.repeats)
        return umt_wrong_call(err, "--repeats must be at least 1");
    char *description = describe(call, err);
    if (!description)
        return UMT_EXIT_USAGE;
    umt_words words = {0};
    umt_vec_push(&words, description);
    umt_vec_each (file, &call->files)
        umt_vec_push(&words, *file);
    for (char **word = call->program; word && *word; word++)
        umt_vec_push(&words, *word);
    umt_vec_push(&words, NULL);
    int status = umt_python_exec("sweep", (char *const *)words.items, err);
    umt_vec_free(&words);
    free(description);
    return status;
}

const struct umt_command command_sweep = {
    .name = "sweep",
    .summary = "compare configurations at several budgets",
    .operands = "(F.umt... | -- CMD...)",
    .description = "A program is measured, and recordings are predicted. DIR gets every run as "
                   "CSV, each configuration's speed-up over base, and plots of the times. Call it "
                   "again to resume, or to merge the parts of --shard.",
    .example = "umtune sweep --configs base,adv2,tuned --timeout 10m -- ./app input\n"
               "umtune sweep --oversubscribe 30,50 -o predicted app.umt",
    .options = options,
    .takes = UMT_TAKES_FILES | UMT_TAKES_PROGRAM | UMT_TAKES_BACKEND | UMT_TAKES_MACHINE |
             UMT_TAKES_TIMES | UMT_TAKES_JSON,
    .run = run,
};
