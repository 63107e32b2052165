/* runner.h: run the user's program under the preload library, as often as a command needs.
 *
 * The library only records; every figure of a run is read back from its recordings. */
#pragma once

#include "cli/common/command_line.h"
#include "cli/process/child.h"
#include "cli/process/recording_output.h"
#include "plans/settings.h"
#include "recording/summary.h"

struct umt_runner {
    const struct umt_call *call;
    char *library;
    char *scratch; /* a folder for plans, logs and recordings that nobody asked to keep */
    unsigned runs;
};

struct umt_request {
    struct umt_settings settings; /* `output` NULL: a scratch file; `plan` is filled in */
    const struct umt_plan *plan;  /* NULL: the call's groups and wrappers, and no rules */
    /* A run for umtune's own sake: it prints nothing, and takes no input that cannot be read again.
     */
    bool is_trial;
};

/* A zeroed one may be freed. */
struct umt_outcome {
    struct umt_ending ending;
    umt_paths recordings; /* none if the program did no GPU work */
    struct umt_summary summary;
};

/* Close it in any case. */
bool umt_runner_open(struct umt_runner *runner, const struct umt_call *call, struct umt_error *err);
void umt_runner_close(struct umt_runner *runner);

/* The `pinned` back end without probes or a budget, under the call's other options. */
struct umt_request umt_runner_request(const struct umt_runner *runner);
/* The same under a plan, as the call's back end and LIMIT have it. */
struct umt_request umt_runner_request_limited(const struct umt_runner *runner,
                                              const struct umt_plan *plan, uint64_t budget_bytes);
/* A program that fails is no failure here. Free the outcome in any case. */
bool umt_runner_run(struct umt_runner *runner, const struct umt_request *request,
                    struct umt_outcome *outcome, struct umt_error *err);
/* A trial that must succeed: it also fails if the program does, or does no GPU work. */
bool umt_runner_try(struct umt_runner *runner, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err);
void umt_outcome_free(struct umt_outcome *outcome);

/* Fails, naming the variable, if the lock forbids the `managed` back end. */
bool umt_managed_allowed(struct umt_error *err);
/* Why a run may have left no recording, with the cure. */
void umt_explain_no_gpu_work(const char *program, struct umt_error *err);
