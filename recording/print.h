/* print.h: a summary, for people and as JSON. */
#pragma once

#include "recording/summary.h"
#include "support/json.h"

/* The busiest `most_rows` rows, or all if that is 0. */
void umt_summary_print(const struct umt_summary *summary, enum umt_view view, size_t most_rows,
                       FILE *out);
/* What stands above and below its table. */
void umt_summary_print_head(const struct umt_summary *summary, FILE *out);
void umt_summary_print_warnings(const struct umt_summary *summary, FILE *out);
/* Writes members into an object that the caller has opened. */
void umt_summary_json(const struct umt_summary *summary, struct umt_json *json);

/* Adds what a reader of the figures should know, each with its cure where there is one. */
void umt_summary_warnings(const struct umt_summary *summary, struct umt_names *warnings);
