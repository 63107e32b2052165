/* commands.h: the subcommands. Each is one file that defines `const struct umt_command
 * command_NAME`, and one row below. */
#pragma once

#include "cli/common/command_line.h"

/* In the order of `umtune --help`. */
#define UMT_COMMANDS(X) \
    X(tune)             \
    X(run)              \
    X(record)           \
    X(show)             \
    X(compare)          \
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

/* Weak, as a build without a CUDA toolkit leaves some out. */
#define UMT_DECLARE_COMMAND(name) \
    extern const struct umt_command command_##name __attribute__((weak));
UMT_COMMANDS(UMT_DECLARE_COMMAND)

/* The commands of this build, by index; NULL past the last. */
const struct umt_command *umt_command_at(size_t index);
const struct umt_command *umt_command_named(const char *name, struct umt_error *err);
