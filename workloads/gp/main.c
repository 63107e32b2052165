/* umtune-gp: exact Gaussian process regression with the squared-exponential kernel. */
#include <stdlib.h>
#include <unistd.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"
#include "workloads/common/workload.h"
#include "workloads/gp/report.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

/* Their squares, and the ratios of those, must stay finite. */
#define LEAST_PARAMETER 1e-100
#define MOST_PARAMETER 1e100

struct request {
    struct umt_workload work;
    const char *columns[2], *predict_path; /* columns: x and y */
    struct umt_table_opts table;
    struct gp_parameters parameters; /* NaN where the data are to suggest one */
    uint64_t block, repeats;
    bool standardize, fit;
};

static void check_request(const struct request *request)
{
    if (request->work.input && (!request->columns[0] || !request->columns[1]))
        umt_wrong_call("give --x COL and --y COL, each a name from the header or a number from 1");
    if (request->predict_path && !request->work.output)
        umt_wrong_call("--predict needs -o FILE, to write the predictions to");
    if (request->fit && request->parameters.sigma == 0)
        umt_wrong_call("--fit cannot start from a sigma of 0; give a small one");
}

static struct request parse_request(int argc, char **argv)
{
    struct request request = {.parameters = {NAN, NAN, NAN}, .block = 512, .repeats = 1};
    struct gp_parameters *parameters = &request.parameters;
    const struct umt_option options[] = {
        {"x", "COL", "a column's name, or its number from 1; dates count as years",
         .text = &request.columns[0]},
        {"y", "COL", "the same; rows that lack x or y are left out", .text = &request.columns[1]},
        {"alpha", "A", "the signal's size (the root mean square of y)",
         .number = &parameters->alpha, .least = LEAST_PARAMETER, .most = MOST_PARAMETER},
        {"rho", "R", "its length scale (a tenth of the range of x)", .number = &parameters->rho,
         .least = LEAST_PARAMETER, .most = MOST_PARAMETER},
        {"sigma", "S", "the noise's size (a tenth of alpha)", .number = &parameters->sigma,
         .most = MOST_PARAMETER},
        {"standardize", NULL, "give y a mean of 0 and a deviation of 1",
         .flag = &request.standardize},
        {"fit", NULL, "maximise the likelihood, starting from A, R and S", .flag = &request.fit},
        {"predict", "FILE", "-o predicts at that table's x, not at the data's",
         .text = &request.predict_path},
        UMT_TABLE_SETTINGS(request.table),
        {"block", "N", "columns in a panel of the Cholesky factor (512)", .count = &request.block,
         .least = 1, .most = GP_MOST_POINTS},
        {"repeat", "N", "evaluate N times, and report the fastest one's stages (1)",
         .count = &request.repeats, .least = 1, .most = 1e6},
        {0},
    };
    const struct umt_command command = {
        .name = "umtune-gp",
        .usage = "DATA --x COL --y COL [OPTION]...",
        .about =
            "Exact Gaussian process regression, in double precision, with the covariance\n"
            "A^2 exp(-d^2 / (2 R^2)) at a distance d, and noise of variance S^2. Prints the log\n"
            "marginal likelihood and its gradient; -o writes predictions with their variances.",
        .epilogue = "SPEC, with its defaults:\n"
                    "  n=1024,noise=0.1,seed=1\n\n"
                    "Example:\n"
                    "  umtune-gp co2.csv --x date --y value --standardize --fit -o predictions.csv",
        .options = options,
        .operand = "DATA",
    };
    request.work = umt_workload_parse(&command, argc, argv);
    check_request(&request);
    return request;
}

static struct gp_series read_series(const char *path, struct umt_table_opts opts,
                                    const char *const *columns, size_t column_count)
{
    struct gp_series series;
    struct umt_error err;
    opts.columns = columns;
    opts.column_count = column_count;
    if (!gp_series_read(path, &opts, &series, &err))
        umt_die("%s", err.message);
    if (series.skipped_rows)
        umt_warn("%s: left out %zu of %zu rows, for a missing value", path, series.skipped_rows,
                 series.skipped_rows + series.count);
    return series;
}

