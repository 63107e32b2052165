/* main.c: find the subcommand, parse its call, run it, and report how that went. */
#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/common/recording_check.h"
#include "cli/common/terminal.h"
#include "cli/help.h"
#include "support/file.h"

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
    if (status == UMT_EXIT_OK && (command->takes & UMT_TAKES_FILES))
        umt_warn_of_stale_recordings(&call.files);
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
    const struct umt_command *command = umt_command_named(words[help_first], &err);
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
    umt_reserve_standard_streams();
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno != EPIPE) /* a reader such as `head` has had enough */
        fprintf(stderr, "umtune: cannot write to standard output: %s\n", strerror(errno));
    return status ? status : UMT_EXIT_FAILURE;
}
