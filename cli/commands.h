/* commands.h: the subcommands. Each is one file that defines `command_NAME`. */
#pragma once

/* One row each, in the order of `umtune --help`. */
#define UMT_COMMANDS(X)

struct umt_command {
    const char *name, *summary;
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};
