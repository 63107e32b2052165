/* origins.h: which variable or parameter an address register points into.
 *
 * Compilers write most registers once, apart from adding to them in a loop. Only those are
 * followed, so scopes and the order of instructions need no thought. */
#pragma once

#include "ptxrewrite/parser.h"
#include "support/map.h"

struct umt_origins {
    const struct umt_function *function;
    struct umt_map writers; /* hash of a name -> the one statement that writes it, or none */
    struct umt_map stepped; /* the names that other statements add to */
};

struct umt_origin {
    const struct umt_token *name; /* what no instruction writes; NULL if it cannot be told */
    bool has_offset;
    int64_t offset;
};

struct umt_origins umt_origins_read(const struct umt_function *function);
/* Follows copies, and sums by their first term. */
struct umt_origin umt_origin_of(const struct umt_origins *origins, const struct umt_token *name);
void umt_origins_free(struct umt_origins *origins);
