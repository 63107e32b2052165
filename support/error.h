/* error.h: a failure, as one message that names the cause and, where it is known, the cure.
 *
 * A function that can fail takes `struct umt_error *err` last, and returns false or NULL. */
#pragma once

#include <stdbool.h>

#include "support/linkage.h"

UMT_BEGIN_C

enum umt_exit { UMT_EXIT_OK, UMT_EXIT_FAILURE, UMT_EXIT_USAGE };

struct umt_error {
    char message[1024]; /* no program name, no final newline */
};

/* err may be NULL. The arguments may point into err->message, to add context to it. */
void umt_error_set(struct umt_error *err, const char *format, ...) UMT_PRINTF(2);

/* For `return umt_fail(err, ...)`. A macro, so that analysers see the false. */
#define umt_fail(err, ...) (umt_error_set(err, __VA_ARGS__), false)

UMT_END_C
