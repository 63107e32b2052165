/* body.h: copy one function's body, with probes. */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "ptxrewrite/parser.h"
#include "support/map.h"

/* What a function's probes need to know of its module. */
struct umt_module_names {
    struct umt_map variables; /* the hashes of its names in global memory */
    struct umt_map line_keys; /* see umt_source_lines_read */
};

/* Appends to `out` all that follows the opening brace, and counts sites and skipped ones in
 * `result`. Returns the registers that the probes hold across the function's own instructions. */
unsigned umt_body_probe(const struct umt_function *function, const struct umt_module_names *names,
                        struct umt_text *out, struct umt_instrumented *result);

void umt_body_skip(struct umt_instrumented *result, const struct umt_token *what, const char *why);
