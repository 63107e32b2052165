#include "workloads/common/workload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/file.h"
#include "support/vec.h"
#include "workloads/common/reading.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

#define HELP_COLUMN 28

static UMT_VEC(struct umt_output) outputs;

static void print_option(const struct umt_option *option)
{
    char letter = umt_option_letter(option);
    int column = letter ? printf("  -%c, ", letter) : printf("  ");
    column +=
        printf("--%s %s", umt_option_name(option), option->value_name ? option->value_name : "");
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_help(const struct umt_command *command, const umt_options *options)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->about);
    for (size_t i = 0; i < options->count; i++)
        print_option(&options->items[i]);
    printf("\n%s\n", command->epilogue);
}

static const char *read_operand(const char *name, const char *generate, const umt_words *operands)
{
    size_t count = operands->count, wanted = name && !generate;
    if (name && generate && count > 0)
        umt_wrong_call("give %s or --generate, not both", name);
    if (count > wanted)
        umt_wrong_call("unexpected argument '%s'", operands->items[wanted]);
    if (count < wanted)
        umt_wrong_call("give %s, or --generate SPEC", name);
    return wanted ? operands->items[0] : NULL;
}

static bool is_output(const struct umt_command *command, const struct umt_option *option)
{
    for (size_t i = 0; i < UMT_MOST_OUTPUTS; i++)
        if (command->outputs[i] == option->text)
            return true;
    return false;
}

/* An output may replace neither an input nor another output. */
static void check_output(const struct umt_command *command, const struct umt_workload *work,
                         const char *const *path)
{
    struct umt_error err;
    bool ok = umt_output_spares(*path, work->input, &err);
    for (const struct umt_option *other = command->options; ok && other && other->name; other++)
        if (other->text && other->text != path && !strcmp(other->value_name, "FILE"))
            ok = (is_output(command, other) ? umt_outputs_differ
                                            : umt_output_spares)(*path, *other->text, &err);
    if (!ok)
        umt_wrong_call("%s", err.message);
}

static void refuse_managed_if_locked(void)
{
    const char *lock = getenv("UMTUNE_NO_MANAGED");
    if (lock && *lock && strcmp(lock, "0") != 0)
        umt_die("--memory managed is refused, as UMTUNE_NO_MANAGED forbids managed memory on this "
                "machine; use --memory device, under 'umtune run' if the data do not fit");
}

struct umt_workload umt_workload_parse(const struct umt_command *command, int argc, char **argv)
{
    umt_reserve_standard_streams();
    struct umt_workload work = {0};
    int device = UMTUNE_CUDA ? UMT_DEVICE_GPU : UMT_DEVICE_CPU, memory = UMT_MEMORY_DEVICE;
    bool help = false, version = false;
    const struct umt_option common[] = {
        {"device", "gpu|cpu", UMTUNE_CUDA ? "where to compute (gpu)" : "where to compute (cpu)",
         .choice = &device},
        {"memory", command->explicit_memory ? "device|managed|explicit" : "device|managed",
         "the kind of GPU memory (device)", .choice = &memory},
        {"generate", "SPEC", "make the input, from KEY=VALUE,...", .text = &work.generate},
        {"o|output", "FILE", "write the full result there", .text = &work.output},
        {"json", NULL, "print one JSON object", .flag = &work.json},
        {"h|help", NULL, "print this help", .flag = &help},
        {"version", NULL, "print the version", .flag = &version},
        {0},
    };
    umt_options options = {0};
    umt_options_add(&options, command->options);
    umt_options_add(&options, common);

    umt_set_program_name(command->name);
    umt_words operands = {0};
    struct umt_error err;
    char **rest = umt_options_parse(&options, argv, &operands, &err);
    if (!rest)
        umt_wrong_call("%s", err.message);
    while (rest < argv + argc)
        umt_vec_push(&operands, *rest++);
    if (help)
        print_help(command, &options);
    else if (version)
        printf("%s %s\n", command->name, UMTUNE_VERSION);
    umt_vec_free(&options);
    if (help || version)
        exit(umt_workload_finish());

    work.device = device;
    work.memory = memory;
    if (work.memory == UMT_MEMORY_MANAGED)
        refuse_managed_if_locked();
    if (work.memory != UMT_MEMORY_DEVICE && work.device == UMT_DEVICE_CPU)
        umt_wrong_call("--memory chooses the GPU's memory, so it needs --device gpu");
    work.input = read_operand(command->operand, work.generate, &operands);
    umt_vec_free(&operands);
    check_output(command, &work, &work.output);
    for (size_t i = 0; i < UMT_MOST_OUTPUTS && command->outputs[i]; i++)
        check_output(command, &work, command->outputs[i]);
    return work;
}

static void discard_outputs(void)
{
    umt_vec_each (output, &outputs)
        umt_output_discard(output);
    umt_vec_free(&outputs);
}

FILE *umt_workload_open(const char *path)
{
    struct umt_output output;
    struct umt_error err;
    if (!path)
        return NULL;
    if (!umt_output_open(&output, path, &err))
        umt_die("%s", err.message);
    if (!outputs.count)
        atexit(discard_outputs);
    umt_vec_push(&outputs, output);
    return output.stream;
}

FILE *umt_workload_start(const struct umt_workload *work)
{
    FILE *out = umt_workload_open(work->output);
    if (work->device == UMT_DEVICE_GPU) {
#if UMTUNE_CUDA
        umt_gpu_start(work->memory == UMT_MEMORY_MANAGED);
#else
        umt_die("this build has no GPU code; use --device cpu, or build with -DUMTUNE_CUDA=ON");
#endif
    }
    return out;
}

void umt_workload_commit(void)
{
    struct umt_error err;
    /* So that a full disk leaves all the older files, and not some of them. */
    umt_vec_each (output, &outputs)
        if (fflush(output->stream) != 0 || ferror(output->stream))
            umt_die("cannot write %s: %s; choose a folder that has room", output->path,
                    strerror(errno));
    umt_vec_each (output, &outputs)
        if (!umt_output_commit(output, &err))
            umt_die("%s", err.message);
}

int umt_workload_finish(void)
{
    umt_notes_print(stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        umt_die("cannot write to standard output: %s", strerror(errno));
    return UMT_EXIT_OK;
}

uint64_t umt_host_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}
