/* import.c: umtune import, which makes a recording of another tool's access log. */
#include "recording/import.h"

#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "support/file.h"

static const char *output_path;

static bool import_into(const char *log_path, const struct umt_output *output,
                        struct umt_error *err)
{
    struct umt_writer *writer = umt_writer_open(dup(fileno(output->stream)), output->path, err);
    bool imported = writer && umt_import_log(log_path, writer, err);
    return umt_writer_close(writer, imported ? err : NULL) && imported;
}

static int run_import(struct umt_call *call, struct umt_error *err)
{
    if (!output_path)
        return umt_wrong_call(err, "name the recording to write, with -o F.umt");
    if (!umt_spares_inputs(call, output_path, err))
        return UMT_EXIT_USAGE;
    struct umt_output output;
    bool ok = umt_output_open(&output, output_path, err) &&
              import_into(call->files.items[0], &output, err) && umt_output_commit(&output, err);
    umt_output_discard(&output);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_import = {
    .name = "import",
    .summary = "make a recording from another tool's access log",
    .operands = "LOG.csv",
    .description = "The log has the columns op, object, offset, bytes and perhaps group, and its "
                   "rows are in order of time. The ops are alloc, free, launch, read, write, "
                   "atomic, cpu-read and cpu-write. It may be gzipped; - is standard input.",
    .example = "umtune import accesses.csv -o app.umt",
    .options =
        (const struct umt_option[]){
            {"o|output", "F.umt", "the recording to write", .text = &output_path},
            {0},
        },
    .takes = UMT_TAKES_FILE,
    .run = run_import,
};
