/* main.c: find the subcommand, parse its call, run it, and report how that went. */
#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/common/terminal.h"
#include "cli/help.h"
#include "support/numbers.h"

#define AS_ROW(name) {#name, &command_##name},
static const struct {
    const char *name;
    const struct umt_command *command; /* NULL if this build lacks it */
} commands[] = {UMT_COMMANDS(AS_ROW)};

const struct umt_command *umt_command_at(size_t index)
{
    for (size_t i = 0; i < UMT_COUNT(commands); i++)
        if (commands[i].command && index-- == 0)
            return commands[i].command;
    return NULL;
}

static const struct umt_command *find_command(const char *name, struct umt_error *err)
{
    umt_error_set(err, "unknown command \"%s\"; `umtune --help` lists the commands", name);
    for (size_t i = 0; i < UMT_COUNT(commands); i++) {
        size_t distance = umt_edit_distance(name, commands[i].name);
        if (distance == 0) {
            umt_error_set(err, "%s needs a build with a CUDA toolkit (-DUMTUNE_CUDA=ON)", name);
            return commands[i].command;
        }
        if (distance <= strlen(commands[i].name) / 3)
            umt_error_set(err, "unknown command \"%s\"; did you mean %s?", name, commands[i].name);
    }
    return NULL;
}

static void print_error(const char *command, const char *message)
{
    fflush(stdout);
    fprintf(stderr, "%sumtune%s%s:%s %s\n", umt_style(stderr, UMT_RED), *command ? " " : "",
            command, umt_style(stderr, UMT_PLAIN), message);
}

static int run_command(const struct umt_command *command, char **arguments)
{
    struct umt_call call;
    struct umt_error err = {0};
    int status = umt_call_parse(&call, command, arguments, &err);
    if (call.wants_help)
        umt_help_command(command, stdout);
    else if (status == UMT_EXIT_OK)
        status = command->run(&call, &err);
    umt_call_free(&call);
    if (status != UMT_EXIT_OK && err.message[0]) {
        print_error(command->name, err.message);
        if (status == UMT_EXIT_USAGE)
            fprintf(stderr, "See `umtune %s --help`.\n", command->name);
    }
    return status;
}

static int dispatch(char **words)
{
    if (!words[0]) {
        umt_help_overview(stderr);
        return UMT_EXIT_USAGE;
    }
    if (!strcmp(words[0], "--version")) {
        puts("umtune " UMTUNE_VERSION);
        return UMT_EXIT_OK;
    }
    bool help_first = umt_is_help(words[0]) || !strcmp(words[0], "help");
    if (help_first && !words[1]) {
        umt_help_overview(stdout);
        return UMT_EXIT_OK;
    }
    struct umt_error err;
    const struct umt_command *command = find_command(words[help_first], &err);
    if (!command) {
        print_error("", err.message);
        return UMT_EXIT_USAGE;
    }
    if (!help_first)
        return run_command(command, words + 1);
    umt_help_command(command, stdout);
    return UMT_EXIT_OK;
}

int main(int argc, char **argv)
{
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "umtune: cannot write to standard output: %s\n", strerror(errno));
    return status ? status : UMT_EXIT_FAILURE;
}
