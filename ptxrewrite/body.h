/* body.h: copy one function's body, with probes. */
#pragma once

#include "ptxrewrite/instrument.h"
#include "ptxrewrite/parser.h"
#include "support/map.h"

/* Appends to result->ptx all that follows the opening brace, and counts sites and skipped ones.
 * `variables` holds the hashes of the module's names in global memory. */
void umt_body_probe(const struct umt_function *function, const struct umt_map *variables,
                    struct umt_instrumented *result);

void umt_body_skip(struct umt_instrumented *result, const struct umt_token *what, const char *why);
