/* text.h: a growing string. A zeroed one is empty; once appended to, `chars` ends in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "support/linkage.h"

UMT_BEGIN_C

struct umt_text {
    char *chars;
    size_t length, capacity;
};

void umt_text_append(struct umt_text *text, const void *chars, size_t length);
void umt_text_printf(struct umt_text *text, const char *format, ...) UMT_PRINTF(2);
void umt_text_free(struct umt_text *text);

/* A formatted string for the caller to free. */
char *umt_format(const char *format, ...) UMT_PRINTF(1) __attribute__((returns_nonnull));

/* The word as a shell must be given it, in quotes only if it needs them. The caller frees it. */
char *umt_shell_quote(const char *word);

/* The bytes of the UTF-8 character at `chars`, or 0 if it is malformed. */
size_t umt_utf8_length(const char *chars);
bool umt_is_utf8(const char *chars);

UMT_END_C
