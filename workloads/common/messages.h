/* messages.h: warnings and failures. A workload is a program, so a failure ends the process. */
#pragma once

#include "support/error.h"

UMT_BEGIN_C

/* The name must last as long as the process. */
void umt_set_program_name(const char *name);

/* Each writes "NAME: message" to standard error. The last two exit with status 1 and 2. */
void umt_warn(const char *format, ...) UMT_PRINTF(1);
void umt_die(const char *format, ...) UMT_PRINTF(1) __attribute__((noreturn));
void umt_wrong_call(const char *format, ...) UMT_PRINTF(1) __attribute__((noreturn));

UMT_END_C
