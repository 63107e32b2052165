/* process.h: exact Gaussian process regression with a zero mean, on one device.
 *
 * With K = L L' and z = L^-1 y, the log marginal likelihood is
 *
 *     -z'z / 2 - sum(log L[i][i]) - (n / 2) log 2 pi.
 *
 * Its gradient runs backwards through the factorisation, in a second n by n matrix. */
#pragma once

#include "workloads/gp/cholesky.h"
#include "workloads/gp/series.h"
#include "workloads/gp/vector.h"

/* Their squares, and the ratios of those, must stay finite. */
#define GP_LEAST_PARAMETER 1e-100
#define GP_MOST_PARAMETER 1e100

enum gp_stage { GP_COVARIANCE, GP_CHOLESKY, GP_SOLVE, GP_DERIVATIVE, GP_STAGES };

struct gp_evaluation {
    struct gp_vector parameters, gradient;
    double log_likelihood;
    double quadratic_form, log_determinant; /* y' K^-1 y, and log det K */
    double seconds, stage_seconds[GP_STAGES];
};

const char *gp_stage_name(enum gp_stage stage);

struct gp_process;

/* The series may be freed afterwards. */
struct gp_process *gp_process_new(const struct gp_algebra *algebra, const struct gp_series *series,
                                  enum gp_kernel kernel, int block);
void gp_process_free(struct gp_process *process);

/* Fails if K is not positive definite, to working precision. */
bool gp_process_evaluate(struct gp_process *process, struct gp_vector parameters,
                         struct gp_evaluation *evaluation, struct umt_error *err);
/* The function's posterior mean and variance at each point, without the noise. It uses the factor
 * of the last evaluation, which must have succeeded. */
void gp_process_predict(struct gp_process *process, const double *x, int count, double *means,
                        double *variances);
