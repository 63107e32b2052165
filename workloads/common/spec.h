/* spec.h: named settings, as options (--seed 7) and as the SPEC of --generate (n=1e6,seed=7).
 *
 * A table of settings says where each value goes, and ends in a zeroed row. A target keeps what
 * it holds, its default, unless the setting is given.
 *
 *     const struct umt_setting settings[] = {
 *         {"hits", "H", "genes in a combination", .count = &hits, .least = 2, .most = 5},
 *         {"fit", NULL, "maximise the likelihood", .flag = &fit},
 *         {0},
 *     }; */
#pragma once

#include <stdint.h>

#include "support/error.h"

UMT_BEGIN_C

struct umt_setting {
    const char *name;
    const char *value_name; /* NULL for a flag. For a choice, its words: "gpu|cpu" */
    const char *help;       /* may hold newlines */
    /* Exactly one target is set. */
    bool *flag;
    const char **text; /* options only; points into argv */
    int *choice;       /* the word's place in value_name, from 0 */
    uint64_t *count;   /* "2000000", "2e6" and "2M" are the same; k, M and G are powers of 1000 */
    double *number;
    double least, most; /* inclusive bounds of a count or number; none if both are 0 */
};

/* A flag takes NULL, "0" or "1". The message names the value, and the caller adds the setting. */
bool umt_setting_assign(const struct umt_setting *setting, const char *value,
                        struct umt_error *err);

/* Reads "key=value,key=value". A word without a value, followed by a comma or colon, is short for
 * "kind=word", so that "mesh:seed=2" works where a setting is named `kind`. */
bool umt_spec_parse(const char *spec, const struct umt_setting *settings, struct umt_error *err);

UMT_END_C
