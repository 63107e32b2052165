/* import.c: umtune import, which makes a recording of an Nsight profile or an access log. */
#include "recording/import/import.h"

#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "support/file.h"

static struct {
    const char *output, *objects, *encoding;
    uint64_t pid;
} chosen;

static bool import_as_it_is(const char *path, struct umt_writer *writer, struct umt_error *err)
{
    enum umt_file_kind kind = umt_file_kind_of(path);
    if (kind == UMT_FILE_NSIGHT_REPORT)
        return umt_fail(err,
                        "%s is in Nsight's own format; import what `nsys export --type sqlite` "
                        "makes of it",
                        path);
    if (kind == UMT_FILE_PACKED_DATABASE)
        return umt_fail(err, "%s is a gzipped database, which SQLite cannot read; gunzip it", path);
    if (kind == UMT_FILE_DATABASE)
        return umt_import_nsight(path, chosen.pid, writer, err);
    return chosen.objects ? umt_import_addresses(path, chosen.objects, chosen.encoding, writer, err)
                          : umt_import_log(path, chosen.encoding, writer, err);
}

static bool import_into(const char *log_path, const struct umt_output *output,
                        struct umt_error *err)
{
    struct umt_writer *writer = umt_writer_open(dup(fileno(output->stream)), output->path, err);
    bool imported = writer && import_as_it_is(log_path, writer, err);
    return umt_writer_close(writer, imported ? err : NULL) && imported;
}

static int run_import(struct umt_call *call, struct umt_error *err)
{
    if (!chosen.output)
        return umt_wrong_call(err, "name the recording to write, with -o F.umt");
    if (umt_file_kind_of(call->files.items[0]) == UMT_FILE_LOG ? chosen.pid != 0
                                                               : chosen.objects != NULL)
        return umt_wrong_call(err, "--objects goes with a log alone, and --pid with a profile");
    if (!umt_spares_inputs(call, chosen.output, err) ||
        !umt_output_spares(chosen.output, chosen.objects, err))
        return UMT_EXIT_USAGE;
    struct umt_output output;
    bool ok = umt_output_open(&output, chosen.output, err) &&
              import_into(call->files.items[0], &output, err) && umt_output_commit(&output, err);
    umt_output_discard(&output);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_import = {
    .name = "import",
    .summary = "make a recording from an Nsight Systems profile, or an access log",
    .operands = "(PROFILE.sqlite | LOG.csv)",
    .description =
        "A profile is what `nsys export --type sqlite` writes. A log has the columns op, object, "
        "offset, bytes and perhaps group and count, in order of time; the ops are alloc, free, "
        "launch, read, write, atomic, cpu-read and cpu-write. With --objects it has address, time "
        "and perhaps count. A log may be gzipped; - is standard input.",
    .example = "umtune import report1.sqlite -o app.umt\n"
               "umtune import accesses.csv -o app.umt\n"
               "umtune import addresses.txt --objects ranges.csv -o app.umt",
    .options =
        (const struct umt_option[]){
            {"o|output", "F.umt", "the recording to write", .text = &chosen.output},
            {"objects", "FILE", "for a log of addresses: a table of object, start and bytes",
             .text = &chosen.objects},
            {"encoding", "NAME", "of a log and its objects, such as UTF-16 (UTF-8)",
             .text = &chosen.encoding},
            {"pid", "PID", "take one process of a profile (default: all together)",
             .count = &chosen.pid},
            {0},
        },
    .takes = UMT_TAKES_FILE,
    .run = run_import,
};
