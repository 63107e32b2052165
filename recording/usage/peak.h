/* peak.h: what is alive at the peak. Of several processes each is taken at its own, and objects
 * are added up by name, so the rows always add up to the summary's peak. */
#pragma once

#include "recording/usage/history.h"
#include "support/json.h"

/* By object or by group; the largest `most_rows` rows, or all if that is 0. */
void umt_peak_print(const struct umt_summary *summary, const struct umt_histories *histories,
                    enum umt_view view, size_t most_rows, FILE *out);
/* Writes the member `at_peak` into an object that the caller has opened. */
void umt_peak_json(const struct umt_summary *summary, const struct umt_histories *histories,
                   struct umt_json *json);

/* Writes the member `stack`: the history of the process with the highest peak, cut down to a
 * bounded size for a stacked plot. */
void umt_stack_json(const struct umt_summary *summary, const struct umt_histories *histories,
                    struct umt_json *json);
