#include "cli/gpu/selftest_cases.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>

#include "cli/common/paths.h"
#include "cli/common/terminal.h"
#include "cli/gpu/selftest_program.h"
#include "cli/process/runner.h"
#include "recording/import/import.h"
#include "support/numbers.h"

#define RUN_TIMEOUT_SECONDS 60
/* Of the array. Ballast cannot set the free memory to the block. */
#define TOLERANCE 0.25
/* A fit further than this from the built-in cost says that the runs were disturbed. */
#define MOST_SCALE 20.0

struct bench {
    struct umt_selftest *test;
    struct umt_runner runner;
    struct umt_trace *trace; /* of the program's access log, which owes nothing to the runs */
};

static struct umt_trace *load_log(const struct bench *bench, struct umt_error *err)
{
    char *log_path = umt_format("%s/accesses.csv", bench->runner.temp_dir);
    char *path = umt_format("%s/accesses.umt", bench->runner.temp_dir);
    struct umt_writer *writer = NULL;
    struct umt_output log;
    if (umt_output_open(&log, log_path, err)) {
        umt_selftest_program_log(bench->test->bytes, log.stream);
        if (umt_output_commit(&log, err))
            writer = umt_writer_open(creat(path, 0600), path, err);
    }
    bool ok = writer && umt_import_log(log_path, NULL, writer, err);
    ok = umt_writer_close(writer, ok ? err : NULL) && ok;
    struct umt_trace *trace = ok ? umt_trace_load((const char *[]){path}, 1, NULL, err) : NULL;
    free(log_path);
    free(path);
    return trace;
}

static struct umt_plan plan_of(const struct umt_selftest_case *one)
{
    struct umt_plan plan = {0};
    umt_vec_push(&plan.rules, (struct umt_rule){one->policy, .pattern = umt_strdup("*")});
    return plan;
}

static bool run_program(struct bench *bench, const struct umt_selftest_case *one, bool with_faults,
                        struct umt_outcome *outcome, struct umt_error *err)
{
    struct umt_plan plan = plan_of(one);
    struct umt_request request = {.plan = &plan, .is_trial = true};
    request.settings.backend = UMT_BACKEND_MANAGED;
    request.settings.faults = with_faults;
    request.settings.ballast = one->evicts;
    if (one->evicts)
        request.settings.budget_bytes = bench->test->bytes / 2 - bench->test->headroom_bytes;
    bool ok = umt_runner_try(&bench->runner, request, outcome, err);
    umt_plan_free(&plan);
    if (!ok && outcome->result.status && !umt_interrupt)
        return umt_fail(err, "the case %s %s; check the GPU with nvidia-smi and `umtune doctor`",
                        one->name, outcome->result.timed_out ? "ran out of time" : "failed");
    /* A note is a hint that was refused, ballast that was not taken, or CUPTI's error. */
    const struct umt_names *notes = &outcome->summary.notes;
    return ok && (!notes->count || umt_fail(err, "%s: %s", one->name, notes->names[0]));
}

/* The GPU's saved profile, else the built-in one of its link. */
static bool load_machine(struct bench *bench, const umt_paths *recordings, struct umt_error *err)
{
    struct umt_trace *trace = umt_trace_load((const char *const *)recordings->items, 1,
                                             &(struct umt_trace_options){.sizes_only = true}, err);
    bool ok = trace && umt_machine_load(&bench->test->machine, NULL, trace, err);
    umt_trace_free(trace);
    return ok;
}

/* Tracing slows paging, so the time comes from a second run. */
static bool measure(struct bench *bench, struct umt_selftest_case *one, struct umt_error *err)
{
    struct umt_outcome traced, timed = {0};
    bool ok = run_program(bench, one, true, &traced, err) &&
              run_program(bench, one, false, &timed, err) &&
              load_machine(bench, &timed.output.files, err);
    const uint64_t *counts = traced.summary.totals.stats.of;
    one->measured = (struct umt_cost){.faults = (double)counts[UMT_STAT_FAULTS],
                                      .evictions = (double)counts[UMT_STAT_EVICTIONS],
                                      .h2d_bytes = (double)counts[UMT_STAT_H2D_BYTES],
                                      .seconds = timed.summary.totals.seconds};
    one->dropped_records = traced.summary.totals.dropped_records;
    umt_outcome_free(&traced);
    umt_outcome_free(&timed);
    return ok;
}

