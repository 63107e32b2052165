/* record.c: `umtune record`, a program's allocations, accesses and faults into a recording. */
#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "cli/process/single_run.h"
#include "support/file.h"
#include "support/size.h"

#define NOT_GIVEN UINT64_MAX

static struct umt_single_run_options chosen = {.output = "umtune.umt", .skip = NOT_GIVEN};

static const struct umt_option options[] = {
    {"o|output", "F.umt", "the recording; %r stands for the rank (default: umtune.umt)",
     .text = &chosen.output},
    {"exact", NULL, "log every access with its time, which is far slower than counting by page",
     .flag = &chosen.exact},
    {"skip", "N", "as --exact, but skip N warp accesses after each that is logged",
     .count = &chosen.skip},
    {"every-launch", NULL, "probe even a launch that is known to repeat an earlier one's accesses",
     .flag = &chosen.every_launch},
    {"faults", NULL, "record Unified Memory's faults and migrations through CUPTI, without probes",
     .flag = &chosen.faults},
    {"probes", NULL, "keep the probes beside --faults, though they disturb paging",
     .flag = &chosen.probes},
    UMT_SINGLE_RUN_OPTIONS(chosen),
    {0},
};

static void report(const struct umt_outcome *outcome, const struct umt_settings *settings)
{
    const struct umt_summary *summary = &outcome->summary;
    if (!settings->output)
        return;
    umt_vec_each (process, &summary->processes) {
        umt_note("wrote %s: %" PRIu64 " launches, a peak of %s", process->path,
                 process->totals.launches, umt_size_label(process->totals.peak_bytes).text);
        if (process->damage)
            umt_warn("it is incomplete, but holds all that came before: %s", process->damage);
    }
    const char *path = outcome->output.files.items[0];
    bool is_in_place = umt_path_same_file(path, settings->output) && *settings->output != '-';
    char *quoted = umt_shell_quote(is_in_place ? settings->output : path);
    if (settings->probes)
        umt_note("%.0f%% of kernel time was traced; `umtune show %s` gives the details",
                 100 * summary->traced_share, quoted);
    free(quoted);
    if (settings->faults && !umt_backend_traits(settings->backend)->needs_managed_memory &&
        !summary->totals.managed_requests)
        umt_note("the program used no Unified Memory, so it has no faults; --backend managed "
                 "turns its allocations into that");
}

static int run(struct umt_call *call, struct umt_error *err)
{
    if (chosen.skip == NOT_GIVEN)
        chosen.skip = 0;
    else
        chosen.exact = true;
    if (chosen.exact && chosen.faults && !chosen.probes)
        return umt_wrong_call(err, "--faults turns off the probes that --exact and --skip need; "
                                   "add --probes");
    chosen.probes |= !chosen.faults;
    if (!call->backend)
        call->backend = UMT_DEFAULT_RECORD_BACKEND;
    chosen.report = report;
    return umt_single_run(call, &chosen, err);
}

const struct umt_command command_record = {
    .name = "record",
    .summary = "record which objects a program's kernels touch",
    .operands = "-- CMD...",
    .description = "The program keeps its streams, signals and exit status. Each further process "
                   "that uses the GPU gets a recording of its own, with its id in the name.",
    .example = "umtune record -o app.umt -- ./app input\n"
               "mpirun -n 4 umtune record -o run.%r.umt --for 30s -- ./solver",
    .options = options,
    .takes = UMT_SINGLE_RUN_TAKES,
    .run = run,
};
