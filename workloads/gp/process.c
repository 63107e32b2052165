#include "workloads/gp/process.h"

#include <float.h>
#include <stdlib.h>
#include <umtune.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/progress.h"

#define PREDICTION_BATCH 2048
/* A pivot below this share of K's diagonal is rounding error, whatever its sign. */
#define SMALLEST_PIVOT (64 * DBL_EPSILON)

struct gp_process {
    const struct gp_algebra *algebra;
    int size, parameter_count;
    struct gp_cholesky cholesky;
    struct gp_matrix adjoint; /* free between evaluations, when predictions borrow it */
    struct gp_matrix x, y, whitened, weights; /* whitened = L^-1 y; weights = K^-1 y */
    double *sums, *host_sums;                 /* parameter_count numbers for each point */
    struct gp_covariance covariance;          /* of the last evaluation */
};

static struct gp_matrix vector_new(const struct gp_algebra *algebra, const char *name, int size)
{
    return gp_dense(algebra->allocate(name, "vectors", size), size, 1);
}

struct gp_process *gp_process_new(const struct gp_algebra *algebra, const struct gp_series *series,
                                  enum gp_kernel kernel, int block)
{
    int size = series->count, dimensions = series->dimensions;
    struct gp_process *process = umt_calloc(1, sizeof *process);
    process->algebra = algebra;
    process->size = size;
    process->parameter_count = GP_RHO + dimensions;
    process->covariance = (struct gp_covariance){.kernel = kernel, .dimensions = dimensions};
    process->cholesky = gp_cholesky_new(algebra, size, block);
    process->adjoint = process->cholesky.lower;
    process->adjoint.values =
        algebra->allocate("adjoint", "matrices", (size_t)process->adjoint.stride * size);
    process->x = vector_new(algebra, "x", size * dimensions);
    process->y = vector_new(algebra, "y", size);
    process->whitened = vector_new(algebra, "whitened", size);
    process->weights = vector_new(algebra, "weights", size);
    size_t sum_count = (size_t)process->parameter_count * size;
    process->sums = algebra->allocate("sums", "vectors", sum_count);
    process->host_sums = umt_calloc(sum_count, sizeof(double));
    algebra->transfer(process->x.values, series->x, process->x.rows);
    algebra->transfer(process->y.values, series->y, size);
    return process;
}

void gp_process_free(struct gp_process *process)
{
    double *arrays[] = {process->adjoint.values,  process->x.values,       process->y.values,
                        process->whitened.values, process->weights.values, process->sums};
    for (size_t i = 0; i < UMT_COUNT(arrays); i++)
        process->algebra->release(arrays[i]);
    gp_cholesky_free(&process->cholesky);
    free(process->host_sums);
    free(process);
}

static const double *download_sums(struct gp_process *process, size_t count)
{
    process->algebra->transfer(process->host_sums, process->sums, count);
    return process->host_sums;
}

/* The stages. Each leaves its results in the evaluation. */

static void fill_covariance(struct gp_process *process, struct gp_evaluation *evaluation)
{
    const struct gp_cholesky *cholesky = &process->cholesky;
    struct gp_covariance *covariance = &process->covariance;
    covariance->alpha = evaluation->parameters.at[GP_ALPHA];
    covariance->sigma = evaluation->parameters.at[GP_SIGMA];
    for (int dimension = 0; dimension < covariance->dimensions; dimension++)
        covariance->inverse_rho[dimension] = 1 / evaluation->parameters.at[GP_RHO + dimension];
    for (int start = 0; start < process->size; start += cholesky->block) {
        const double *x = gp_point_at(covariance, process->x.values, start);
        process->algebra->fill_covariance(gp_cholesky_panel(cholesky, cholesky->lower, start), x, x,
                                          covariance);
    }
}

/* The log determinant is NaN if K is not positive definite. */
static void factor(struct gp_process *process, struct gp_evaluation *evaluation)
{
    gp_cholesky_factor(&process->cholesky);
    process->algebra->copy(gp_dense(process->sums, 1, process->size),
                           gp_diagonal(process->cholesky.lower), GP_WHOLE);
    const double *diagonal = download_sums(process, process->size);
    double least =
        sqrt(SMALLEST_PIVOT) * hypot(process->covariance.alpha, process->covariance.sigma);
    long double sum = 0;
    for (int i = 0; i < process->size; i++)
        sum += diagonal[i] > least ? log(diagonal[i]) : NAN;
    evaluation->log_determinant = 2 * (double)sum;
}

static void solve(struct gp_process *process, struct gp_evaluation *evaluation)
{
    const struct gp_algebra *algebra = process->algebra;
    algebra->copy(process->whitened, process->y, GP_WHOLE);
    gp_cholesky_solve(&process->cholesky, process->whitened);
    algebra->copy(process->weights, process->whitened, GP_WHOLE);
    gp_cholesky_solve_transposed(&process->cholesky, process->weights);
    algebra->sum_squares(process->whitened, process->sums);
    evaluation->quadratic_form = *download_sums(process, 1);
    evaluation->log_likelihood = -0.5 * (evaluation->quadratic_form + evaluation->log_determinant +
                                         process->size * log(2 * M_PI));
}

