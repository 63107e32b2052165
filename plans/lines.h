/* lines.h: the lines and words of a plan, a groups file or a machine profile, as editors and
 * spreadsheets save them.
 *
 * Words part at blanks. A word that begins with # starts a comment. Double quotes keep blanks
 * and #, and within them \" \\ and \xHH stand for one byte each. */
#pragma once

#include <stdio.h>

#include "support/error.h"
#include "support/vec.h"

#define UMT_PLAN_MAX_BYTES (64u << 20)

struct umt_word {
    char *text;
    size_t bare_length; /* how much of it stood before any quote */
};

struct umt_line {
    UMT_VEC(struct umt_word) words; /* never empty */
    const char *comment;            /* may be NULL */
};

typedef bool umt_line_reader(const struct umt_line *line, void *context, struct umt_error *err);

/* Calls `read` for each line with words, and puts "origin:line: " before any error. */
bool umt_lines_each(const char *text, size_t length, const char *origin, umt_line_reader *read,
                    void *context, struct umt_error *err);
/* Quotes the word if it needs that, or if told to. Returns the columns that it took. */
int umt_word_print(const char *word, bool always_quote, FILE *out);
