/* export.c: umtune export, which writes a recording in a form that other tools read. */
#include "recording/export/export.h"

#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "cli/common/terminal.h"
#include "support/file.h"

enum format { FORMAT_CSV, FORMAT_PERFETTO, FORMAT_TIMELINE };

#define NOT_GIVEN (-1)

static struct {
    int format, table;
    const char *output;
} chosen = {.table = NOT_GIVEN};

static bool export_to(const struct umt_call *call, FILE *out, struct umt_error *err)
{
    struct umt_export export = {.paths = call->files.items,
                                .path_count = call->files.count,
                                .options = umt_call_summary_options(call),
                                .out = out};
    bool ok;
    if (chosen.format == FORMAT_PERFETTO)
        ok = umt_export_perfetto(&export, err);
    else if (chosen.format == FORMAT_TIMELINE)
        ok = umt_export_timeline(&export, err);
    else
        ok = umt_export_csv(&export, chosen.table == NOT_GIVEN ? UMT_CSV_OBJECTS : chosen.table,
                            err);
    umt_check_groups(call, &export.summary.object_names);
    umt_vec_each (process, &export.summary.processes)
        if (ok && process->damage)
            umt_warn("%s is incomplete: %s", process->path, process->damage);
    umt_summary_free(&export.summary);
    return ok;
}

static int run_export(struct umt_call *call, struct umt_error *err)
{
    if (chosen.table != NOT_GIVEN && chosen.format != FORMAT_CSV)
        return umt_wrong_call(err, "--table goes with --format csv alone");
    if (!chosen.output || !strcmp(chosen.output, "-"))
        return export_to(call, stdout, err) ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
    if (!umt_spares_inputs(call, chosen.output, err))
        return UMT_EXIT_USAGE;
    struct umt_output output;
    bool ok = umt_output_open(&output, chosen.output, err) && export_to(call, output.stream, err) &&
              umt_output_commit(&output, err);
    umt_output_discard(&output);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_export = {
    .name = "export",
    .summary = "write a recording as CSV, or as a trace for Perfetto",
    .operands = "F.umt...",
    .description = "The table accesses needs `record --exact`, and faults needs `record --faults`. "
                   "The timeline is the JSON that `report` draws.",
    .example = "umtune export app.umt --format csv --table pages -o pages.csv\n"
               "umtune export app.umt --format perfetto -o app.json",
    .options =
        (const struct umt_option[]){
            {"format", "csv|perfetto|timeline", "what to write (default: csv)",
             .choice = &chosen.format},
            {"table", "objects|pages|accesses|faults|launches",
             "what a row of CSV stands for (default: objects)", .choice = &chosen.table},
            {"o|output", "FILE", "where to write (default: standard output)",
             .text = &chosen.output},
            {0},
        },
    .takes = UMT_TAKES_FILES,
    .run = run_export,
};
