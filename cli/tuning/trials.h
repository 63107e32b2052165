/* trials.h: the real runs of a live `tune`, all of which cover the same launches.
 *
 * A plain run gives the times, and a probed one the accesses. Further runs measure plans. */
#pragma once

#include "cli/process/runner.h"
#include "model/search.h"
#include "support/json.h"

/* A program that is slow to run gets no more, unless --confirm asks for them. */
#define UMT_SLOW_PROGRAM_RUNS 4

struct umt_trials {
    struct umt_runner runner;
    struct umt_outcome plain, probed;
    uint64_t launches;     /* where each run ends; 0: at the program's own end */
    bool is_slow;          /* it is Python's, or its plain run took long */
    bool last_run_was_cut; /* so the program's own files may be half written */
};

enum umt_run_status {
    UMT_NOT_RUN,
    UMT_RUN_FAILED,
    UMT_RUN_STOPPED, /* it had become too slow to matter, so its time is a lower bound */
    UMT_RUN_FINISHED,
};

struct umt_measurement {
    enum umt_run_status status;
    double seconds, elapsed_seconds, wall_seconds;
    double share_done; /* of the plain run's launches */
    bool same_work;
};

/* Where the plain run is kept, beside the probed one. The caller frees it. */
char *umt_times_path(const char *kept);
/* Makes the first two runs. `kept` may name a file for the probed one, and the plain one then lies
 * beside it. Close it in any case. */
bool umt_trials_open(struct umt_trials *trials, const struct umt_call *call, const char *kept,
                     bool allows_incomplete, struct umt_error *err);
/* Runs the program once more if the last run did not reach its end. */
void umt_trials_finish(struct umt_trials *trials);
void umt_trials_close(struct umt_trials *trials);
struct umt_trace *umt_trials_trace(const struct umt_trials *trials, struct umt_error *err);
/* Adds the members "runs", "plain" and "probed" to an open object. */
void umt_trials_json(const struct umt_trials *trials, struct umt_json *json);

/* Runs the request, and stops it after `most_seconds` of GPU work unless that is 0. It warns of a
 * failure, and of work that differs from the plain run's. */
struct umt_measurement umt_trials_measure(struct umt_trials *trials, struct umt_request request,
                                          const char *label, double most_seconds);