static struct gp_series load_observations(const struct request *request)
{
    struct gp_series series;
    struct umt_error err;
    if (request->work.input)
        series = read_series(request->work.input, request->table, request->columns, 2);
    else if (!gp_series_generate(request->work.generate, &series, &err))
        umt_wrong_call("%s", err.message);
    if (request->standardize && !gp_series_standardize(&series, &err))
        umt_die("%s", err.message);
    return series;
}

/* Zeroed without --predict. */
static struct gp_series load_targets(const struct request *request)
{
    const char *column = request->columns[0] ? request->columns[0] : "1";
    return request->predict_path ? read_series(request->predict_path, request->table, &column, 1)
                                 : (struct gp_series){0};
}

static struct gp_parameters complete_parameters(struct gp_parameters given,
                                                const struct gp_series *series)
{
    double squares = 0, lowest = INFINITY, highest = -INFINITY;
    for (int i = 0; i < series->count; i++) {
        squares += series->y[i] * series->y[i];
        lowest = fmin(lowest, series->x[i]);
        highest = fmax(highest, series->x[i]);
    }
    double size = sqrt(squares / series->count), length = (highest - lowest) / 10;
    if (isnan(given.alpha))
        given.alpha = size >= LEAST_PARAMETER ? size : 1;
    if (isnan(given.rho))
        given.rho = length >= LEAST_PARAMETER ? length : 1;
    if (isnan(given.sigma))
        given.sigma = given.alpha / 10;
    return given;
}

static const struct gp_algebra *start_algebra(const struct request *request, int points)
{
#if UMTUNE_CUDA
    if (request->work.device == UMT_DEVICE_GPU) {
        umt_gpu_use(0);
        return gp_algebra_gpu();
    }
#endif
    (void)request;
    /* Linux would grant the memory, and kill the process much later. Two triangles are touched. */
    uint64_t needed = sizeof(double) * points * points;
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (needed > installed)
        umt_die("%d observations need %s, but this machine has %s; take a sample", points,
                umt_size_label(needed).text, umt_size_label(installed).text);
    return gp_algebra_cpu();
}

static struct gp_evaluation fastest_evaluation(struct gp_process *process,
                                               struct gp_parameters parameters, uint64_t repeats)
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

static void predict(struct gp_process *process, const struct gp_series *at,
                    struct gp_report *report, FILE *out)
{
    double *means = umt_calloc(at->count, sizeof *means);
    double *variances = umt_calloc(at->count, sizeof *variances);
    double started = umt_monotonic_seconds();
    gp_process_predict(process, at->x, at->count, means, variances);
    report->seconds += umt_monotonic_seconds() - started;
    gp_report_predictions(report, at->x, means, variances, at->count, out);
    free(means);
    free(variances);
}

int main(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    FILE *predictions = umt_workload_start(&request.work);
    struct gp_series series = load_observations(&request), targets = load_targets(&request);
    const struct gp_algebra *algebra = start_algebra(&request, series.count);

    double started = umt_monotonic_seconds();
    struct gp_process *process = gp_process_new(algebra, &series, (int)request.block);
    struct gp_report report = {.series = &series};
    report.evaluation = fastest_evaluation(
        process, complete_parameters(request.parameters, &series), request.repeats);
    struct gp_fit fit;
    if (request.fit) {
        fit = gp_fit(process, &report.evaluation);
        report.fit = &fit;
        if (!fit.converged)
            umt_warn("the fit reached no maximum, and these are the best parameters that it saw; "
                     "try --standardize, or start from another --rho");
    }
    report.seconds = umt_monotonic_seconds() - started;
    if (predictions)
        predict(process, targets.count ? &targets : &series, &report, predictions);
    (request.work.json ? gp_report_json : gp_report_summary)(&report, stdout);

    gp_process_free(process);
    gp_series_free(&targets);
    gp_series_free(&series);
    return umt_workload_finish();
}
