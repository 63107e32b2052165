#include "cli/common/terminal.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wants_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb")) &&
           isatty(fileno(stream));
}

const char *umt_style(FILE *stream, enum umt_style style)
{
    static const char *const sequences[] = {
        [UMT_PLAIN] = "\033[0m",   [UMT_BOLD] = "\033[1m",   [UMT_RED] = "\033[31m",
        [UMT_YELLOW] = "\033[33m", [UMT_GREEN] = "\033[32m",
    };
    return wants_colour(stream) ? sequences[style] : "";
}

FILE *umt_capture_open(struct umt_capture *capture)
{
    capture->stream = open_memstream(&capture->text, &capture->length);
    if (!capture->stream) {
        perror("umtune");
        abort();
    }
    return capture->stream;
}

char *umt_capture_close(struct umt_capture *capture)
{
    fclose(capture->stream);
    return capture->text;
}

static void say(enum umt_style style, const char *label, const char *format, va_list arguments)
{
    fflush(stdout);
    fprintf(stderr, "%s%s%s ", umt_style(stderr, style), label, umt_style(stderr, UMT_PLAIN));
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void umt_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(UMT_BOLD, "umtune:", format, arguments);
    va_end(arguments);
}

void umt_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(UMT_YELLOW, "umtune: warning:", format, arguments);
    va_end(arguments);
}
