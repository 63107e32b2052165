/* outcome.h: how one run of the user's program ended, and what it recorded.
 *
 * The library only records; every figure of a run is read back from its recordings. */
#pragma once

#include "cli/common/command_line.h"
#include "cli/process/child.h"
#include "cli/process/recording_output.h"
#include "recording/summary.h"

#define UMT_CARD_SIZE_CURE "if it checks the GPU's memory, give --report-memory SIZE"

/* A zeroed one may be freed. */
struct umt_outcome {
    struct umt_child_result result;
    struct umt_recording_output output; /* it has no files if the program did no GPU work */
    struct umt_summary summary;
    bool saw_budget;                /* as the card's size */
    struct umt_error write_failure; /* why the recording is cut, if room ran out; else empty */
};

/* Once `result` is known: finds the run's files, and fills in the rest. */
bool umt_outcome_read(struct umt_outcome *outcome, const struct umt_call *call,
                      bool counts_accesses, struct umt_error *err);
/* Its allocations as the model has them. The run must have left a recording. */
struct umt_trace *umt_outcome_sizes(const struct umt_outcome *outcome, const struct umt_call *call,
                                    struct umt_error *err);
/* The program came to its own end, or to that of --for or --launches, and all was recorded. */
bool umt_outcome_succeeded(const struct umt_outcome *outcome);
/* Lets the recordings replace older ones of their name. */
bool umt_outcome_keep(struct umt_outcome *outcome, struct umt_error *err);
/* Why a run has no recording, with the fix. */
void umt_outcome_explain_empty(const struct umt_outcome *outcome, const char *program,
                               struct umt_error *err);
void umt_outcome_free(struct umt_outcome *outcome);
