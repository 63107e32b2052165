/* terminal.h: colour, only on a terminal, and umtune's own lines on standard error. */
#pragma once

#include <stdio.h>

#include "support/linkage.h"

enum umt_style { UMT_PLAIN, UMT_BOLD, UMT_RED, UMT_YELLOW, UMT_GREEN };

/* The escape sequence, or "" if `stream` is no terminal or NO_COLOR is set. */
const char *umt_style(FILE *stream, enum umt_style style);

/* Collects what a printer writes. Like umt_calloc, it never fails. */
struct umt_capture {
    FILE *stream;
    char *text;
    size_t length;
};

FILE *umt_capture_open(struct umt_capture *capture);
/* The text, for the caller to free. */
char *umt_capture_close(struct umt_capture *capture);

/* Each adds "umtune: " and a newline. */
void umt_note(const char *format, ...) UMT_PRINTF(1);
void umt_warn(const char *format, ...) UMT_PRINTF(1);
