#include "cli/gpu/doctor_trial.h"

#include "cli/common/paths.h"
#include "cli/gpu/selftest_program.h"
#include "cli/process/runner.h"
#include "support/numbers.h"

#define ARRAY_BYTES (2 * UMT_BLOCK_BYTES)
#define TIMEOUT_SECONDS 60

bool umt_doctor_program(struct umt_error *err)
{
    return umt_selftest_program_run_plain(ARRAY_BYTES, err);
}

static bool check_outcome(const struct umt_runner *runner, const struct umt_outcome *outcome,
                          bool probes, struct umt_error *err)
{
    const struct umt_summary *summary = &outcome->summary;
    if (outcome->write_failure.message[0])
        return umt_fail(err, "%s", outcome->write_failure.message);
    if (!umt_outcome_succeeded(outcome)) {
        char *log = umt_runner_log_tail(runner);
        umt_error_set(err, "a test program %s under %s%s%.*s",
                      outcome->result.timed_out ? "hung"
                      : outcome->result.status  ? "failed"
                                                : "went unseen",
                      runner->library, *log ? ": " : "", (int)strcspn(log, "\n"), log);
        free(log);
        return false;
    }
    if (!probes)
        return summary->end.host_peak_bytes >= ARRAY_BYTES ||
               umt_fail(err, "a test program's array did not go to host memory");
    umt_vec_each (kernel, &summary->kernels)
        if (*kernel->untraced)
            return umt_fail(err, "a test kernel was not traced: %s", kernel->untraced);
    return summary->totals.traced_launches || umt_fail(err, "a test kernel was not traced");
}

bool umt_doctor_trial(enum umt_backend backend, bool probes, struct umt_error *err)
{
    char *self = umt_path_absolute("/proc/self/exe");
    struct umt_call call = {
        .program = (char *[]){self, "doctor", "--program", NULL},
        .live = {.timeout_seconds = TIMEOUT_SECONDS, .stdin_path = "/dev/null"},
    };
    struct umt_request request = {
        .settings = {.backend = backend, .probes = probes}, .plan = &call.plan, .is_trial = true};
    struct umt_runner runner;
    struct umt_outcome outcome = {0};
    bool ok = umt_runner_open(&runner, &call, err) &&
              (probes || umt_plan_add_policy(&call.plan, "*=host", err)) &&
              umt_runner_run(&runner, &request, &outcome, err) &&
              check_outcome(&runner, &outcome, probes, err);
    umt_outcome_free(&outcome);
    umt_runner_close(&runner);
    umt_call_free(&call);
    free(self);
    return ok;
}
