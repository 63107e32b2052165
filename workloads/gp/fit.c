#include "workloads/gp/fit.h"

#include "support/memory.h"
#include "support/progress.h"

enum { MOST_EVALUATIONS_PER_PARAMETER = 100, MOST_HALVINGS = 12 };

#define LONGEST_STEP 1.0     /* in any logarithm */
#define SUFFICIENT_RISE 1e-4 /* Armijo's share of the rise that the gradient promises */
#define NEGLIGIBLE_RISE 1e-9 /* in log density, as a step promises it */
#define ROUNDING_RISE 1e-5   /* if even this much cannot be had, rounding is to blame */

/* `fall` is how much of the gradient the step used up. */
static void bfgs_update(struct gp_square *covariance, int size, struct gp_vector step,
                        struct gp_vector fall)
{
    struct gp_vector *rows = covariance->rows;
    double bend = gp_dot(step, fall);
    if (bend <= 0) { /* no maximum is in sight, so take longer steps */
        for (int i = 0; i < size; i++)
            rows[i] = gp_scaled(2, rows[i]);
        return;
    }
    struct gp_vector expected = gp_times(covariance, size, fall);
    double weight = (1 + gp_dot(fall, expected) / bend) / bend;
    for (int i = 0; i < size; i++) {
        rows[i] = gp_plus(rows[i], weight * step.at[i] - expected.at[i] / bend, step);
        rows[i] = gp_plus(rows[i], -step.at[i] / bend, expected);
    }
}

/* Halves the step until the density rises enough, and then moves `best` there. */
static bool search_line(struct gp_density *density, struct gp_position *best,
                        struct gp_vector *step)
{
    double longest = LONGEST_STEP;
    for (int i = 0; i < density->size; i++)
        longest = fmax(longest, fabs(step->at[i]));
    *step = gp_scaled(LONGEST_STEP / longest, *step);
    int most_halvings = gp_dot(best->gradient, *step) < ROUNDING_RISE ? 1 : MOST_HALVINGS;
    for (int halvings = 0; halvings <= most_halvings; halvings++, *step = gp_scaled(0.5, *step)) {
        struct gp_position trial = gp_density_at(density, gp_plus(best->logarithms, 1, *step));
        if (trial.log_density >
            best->log_density + SUFFICIENT_RISE * gp_dot(best->gradient, *step)) {
            *best = trial;
            return true;
        }
    }
    return false;
}

static struct gp_maximum maximize(struct gp_density *density, struct gp_vector start)
{
    uint64_t limit =
        density->evaluations + (uint64_t)MOST_EVALUATIONS_PER_PARAMETER * density->size;
    struct gp_maximum found = {.position = gp_density_at(density, start)};
    for (int i = 0; i < density->size; i++)
        found.covariance.rows[i].at[i] = 1;
    while (isfinite(found.position.log_density) && density->evaluations < limit) {
        struct gp_vector gradient = found.position.gradient;
        struct gp_vector step = gp_times(&found.covariance, density->size, gradient);
        double promise = gp_dot(gradient, step);
        if (promise < NEGLIGIBLE_RISE || !search_line(density, &found.position, &step)) {
            found.converged = fabs(promise) < ROUNDING_RISE;
            break;
        }
        bfgs_update(&found.covariance, density->size, step,
                    gp_plus(gradient, -1, found.position.gradient));
    }
    return found;
}

static struct gp_vector start_at(const struct gp_series *series, struct gp_vector start,
                                 unsigned number, unsigned starts)
{
    for (int dimension = 0; number > 0 && dimension < series->dimensions; dimension++) {
        double range = gp_series_range(series, dimension);
        double depth = (number - 0.5) / (starts - 1) / series->dimensions;
        if (range >= GP_LEAST_PARAMETER)
            start.at[GP_RHO + dimension] = range * pow(series->count, -depth);
    }
    for (int i = 0; i < GP_RHO + series->dimensions; i++)
        start.at[i] = log(start.at[i]);
    return start;
}

/* Of two that differ by rounding alone, the one that converged is better. */
static double merit(const struct gp_maximum *maximum)
{
    return maximum->position.log_density + (maximum->converged ? ROUNDING_RISE : 0);
}

struct gp_maximum *gp_fit(struct gp_density *density, const struct gp_series *series,
                          struct gp_vector given, unsigned starts)
{
    struct gp_maximum *maxima = umt_calloc(starts, sizeof *maxima);
    struct umt_progress bar = umt_progress_start("fitting");
    for (unsigned i = 0; i < starts; i++) {
        struct gp_maximum found = maximize(density, start_at(series, given, i, starts));
        unsigned place = i > 0 && merit(&found) > merit(maxima) ? 0 : i;
        maxima[i] = maxima[place];
        maxima[place] = found;
        umt_progress_update(&bar, (i + 1.0) / starts);
    }
    umt_progress_finish(&bar);
    return maxima;
}