static struct umt_cost predict(const struct bench *bench, const struct umt_selftest_case *one,
                               double paging_scale)
{
    struct umt_machine machine = bench->test->machine;
    machine.paging_scale = paging_scale;
    uint64_t bytes = bench->test->bytes;
    struct umt_scenario scenario = {bench->trace, &machine, UMT_BACKEND_MANAGED,
                                    .budget_bytes = one->evicts ? bytes / 2 : 4 * bytes};
    struct umt_plan plan = plan_of(one);
    struct umt_prediction prediction = {0};
    umt_predict(&scenario, &plan, &prediction, NULL); /* only bytes that cannot move can fail it */
    struct umt_cost total = prediction.total;
    umt_prediction_free(&prediction);
    umt_plan_free(&plan);
    return total;
}

/* CUPTI groups faults in a way that is not documented, so only their presence is compared. */
static bool agrees(const struct umt_selftest_case *one, uint64_t bytes)
{
    const struct umt_cost *real = &one->measured, *model = &one->predicted;
    double slack_bytes = TOLERANCE * (double)bytes, slack_blocks = slack_bytes / UMT_BLOCK_BYTES;
    return (real->faults > slack_blocks) == (model->faults > slack_blocks) &&
           fabs(real->h2d_bytes - model->h2d_bytes) <= slack_bytes &&
           fabs(real->evictions - model->evictions) <= slack_blocks;
}

/* Predicted time is linear in the scale. Only the cases without advice are fitted. */
static void fit(const struct bench *bench)
{
    struct umt_selftest *test = bench->test;
    double unexplained = 0, paging = 0;
    bool all_agree = true;
    umt_vec_each (one, &test->cases) {
        if (one->policy != UMT_POLICY_NONE)
            continue;
        double without_paging = predict(bench, one, 0).seconds;
        unexplained += one->measured.seconds - without_paging;
        paging += predict(bench, one, 1).seconds - without_paging;
        all_agree &= one->agrees;
    }
    double scale = unexplained / paging;
    test->is_fitted = all_agree && scale >= 1 / MOST_SCALE && scale <= MOST_SCALE;
    if (test->is_fitted)
        test->machine.paging_scale = scale;
}

static bool run_cases(struct bench *bench, struct umt_error *err)
{
    struct umt_selftest *test = bench->test;
    for (enum umt_policy policy = 0; policy < UMT_POLICY_COUNT; policy++)
        umt_vec_push(&test->cases,
                     (struct umt_selftest_case){umt_policy_name(policy), .policy = policy});
    /* Last, so that the GPU is oversubscribed only after all else has worked. */
    umt_vec_push(&test->cases, (struct umt_selftest_case){"eviction", .evicts = true});
    umt_vec_each (one, &test->cases) {
        umt_note("running the case %s", one->name);
        if (!measure(bench, one, err))
            return false;
        one->predicted = predict(bench, one, test->machine.paging_scale);
        one->agrees = agrees(one, test->bytes);
    }
    fit(bench);
    return true;
}

bool umt_selftest_run(struct umt_selftest *test, struct umt_error *err)
{
    char *self = umt_path_absolute("/proc/self/exe"), *size = umt_format("%" PRIu64, test->bytes);
    struct umt_call call = {
        .program = (char *[]){self, "selftest", "--program", "--size", size, NULL},
        .live.timeout_seconds = RUN_TIMEOUT_SECONDS,
    };
    struct bench bench = {.test = test};
    bool ok = umt_runner_open(&bench.runner, &call, err) && (bench.trace = load_log(&bench, err)) &&
              run_cases(&bench, err);
    umt_trace_free(bench.trace);
    umt_runner_close(&bench.runner);
    free(self);
    free(size);
    return ok;
}
