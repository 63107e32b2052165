#include "workloads/gp/fit.h"

#include "support/progress.h"

enum { DIMENSIONS = 3, MOST_EVALUATIONS = 300, MOST_HALVINGS = 12 };

#define LONGEST_STEP 1.0     /* in any logarithm */
#define SUFFICIENT_RISE 1e-4 /* Armijo's share of the rise that the slope promises */
#define NEGLIGIBLE_RISE 1e-9 /* in log likelihood, as a step promises it */
#define ROUNDING_RISE 1e-5   /* if even this much cannot be had, rounding is to blame */

struct vector {
    double at[DIMENSIONS];
};

/* Approximates the inverse of minus the Hessian. */
struct curvature {
    struct vector rows[DIMENSIONS];
};

static double dot(struct vector a, struct vector b)
{
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static struct vector scaled(struct vector a, double factor)
{
    return (struct vector){{a.at[0] * factor, a.at[1] * factor, a.at[2] * factor}};
}

static struct vector plus(struct vector a, struct vector b)
{
    return (struct vector){{a.at[0] + b.at[0], a.at[1] + b.at[1], a.at[2] + b.at[2]}};
}

static struct vector times(const struct curvature *curvature, struct vector a)
{
    const struct vector *rows = curvature->rows;
    return (struct vector){{dot(rows[0], a), dot(rows[1], a), dot(rows[2], a)}};
}

static struct vector slope_of(const struct gp_evaluation *evaluation)
{
    struct gp_parameters value = evaluation->parameters, by = evaluation->gradient;
    return (struct vector){{value.alpha * by.alpha, value.rho * by.rho, value.sigma * by.sigma}};
}

static struct gp_parameters moved(struct gp_parameters from, struct vector step)
{
    return (struct gp_parameters){from.alpha * exp(step.at[0]), from.rho * exp(step.at[1]),
                                  from.sigma * exp(step.at[2])};
}

/* `fall` is how much of the slope the step used up. */
static void learn(struct curvature *curvature, struct vector step, struct vector fall)
{
    double bend = dot(step, fall);
    if (bend <= 0) { /* no maximum is in sight, so take longer steps */
        for (int i = 0; i < DIMENSIONS; i++)
            curvature->rows[i] = scaled(curvature->rows[i], 2);
        return;
    }
    struct vector expected = times(curvature, fall);
    double weight = (1 + dot(fall, expected) / bend) / bend;
    for (int i = 0; i < DIMENSIONS; i++) {
        struct vector change = plus(scaled(step, weight * step.at[i] - expected.at[i] / bend),
                                    scaled(expected, -step.at[i] / bend));
        curvature->rows[i] = plus(curvature->rows[i], change);
    }
}

/* Halves the step until the likelihood rises enough, and then moves `best` there. */
static bool climb(struct gp_process *process, struct gp_evaluation *best, struct vector *step,
                  struct gp_fit *fit)
{
    double longest = fmax(fabs(step->at[0]), fmax(fabs(step->at[1]), fabs(step->at[2])));
    *step = scaled(*step, fmin(1, LONGEST_STEP / longest));
    int most_halvings = dot(slope_of(best), *step) < ROUNDING_RISE ? 1 : MOST_HALVINGS;
    for (int halvings = 0; halvings <= most_halvings; halvings++, *step = scaled(*step, 0.5)) {
        struct gp_evaluation trial;
        double wanted = best->log_likelihood + SUFFICIENT_RISE * dot(slope_of(best), *step);
        fit->evaluations++;
        if (gp_process_evaluate(process, moved(best->parameters, *step), &trial, NULL) &&
            trial.log_likelihood > wanted) {
            *best = trial;
            return true;
        }
    }
    /* The trials overwrote the factor. */
    fit->evaluations++;
    gp_process_evaluate(process, best->parameters, best, NULL);
    return false;
}

struct gp_fit gp_fit(struct gp_process *process, struct gp_evaluation *best)
{
    struct gp_fit fit = {0};
    struct curvature curvature = {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}};
    struct umt_progress bar = umt_progress_start("fitting");
    double first_promise = dot(slope_of(best), slope_of(best));
    while (fit.evaluations < MOST_EVALUATIONS) {
        struct vector slope = slope_of(best), step = times(&curvature, slope);
        double promise = dot(slope, step);
        if (promise < NEGLIGIBLE_RISE || !climb(process, best, &step, &fit)) {
            fit.converged = fabs(promise) < ROUNDING_RISE;
            break;
        }
        learn(&curvature, step, plus(slope, scaled(slope_of(best), -1)));
        umt_progress_update(&bar,
                            log(first_promise / promise) / log(first_promise / NEGLIGIBLE_RISE));
    }
    umt_progress_finish(&bar);
    return fit;
}
