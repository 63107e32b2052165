/* options.h: a program's options, as one table from which parsing, --help and completion derive.
 *
 *     const struct umt_option options[] = {
 *         {"o|output", "FILE", "where to write", .text = &output},
 *         {"hits", "H", "genes in a combination", .count = &hits, .least = 2, .most = 5},
 *         {"fit", NULL, "maximise the likelihood", .flag = &fit},
 *         {0},
 *     };
 *
 * An option that is not given leaves its target alone, so the target holds the default. */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/vec.h"

UMT_BEGIN_C

/* Words of the command line. They last as long as the process. */
typedef UMT_VEC(const char *) umt_words;

struct umt_option {
    const char *name;       /* "name" or "n|name"; NULL ends a table */
    const char *value_name; /* NULL for a flag. For a choice, its words: "gpu|cpu" */
    const char *help;
    /* Exactly one target is set. */
    bool *flag;
    const char **text;
    umt_words *list; /* the option may repeat */
    int *choice;     /* the word's place in value_name, from 0 */
    uint64_t *count; /* "2000000", "2e6" and "2M" are the same; k, M and G are powers of 1000 */
    uint64_t *size;  /* bytes, above 0 */
    double *number;
    double *percent;    /* "50" or "50%" */
    double *duration;   /* seconds, above 0 */
    double least, most; /* inclusive bounds of a count or number; none if both are 0 */
};

typedef UMT_VEC(struct umt_option) umt_options;

/* Accepts NULL. */
void umt_options_add(umt_options *options, const struct umt_option *table);

/* The name without its letter, and the letter or 0. */
const char *umt_option_name(const struct umt_option *option);
char umt_option_letter(const struct umt_option *option);

/* A flag takes NULL, "0" or "1". The message names the value, and the caller adds the option. */
bool umt_option_assign(const struct umt_option *option, const char *value, struct umt_error *err);

/* Reads `argv`, which begins with the program's name and ends in NULL, up to "--". Operands go to
 * `operands`; if that is NULL, the first one ends the options. Returns the words that are left, or
 * NULL for a wrong call. */
char **umt_options_parse(const umt_options *options, char **argv, umt_words *operands,
                         struct umt_error *err);

/* How many letters must be changed, added or dropped to turn one word into the other. */
size_t umt_edit_distance(const char *typed, const char *known);

UMT_END_C
