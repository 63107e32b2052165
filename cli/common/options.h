/* options.h: a command's options, as one table from which parsing, --help and completion derive.
 *
 *     static const struct umt_option options[] = {
 *         {"o|output", "FILE", UMT_OPTION_PATH, &chosen.output, "where to write"},
 *         {"by", "object|group", UMT_OPTION_CHOICE, &chosen.by, "what a row stands for"},
 *         {0},
 *     };
 *
 * An option that is not given leaves its target alone, so the target holds the default. */
#pragma once

#include "support/error.h"
#include "support/vec.h"

/* Words of the command line. They last as long as the process. */
typedef UMT_VEC(const char *) umt_words;

enum umt_option_kind {                      /* the target is a: */
                       UMT_OPTION_FLAG,     /* bool */
                       UMT_OPTION_TEXT,     /* const char * */
                       UMT_OPTION_PATH,     /* const char *: a file or folder */
                       UMT_OPTION_LIST,     /* umt_words; the option may repeat */
                       UMT_OPTION_CHOICE,   /* int: the index of the word among those of `value` */
                       UMT_OPTION_COUNT,    /* uint64_t */
                       UMT_OPTION_SIZE,     /* uint64_t bytes, above 0 */
                       UMT_OPTION_NUMBER,   /* double */
                       UMT_OPTION_DURATION, /* double seconds, above 0 */
};

struct umt_option {
    const char *names; /* "name" or "n|name"; NULL ends a table */
    const char *value; /* as --help shows it; NULL for a flag */
    enum umt_option_kind kind;
    void *target;
    const char *help;
};

typedef UMT_VEC(const struct umt_option *) umt_options;

/* The name without its letter, and the letter or 0. */
const char *umt_option_name(const struct umt_option *option);
char umt_option_letter(const struct umt_option *option);

bool umt_is_help(const char *word);
/* Reads the option at **cursor, and its value, and moves the cursor past them. */
bool umt_option_read(const umt_options *options, char ***cursor, struct umt_error *err);

/* How many letters must be changed, added or dropped to turn one word into the other. */
size_t umt_edit_distance(const char *typed, const char *known);
