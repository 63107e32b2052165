/* commands.h: the subcommands. Each is one file that defines `const struct umt_command
 * command_NAME`, and one row below. */
#pragma once

#include "cli/call.h"

/* In the order of `umtune --help`. */
#define UMT_COMMANDS(X) \
    X(tune)             \
    X(run)              \
    X(record)           \
    X(show)             \
    X(predict)          \
    X(sweep)            \
    X(report)           \
    X(export)           \
    X(import)           \
    X(ptx)              \
    X(nvcc)             \
    X(calibrate)        \
    X(doctor)           \
    X(selftest)         \
    X(completion)

struct umt_command {
    const char *name;
    const char *summary;              /* one line, lower case, no full stop */
    const char *operands;             /* after the options: "F.umt..."; may be NULL */
    const char *description;          /* may be NULL; --help wraps it */
    const char *example;              /* one or more whole command lines */
    const struct umt_option *options; /* its own; may be NULL */
    unsigned takes;                   /* enum umt_takes */
    /* Returns the exit status. A message left in *err is printed after the command's name. */
    int (*run)(struct umt_call *call, struct umt_error *err);
};

/* Weak, as a build without a CUDA toolkit leaves some out. */
#define UMT_DECLARE_COMMAND(name) \
    extern const struct umt_command command_##name __attribute__((weak));
UMT_COMMANDS(UMT_DECLARE_COMMAND)

/* The commands of this build, by index; NULL past the last. */
const struct umt_command *umt_command_at(size_t index);

/* For `return umt_wrong_call(err, ...)` in a command's `run`. */
#define umt_wrong_call(err, ...) (umt_error_set(err, __VA_ARGS__), UMT_EXIT_USAGE)
