#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

void umt_error_set(struct umt_error *err, const char *format, ...)
{
    if (!err)
        return;
    struct umt_error formatted;
    va_list args;
    va_start(args, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, args);
    va_end(args);
    *err = formatted;
}
