/* comparison.h: what changed between two recordings, by object and by kernel, matched by name. */
#pragma once

#include "recording/summary.h"
#include "support/json.h"

/* The `most_rows` largest changes of each list, or all if that is 0. */
void umt_comparison_print(const struct umt_summary *before, const struct umt_summary *after,
                          size_t most_rows, FILE *out);
/* Writes members into an object that the caller has opened. */
void umt_comparison_json(const struct umt_summary *before, const struct umt_summary *after,
                         struct umt_json *json);
