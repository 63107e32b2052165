/* single_run.h: what `record` and `run` share: settle the budget, run the program once, and report.
 */
#pragma once

#include "cli/process/runner.h"

struct umt_single_run_options {
    const char *output; /* the recording to keep, with %r for the rank; may be NULL */
    const char *json_path;
    bool probes, exact, every_launch, faults, dry_run, strict;
    uint64_t skip;
    /* Tells the user about a run that left a recording. */
    void (*report)(const struct umt_outcome *outcome, const struct umt_settings *settings);
};

#define UMT_SINGLE_RUN_TAKES \
    (UMT_TAKES_PROGRAM | UMT_TAKES_LIMIT | UMT_TAKES_POLICY | UMT_TAKES_BACKEND)

#define UMT_SINGLE_RUN_OPTIONS(chosen)                                                   \
    {"strict", NULL, "fail if a rule matches nothing, or a large object has no rule",    \
     .flag = &(chosen).strict},                                                          \
    {                                                                                    \
        "json-file", "FILE", "write the run's figures here", .text = &(chosen).json_path \
    }

/* Returns the program's exit status, or ends this process by the signal that ended the program. */
int umt_single_run(struct umt_call *call, const struct umt_single_run_options *options,
                   struct umt_error *err);
