/* report.c: umtune report. Its call goes to analysis/umtune/report as words of KEY=VALUE. */
#include <inttypes.h>
#include <math.h>

#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "cli/process/python.h"
#include "cli/report/predictions.h"
#include "recording/reader.h"
#include "support/text.h"

static struct {
    const char *output, *figures;
    bool together, all_launches;
} chosen = {.output = "report.html"};

typedef UMT_VEC(char *) owned_words;

static bool read_rank(const char *path, uint32_t *rank, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(path, err);
    struct umt_event first;
    if (!reader)
        return false;
    *rank = umt_reader_next(reader, &first) && first.type == UMT_EVENT_RUN ? first.run.rank : 0;
    umt_reader_close(reader);
    return true;
}

/* Recordings are the ranks of one job until a rank comes again, which begins the next job. */
static bool add_jobs(owned_words *words, const struct umt_call *call, struct umt_error *err)
{
    struct umt_map ranks = {0};
    uint32_t rank;
    size_t done = 0;
    for (; done < call->files.count && read_rank(call->files.items[done], &rank, err); done++) {
        if (umt_map_find(&ranks, rank) && !chosen.together)
            umt_map_free(&ranks);
        umt_vec_push(words,
                     umt_format("%s=%s", ranks.count ? "rank" : "job", call->files.items[done]));
        if (call->times.count)
            umt_vec_push(words, umt_format("times=%s", call->times.items[done]));
        umt_map_at(&ranks, rank);
    }
    umt_map_free(&ranks);
    return done == call->files.count;
}

/* An option for the module to pass on, if it was given. */
static void add_option(owned_words *words, const char *key, const char *option, const char *value)
{
    if (!value)
        return;
    umt_vec_push(words, umt_format("%s=%s", key, option));
    umt_vec_push(words, umt_format("%s=%s", key, value));
}

static void add_options(owned_words *words, const struct umt_call *call)
{
    char budget[32], percent[32], ranks[32];
    snprintf(ranks, sizeof ranks, "%" PRIu64, call->live.ranks_per_gpu);
    snprintf(budget, sizeof budget, "%" PRIu64, call->budget_bytes);
    snprintf(percent, sizeof percent, "%.15g", call->oversubscribe);
    add_option(words, "limit", "--budget", call->budget_bytes ? budget : NULL);
    add_option(words, "limit", "--oversubscribe", isnan(call->oversubscribe) ? NULL : percent);
    add_option(words, "view", "--groups", call->groups_path);
    add_option(words, "view", "--phase", call->phase);
    add_option(words, "model", "--backend", call->backend ? umt_backend_name(call->backend) : NULL);
    add_option(words, "model", "--machine", call->machine);
    add_option(words, "model", "--ranks-per-gpu", call->live.ranks_per_gpu ? ranks : NULL);
    add_option(words, "own", "--plan", call->plan_path);
    add_option(words, "own", "--config", call->config);
    umt_vec_each (policy, &call->policies)
        add_option(words, "own", "--policy", *policy);
    umt_vec_each (wrapper, &call->wrappers)
        add_option(words, "model", "--wrapper", *wrapper);
    umt_vec_push(words, umt_format("output=%s", chosen.output));
    if (chosen.all_launches)
        umt_vec_push(words, umt_strdup("own=--all-launches"));
    if (chosen.figures)
        umt_vec_push(words, umt_format("figures=%s", chosen.figures));
}

static int run_report(struct umt_call *call, struct umt_error *err)
{
    if (call->json)
        return umt_report_predictions(call, chosen.all_launches, err) ? UMT_EXIT_OK
                                                                      : UMT_EXIT_FAILURE;
    if (!umt_spares_inputs(call, chosen.output, err))
        return UMT_EXIT_USAGE;
    owned_words words = {0};
    int status = UMT_EXIT_FAILURE;
    if (add_jobs(&words, call, err)) {
        add_options(&words, call);
        umt_vec_push(&words, NULL);
        status = umt_python_exec("report", words.items, err);
    }
    umt_vec_each (word, &words)
        free(*word);
    umt_vec_free(&words);
    return status;
}

const struct umt_command command_report = {
    .name = "report",
    .summary = "write one HTML page: what fills the memory, what hurts, and what to do",
    .operands = "F.umt...",
    .description =
        "Predictions are for the given budget, else for the recording's own if the "
        "program outgrew it, else for half the peak. Recordings of different ranks are "
        "one job; others stand side by side. A plan that is given stands beside the best. With "
        "--json there is no page, but its predictions for all recordings as one job.",
    .example = "umtune report app.umt -o report.html\n"
               "umtune report --budget 16G --backend pinned before.umt after.umt --figures paper",
    .options =
        (const struct umt_option[]){
            {"o|output", "FILE", "the page to write (default: report.html)",
             .text = &chosen.output},
            {"figures", "DIR", "also save each plot there, as PDF and PNG",
             .text = &chosen.figures},
            {"together", NULL, "take all recordings as one job, whatever their ranks",
             .flag = &chosen.together},
            {"all-launches", NULL, "predict all of a very long recording, and not a sample of it",
             .flag = &chosen.all_launches},
            {0},
        },
    .takes = UMT_TAKES_FILES | UMT_TAKES_LIMIT | UMT_TAKES_POLICY | UMT_TAKES_JSON |
             UMT_TAKES_BACKEND | UMT_TAKES_MACHINE | UMT_TAKES_TIMES,
    .run = run_report,
};
