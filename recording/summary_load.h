/* summary_load.h: add up recordings into a summary. */
#pragma once

#include "recording/summary.h"

/* `options` may be NULL. An incomplete recording is no failure. Free the summary in any case. */
bool umt_summary_load(struct umt_summary *summary, const char *const *paths, size_t path_count,
                      const struct umt_summary_options *options, struct umt_error *err);
