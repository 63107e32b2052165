#include "workloads/common/workload.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "support/file.h"
#include "support/vec.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

#define HELP_COLUMN 28
#define FIRST_OPTION_CODE 256 /* above every short option */

typedef UMT_VEC(struct umt_setting) option_list;

static const char *program_name = "umtune";
static struct umt_output output;

static void report(const char *format, va_list arguments)
{
    char message[2 * sizeof(struct umt_error)];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: %s\n", program_name, message);
}

void umt_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
}

void umt_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    exit(UMT_EXIT_FAILURE);
}

void umt_wrong_call(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", program_name);
    exit(UMT_EXIT_USAGE);
}

static void print_option(const struct umt_setting *option)
{
    int column = printf("  %s--%s %s", strcmp(option->name, "output") ? "" : "-o, ", option->name,
                        option->value_name ? option->value_name : "");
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

static void print_help(const struct umt_command *command, const option_list *options)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->about);
    for (size_t i = 0; i < options->count; i++)
        print_option(&options->items[i]);
    printf("\n%s\n", command->epilogue);
}

static const struct umt_setting *option_of_code(const option_list *options, int code)
{
    const char *name = code == 'o' ? "output" : "help";
    size_t place = code >= FIRST_OPTION_CODE ? code - FIRST_OPTION_CODE : 0;
    while (code < FIRST_OPTION_CODE && strcmp(options->items[place].name, name) != 0)
        place++;
    return &options->items[place];
}

/* Leaves the operands at argv[optind] and after. */
static void read_options(const option_list *options, int argc, char **argv)
{
    struct option *table = umt_calloc(options->count + 1, sizeof *table);
    for (size_t i = 0; i < options->count; i++)
        table[i] = (struct option){options->items[i].name,
                                   options->items[i].flag ? no_argument : required_argument, NULL,
                                   FIRST_OPTION_CODE + (int)i};
    for (int code; (code = getopt_long(argc, argv, ":o:h", table, NULL)) != -1;) {
        if (code == ':')
            umt_wrong_call("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_OPTION_CODE)
            umt_wrong_call("there is no option -%c", optopt);
        if (code == '?')
            umt_wrong_call("there is no option %s", argv[optind - 1]);
        const struct umt_setting *option = option_of_code(options, code);
        struct umt_error err;
        if (!umt_setting_assign(option, option->flag ? NULL : optarg, &err))
            umt_wrong_call("--%s: %s", option->name, err.message);
    }
    free(table);
}

static const char *read_operand(const char *name, const char *generate, int count, char **operands)
{
    int wanted = name && !generate;
    if (name && generate && count > 0)
        umt_wrong_call("give %s or --generate, not both", name);
    if (count > wanted)
        umt_wrong_call("unexpected argument '%s'", operands[wanted]);
    if (count < wanted)
        umt_wrong_call("give %s, or --generate SPEC", name);
    return wanted ? operands[0] : NULL;
}

static void spare_inputs(const struct umt_workload *work, const struct umt_setting *options)
{
    struct umt_error err;
    bool ok = umt_output_spares(work->output, work->input, &err);
    for (; ok && options && options->name; options++)
        if (options->text && !strcmp(options->value_name, "FILE"))
            ok = umt_output_spares(work->output, *options->text, &err);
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
    struct umt_workload work = {0};
    int device = UMTUNE_CUDA ? UMT_DEVICE_GPU : UMT_DEVICE_CPU, memory = UMT_MEMORY_DEVICE;
    bool help = false, version = false;
    const struct umt_setting common[] = {
        {"device", "gpu|cpu", UMTUNE_CUDA ? "where to compute (gpu)" : "where to compute (cpu)",
         .choice = &device},
        {"memory", command->explicit_memory ? "device|managed|explicit" : "device|managed",
         "the kind of GPU memory (device)", .choice = &memory},
        {"generate", "SPEC", "make the input, from KEY=VALUE,...", .text = &work.generate},
        {"output", "FILE", "write the full result there", .text = &work.output},
        {"json", NULL, "print one JSON object", .flag = &work.json},
        {"help", NULL, "print this help", .flag = &help},
        {"version", NULL, "print the version", .flag = &version},
        {0},
    };
    option_list options = {0};
    for (const struct umt_setting *option = command->options; option && option->name; option++)
        umt_vec_push(&options, *option);
    for (const struct umt_setting *option = common; option->name; option++)
        umt_vec_push(&options, *option);

    program_name = command->name;
    read_options(&options, argc, argv);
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
    work.input = read_operand(command->operand, work.generate, argc - optind, argv + optind);
    spare_inputs(&work, command->options);
    return work;
}

static void discard_output(void)
{
    umt_output_discard(&output);
}

FILE *umt_workload_start(const struct umt_workload *work)
{
    struct umt_error err;
    atexit(discard_output);
    if (work->output && !umt_output_open(&output, work->output, &err))
        umt_die("%s", err.message);
    if (work->device == UMT_DEVICE_GPU) {
#if UMTUNE_CUDA
        umt_gpu_start(work->memory);
#else
        umt_die("this build has no GPU code; use --device cpu, or build with -DUMTUNE_CUDA=ON");
#endif
    }
    return output.stream;
}

int umt_workload_finish(void)
{
    struct umt_error err;
    if (output.stream && !umt_output_commit(&output, &err))
        umt_die("%s", err.message);
    if (fflush(stdout) != 0 || ferror(stdout))
        umt_die("cannot write to standard output: %s", strerror(errno));
    return UMT_EXIT_OK;
}
