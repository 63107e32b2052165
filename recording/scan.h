/* scan.h: one pass over one recording, which adds it to a summary. */
#pragma once

#include "recording/scan_state.h"

/* Fills in `process`, whose path is set, and adds to the summary's lists. */
bool umt_scan_recording(struct umt_summary *summary, struct umt_process *process,
                        const struct umt_summary_options *options, struct umt_error *err);
