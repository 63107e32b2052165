/* runner.h: run the user's program under the preload library, as often as a command needs.
 *
 * The library only records; every figure of a run is read back from its recordings. */
#pragma once

#include "cli/common/command_line.h"
#include "cli/process/child.h"
#include "cli/process/input_replay.h"
#include "cli/process/recording_output.h"
#include "plans/settings.h"
#include "recording/summary.h"

struct umt_runner {
    const struct umt_call *call;
    char *library;
    char *temp_dir; /* a folder for plans, logs and recordings that nobody asked to keep */
    struct umt_input_replay input;
    unsigned runs;
};

struct umt_request {
    struct umt_settings settings; /* `output` NULL: a temporary file; `plan` is filled in */
    const struct umt_plan *plan;  /* NULL: the call's groups and wrappers, and no rules */
    bool is_trial; /* for umtune's own sake: it prints nothing, and another run may follow */
};

/* A zeroed one may be freed. */
struct umt_outcome {
    struct umt_child_result result;
    struct umt_recording_output output; /* it has no files if the program did no GPU work */
    struct umt_summary summary;
    struct umt_error write_failure; /* why the recording is cut, if room ran out; else empty */
};

/* Close it in any case. */
bool umt_runner_open(struct umt_runner *runner, const struct umt_call *call, struct umt_error *err);
void umt_runner_close(struct umt_runner *runner);

/* A run without probes or a budget, under the call's other options. */
struct umt_request umt_runner_request(const struct umt_runner *runner);
/* The same under a plan, on that back end, with ballast if the call needs it. */
struct umt_request umt_runner_request_limited(const struct umt_runner *runner,
                                              enum umt_backend backend, const struct umt_plan *plan,
                                              uint64_t budget_bytes);
/* A program that fails is no failure here. Free the outcome in any case. */
bool umt_runner_run(struct umt_runner *runner, const struct umt_request *request,
                    struct umt_outcome *outcome, struct umt_error *err);
/* A trial that must succeed: it also fails if the program does, does no GPU work, or has no room to
 * record it. */
bool umt_runner_try(struct umt_runner *runner, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err);
/* The program came to its own end, or to that of --for or --launches, and all was recorded. */
bool umt_outcome_succeeded(const struct umt_outcome *outcome);
/* Lets the recordings replace older ones of their name. */
bool umt_outcome_keep(struct umt_outcome *outcome, struct umt_error *err);
/* Why a run has no recording, with the fix. */
void umt_outcome_explain_empty(const struct umt_outcome *outcome, const char *program,
                               struct umt_error *err);
void umt_outcome_free(struct umt_outcome *outcome);

/* The last few lines that the latest trial wrote to standard error, for the caller to free. */
char *umt_runner_log_tail(const struct umt_runner *runner);
/* Fails, naming the variable, if UMTUNE_NO_MANAGED forbids it. */
bool umt_backend_allowed(enum umt_backend backend, struct umt_error *err);
