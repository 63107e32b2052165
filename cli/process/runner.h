/* runner.h: run the user's program under the preload library, as often as a command needs. */
#pragma once

#include "cli/process/input_replay.h"
#include "cli/process/outcome.h"
#include "plans/settings.h"

struct umt_runner {
    const struct umt_call *call;
    char *library;
    char *temp_dir; /* a folder for plans, logs and recordings that nobody asked to keep */
    struct umt_input_replay input;
    unsigned runs;
    bool left_processes; /* some run did */
};

struct umt_request {
    struct umt_settings settings; /* `output` NULL: a temporary file; `plan` is filled in */
    const struct umt_plan *plan;  /* NULL: the call's groups and wrappers, and no rules */
    bool is_trial; /* for umtune's own sake: it prints nothing, and another run may follow */
};

/* Close it in any case. It begins to catch interrupts, after one of which no run starts. */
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

/* The last few lines that the latest trial wrote to standard error, for the caller to free. */
char *umt_runner_log_tail(const struct umt_runner *runner);
