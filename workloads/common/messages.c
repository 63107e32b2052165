#include "workloads/common/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char *program_name = "umtune";

void umt_set_program_name(const char *name)
{
    program_name = name;
}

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
