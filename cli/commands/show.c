/* show.c: umtune show, which lists what a recording holds. */
#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "recording/print.h"
#include "recording/summary_load.h"
#include "recording/usage/peak.h"

static struct {
    int view;
    uint64_t rows;
    bool at_peak;
} chosen = {.rows = 40};

static void print_json(const struct umt_summary *summary, const struct umt_histories *histories)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_summary_json(summary, &json);
    if (chosen.at_peak) {
        umt_peak_json(summary, histories, UMT_BY_OBJECT, &json);
        umt_peak_json(summary, histories, UMT_BY_ALLOCATION, &json);
    }
    umt_json_end(&json);
}

static int run_show(struct umt_call *call, struct umt_error *err)
{
    if (chosen.at_peak && chosen.view == UMT_BY_KERNEL)
        return umt_wrong_call(err, "--at-peak lists objects, groups or allocations, not kernels");
    if (!chosen.at_peak && chosen.view == UMT_BY_ALLOCATION)
        return umt_wrong_call(err, "--by allocation lists those of one moment; add --at-peak");
    struct umt_summary summary;
    struct umt_histories histories = {0};
    struct umt_observer observer = umt_histories_observer(&histories);
    struct umt_summary_options options = umt_call_summary_options(call);
    options.observer = chosen.at_peak ? &observer : NULL;
    bool loaded = umt_summary_load(&summary, call->files.items, call->files.count, &options, err);
    umt_histories_finish(&histories);
    umt_check_groups(call, &summary.object_names);
    if (loaded && call->json)
        print_json(&summary, &histories);
    else if (loaded && chosen.at_peak)
        umt_peak_print(&summary, &histories, chosen.view, chosen.rows, stdout);
    else if (loaded)
        umt_summary_print(&summary, chosen.view, chosen.rows, stdout);
    umt_histories_free(&histories);
    umt_summary_free(&summary);
    return loaded ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_show = {
    .name = "show",
    .summary = "list a recording's objects, groups or kernels",
    .operands = "F.umt...",
    .description = "Several recordings, such as those of MPI ranks, are added up by name. A "
                   "recording that is cut or damaged shows all that came before. The JSON holds "
                   "every list, whole.",
    .example = "umtune show app.umt\n"
               "umtune show --at-peak app.umt\n"
               "umtune show --at-peak --by allocation --top 10 train.umt\n"
               "umtune show --by kernel --phase solve run.*.umt",
    .options =
        (const struct umt_option[]){
            {"by", "object|group|kernel|allocation",
             "what a row stands for (default: object); a tensor is an allocation",
             .choice = &chosen.view},
            {"at-peak", NULL, "list what is alive at the peak, largest first",
             .flag = &chosen.at_peak},
            {"top", "N", "list the N busiest, or all with 0 (default: 40)", .count = &chosen.rows},
            {0},
        },
    .takes = UMT_TAKES_FILES | UMT_TAKES_JSON,
    .run = run_show,
};