/* The likelihood's derivative by L is weights whitened' - diag(1 / L[i][i]). */
static void seed_adjoint(struct gp_process *process)
{
    const struct gp_cholesky *cholesky = &process->cholesky;
    for (int start = 0; start < process->size; start += cholesky->block) {
        struct gp_matrix panel = gp_cholesky_panel(cholesky, process->adjoint, start);
        process->algebra->multiply(
            1, gp_block(process->weights, start, 0, panel.rows, 1),
            gp_transposed(gp_block(process->whitened, start, 0, panel.columns, 1)), 0, panel);
    }
    process->algebra->subtract_reciprocals(process->adjoint, cholesky->lower);
}

static void differentiate(struct gp_process *process, struct gp_evaluation *evaluation)
{
    seed_adjoint(process);
    gp_cholesky_reverse(&process->cholesky, process->adjoint);
    int count = process->parameter_count;
    process->algebra->sum_gradient(process->adjoint, process->x.values, &process->covariance,
                                   gp_dense(process->sums, count, process->size));
    const double *sums = download_sums(process, (size_t)count * process->size);
    for (int column = 0; column < process->size; column++)
        for (int i = 0; i < count; i++)
            evaluation->gradient.at[i] += *sums++;
}

static const struct {
    const char *name;
    void (*run)(struct gp_process *process, struct gp_evaluation *evaluation);
} stages[GP_STAGES] = {
    [GP_COVARIANCE] = {"covariance", fill_covariance},
    [GP_CHOLESKY] = {"cholesky", factor},
    [GP_SOLVE] = {"solve", solve},
    [GP_DERIVATIVE] = {"derivative", differentiate},
};

const char *gp_stage_name(enum gp_stage stage)
{
    return stages[stage].name;
}

bool gp_process_evaluate(struct gp_process *process, struct gp_vector parameters,
                         struct gp_evaluation *evaluation, struct umt_error *err)
{
    *evaluation = (struct gp_evaluation){.parameters = parameters};
    for (int stage = 0; stage < GP_STAGES; stage++) {
        double started = umt_monotonic_seconds();
        umtune_phase_begin(stages[stage].name);
        stages[stage].run(process, evaluation);
        process->algebra->wait();
        umtune_phase_end();
        evaluation->stage_seconds[stage] = umt_monotonic_seconds() - started;
        evaluation->seconds += evaluation->stage_seconds[stage];
        if (!isfinite(evaluation->log_determinant))
            return umt_fail(err,
                            "the covariance matrix is not positive definite with alpha %g, rho "
                            "%g and sigma %g, as points lie too close for so little noise; raise "
                            "--sigma (try %g), or lower --rho",
                            parameters.at[GP_ALPHA], parameters.at[GP_RHO], parameters.at[GP_SIGMA],
                            fmax(10 * parameters.at[GP_SIGMA], 1e-3 * parameters.at[GP_ALPHA]));
    }
    return true;
}

/* With v = L^-1 k(x, new x), the mean is v'z, and the variance alpha^2 - v'v. */
static void predict_batch(struct gp_process *process, const double *x, int count, double *means,
                          double *variances)
{
    const struct gp_algebra *algebra = process->algebra;
    struct gp_covariance noiseless = process->covariance;
    noiseless.sigma = 0;
    struct gp_matrix v = gp_block(process->adjoint, 0, 0, process->size, count);
    algebra->transfer(process->sums, x, (size_t)count * noiseless.dimensions);
    algebra->fill_covariance(v, process->x.values, process->sums, &noiseless);
    gp_cholesky_solve(&process->cholesky, v);
    algebra->multiply(1, gp_transposed(v), process->whitened, 0, gp_dense(process->sums, count, 1));
    algebra->transfer(means, process->sums, count);
    algebra->sum_squares(v, process->sums);
    algebra->transfer(variances, process->sums, count);
    for (int i = 0; i < count; i++)
        variances[i] = fmax(0, noiseless.alpha * noiseless.alpha - variances[i]);
}

void gp_process_predict(struct gp_process *process, const double *x, int count, double *means,
                        double *variances)
{
    int most = UMT_MIN(PREDICTION_BATCH, process->size);
    struct umt_progress bar = umt_progress_start("predicting");
    umtune_phase_begin("predict");
    for (int done = 0; done < count; done += most) {
        umt_progress_update(&bar, (double)done / count);
        predict_batch(process, gp_point_at(&process->covariance, x, done),
                      UMT_MIN(most, count - done), means + done, variances + done);
    }
    umtune_phase_end();
    umt_progress_finish(&bar);
}
