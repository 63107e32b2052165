/* umtune-gp: exact Gaussian process regression. */
#include <stdlib.h>

#include "support/numbers.h"
#include "support/size.h"
#include "workloads/gp/predict.h"
#include "workloads/gp/report.h"
#include "workloads/gp/request.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

static struct gp_series read_series(const struct gp_request *request, const char *path, bool with_y)
{
    struct gp_series series;
    struct umt_error err;
    struct umt_table_opts opts = request->table;
    opts.columns = request->columns;
    opts.column_count = request->dimensions + with_y;
    if (!gp_series_read(path, &opts, request->dimensions, &series, &err))
        umt_die("%s", err.message);
    if (series.skipped_rows)
        umt_warn("%s: left out %zu of %zu rows, for a missing value", path, series.skipped_rows,
                 series.skipped_rows + series.count);
    return series;
}

static struct gp_series load_observations(const struct gp_request *request)
{
    struct gp_series series;
    struct umt_error err;
    if (request->work.input)
        series = read_series(request, request->work.input, true);
    else if (!gp_series_generate(request->work.generate, &series, &err))
        umt_wrong_call("%s", err.message);
    if (request->standardize && !gp_series_standardize(&series, &err))
        umt_die("%s", err.message);
    return series;
}

static struct gp_vector complete_parameters(struct gp_vector given, const struct gp_series *series)
{
    double size = gp_series_size(series);
    if (isnan(given.at[GP_ALPHA]))
        given.at[GP_ALPHA] = size >= GP_LEAST_PARAMETER ? size : 1;
    if (isnan(given.at[GP_SIGMA]))
        given.at[GP_SIGMA] = given.at[GP_ALPHA] / 10;
    for (int dimension = 0; dimension < series->dimensions; dimension++) {
        double length = gp_series_range(series, dimension) / 10;
        if (isnan(given.at[GP_RHO + dimension]))
            given.at[GP_RHO + dimension] = length >= GP_LEAST_PARAMETER ? length : 1;
    }
    return given;
}

static const struct gp_algebra *start_algebra(const struct gp_request *request, int points)
{
#if UMTUNE_CUDA
    if (request->work.device == UMT_DEVICE_GPU) {
        umt_gpu_use(0);
        return gp_algebra_gpu();
    }
#endif
    (void)request;
    /* Only a triangle of each of the two matrices is touched. */
    uint64_t needed = sizeof(double) * points * points;
    uint64_t installed = umt_host_memory_bytes();
    if (needed > installed)
        umt_die("%d observations need %s, but this machine has %s; take a sample", points,
                umt_size_label(needed).text, umt_size_label(installed).text);
    return gp_algebra_cpu();
}

static struct gp_evaluation fastest_evaluation(struct gp_process *process,
                                               struct gp_vector parameters, uint64_t repeats)
{
    struct gp_evaluation fastest = {.seconds = INFINITY}, evaluation;
    struct umt_error err;
    for (uint64_t i = 0; i < repeats; i++) {
        if (!gp_process_evaluate(process, parameters, &evaluation, &err))
            umt_die("%s", err.message);
        if (evaluation.seconds < fastest.seconds)
            fastest = evaluation;
    }
    return fastest;
}

/* Returns the posterior means. */
static struct gp_vector sample(struct gp_process *process, const struct gp_request *request,
                               struct gp_vector start, struct gp_report *report)
{
    struct umt_error err;
    if (!gp_prior_suits(&request->prior, report->series, &err))
        umt_warn("%s", err.message);
    struct gp_density density = {process, GP_RHO + request->dimensions, .prior = &request->prior};
    struct gp_maximum *maxima = gp_fit(&density, report->series, start, request->starts);
    report->posterior = gp_sample(&density, request->sampling, maxima, request->starts);
    free(maxima);
    gp_report_doubts(&report->posterior);
    struct gp_vector means = {0};
    for (int i = 0; i < density.size; i++)
        means.at[i] = report->posterior.summaries[i].mean;
    return means;
}

static struct gp_vector fit(struct gp_process *process, const struct gp_request *request,
                            struct gp_vector start, struct gp_report *report)
{
    struct gp_density density = {process, .size = GP_RHO + request->dimensions};
    struct gp_maximum *maxima = gp_fit(&density, report->series, start, request->starts);
    struct gp_vector best = gp_parameters_of(&density, maxima->position.logarithms);
    report->fit.starts = request->starts;
    report->fit.evaluations = density.evaluations;
    report->fit.converged = maxima->converged;
    free(maxima);
    if (!report->fit.converged)
        umt_warn("the fit reached no maximum, and these are the best parameters that it saw; "
                 "try --standardize, or another --kernel");
    return best;
}

/* Leaves the process with the factor of the parameters that it reports. */
static void estimate(struct gp_process *process, const struct gp_request *request,
                     struct gp_report *report)
{
    struct gp_vector start = complete_parameters(request->parameters, report->series), end = start;
    report->evaluation = fastest_evaluation(process, start, request->repeats);
    if (request->sampling.draws)
        end = sample(process, request, start, report);
    if (request->fit)
        end = fit(process, request, start, report);
    if (request->sampling.draws || request->fit)
        report->evaluation = fastest_evaluation(process, end, 1);
}

int main(int argc, char **argv)
{
    struct gp_request request = gp_request_parse(argc, argv);
    FILE *predictions = umt_workload_start(&request.work);
    FILE *draws = umt_workload_open(request.draws_path);
    struct gp_series series = load_observations(&request), targets = {0};
    if (request.predict_path)
        targets = read_series(&request, request.predict_path, false);
    const struct gp_algebra *algebra = start_algebra(&request, series.count);

    double started = umt_monotonic_seconds();
    struct gp_process *process =
        gp_process_new(algebra, &series, request.kernel, (int)request.block);
    struct gp_report report = {.series = &series, .kernel = request.kernel};
    estimate(process, &request, &report);
    if (predictions)
        gp_write_predictions(process, report.evaluation.parameters.at[GP_SIGMA],
                             report.posterior.draws ? &report.posterior : NULL, &series,
                             targets.count ? &targets : &series, predictions);
    report.seconds = umt_monotonic_seconds() - started;
    if (draws)
        gp_report_draws(&report.posterior, draws);
    umt_workload_commit();
    (request.work.json ? gp_report_json : gp_report_summary)(&report, stdout);

    free(report.posterior.draws);
    gp_process_free(process);
    gp_series_free(&targets);
    gp_series_free(&series);
    return umt_workload_finish();
}
