/* peak.h: what is alive at the peak. Of several processes each is taken at its own, and objects
 * are added up by name, so they always add up to the summary's peak. Single allocations are those
 * at the peak without the rest of pools, which is the moment that a framework calls its peak. */
#pragma once

#include "recording/usage/history.h"
#include "support/json.h"

/* By object, group or allocation; the largest `most_rows` rows, or all if that is 0. */
void umt_peak_print(const struct umt_summary *summary, const struct umt_histories *histories,
                    enum umt_view view, size_t most_rows, FILE *out);
/* Writes the member `at_peak`, or by allocation `allocations_at_peak`, into an open object. */
void umt_peak_json(const struct umt_summary *summary, const struct umt_histories *histories,
                   enum umt_view view, struct umt_json *json);

/* Writes the member `stack`: the history of the process with the highest peak, cut down to a
 * bounded size for a stacked plot. */
void umt_stack_json(const struct umt_summary *summary, const struct umt_histories *histories,
                    struct umt_json *json);
