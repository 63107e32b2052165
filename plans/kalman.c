#include "plans/kalman.h"

#include <math.h>
#include <string.h>

enum { ITERATIONS = 4 };
static const double LAUNCH_SECONDS = 8e-6; /* what events measure around an empty kernel */
static const double LONGEST_STEP = 3;      /* since a slope holds only nearby */
static const double MOST_SURPRISE = 10;    /* so that one stray time refutes nothing */

/* The time at `point`. `slope` gets the derivatives of its logarithm. */
static double time_at(unsigned count, const double *point, const double *shares, double *slope)
{
    double seconds = LAUNCH_SECONDS;
    for (unsigned i = 0; i < count; i++) {
        slope[i] = exp(point[i]) * shares[i];
        seconds += slope[i];
    }
    for (unsigned i = 0; i < count; i++)
        slope[i] /= seconds;
    return seconds;
}

/* The variance of a prediction with that slope. `spread` gets the covariance times the slope. */
static double variance_along(unsigned count, const struct umt_estimate *estimate,
                             const double *slope, double *spread)
{
    double variance = 0;
    for (unsigned i = 0; i < count; i++) {
        spread[i] = 0;
        for (unsigned j = 0; j < count; j++)
            spread[i] += estimate->covariance[i][j] * slope[j];
        variance += slope[i] * spread[i];
    }
    return variance;
}

double umt_kalman_predict(const struct umt_kalman *filter, const double *shares, double *seconds)
{
    double slope[UMT_MAX_TERMS], spread[UMT_MAX_TERMS];
    *seconds = time_at(filter->term_count, filter->latest.mean, shares, slope);
    return variance_along(filter->term_count, &filter->latest, slope, spread);
}

/* One step of the filter, linearised at `point`. */
static void update(unsigned count, struct umt_estimate *estimate, const double *point,
                   const struct umt_timed *timed)
{
    /* A launch's work changes as the program goes on, mostly for all terms alike. */
    for (unsigned i = 0; i < count; i++)
        for (unsigned j = 0; j < count; j++)
            estimate->covariance[i][j] += (i == j ? 1.2 : 1) * UMT_TIME_NOISE;
    double slope[UMT_MAX_TERMS], spread[UMT_MAX_TERMS];
    double expected = time_at(count, point, timed->shares, slope);
    double miss = log(fmax(timed->seconds, LAUNCH_SECONDS) / expected);
    double variance = variance_along(count, estimate, slope, spread) + UMT_TIME_NOISE;
    for (unsigned i = 0; i < count; i++)
        miss += slope[i] * (point[i] - estimate->mean[i]);
    for (unsigned i = 0; i < count; i++) {
        estimate->mean[i] += spread[i] * miss / variance;
        for (unsigned j = 0; j < count; j++)
            estimate->covariance[i][j] -= spread[i] * spread[j] / variance;
    }
    estimate->evidence -= fmin(miss * miss / variance / 2, MOST_SURPRISE) + log(variance) / 2;
}

void umt_kalman_add(struct umt_kalman *filter, const struct umt_timed *timed)
{
    const unsigned count = filter->term_count;
    double point[UMT_MAX_TERMS];
    memcpy(point, filter->latest.mean, sizeof point);
    umt_vec_push(&filter->times, *timed);
    for (unsigned round = 0; round < ITERATIONS; round++) {
        filter->latest = filter->start;
        umt_vec_each (each, &filter->times)
            update(count, &filter->latest, point, each);
        for (unsigned i = 0; i < count; i++)
            point[i] += fmax(-LONGEST_STEP, fmin(LONGEST_STEP, filter->latest.mean[i] - point[i]));
    }
    memcpy(filter->latest.mean, point, sizeof point);
    if (filter->times.count < filter->window)
        return;
    if (filter->window == 1)
        filter->start = filter->latest;
    else
        update(count, &filter->start, point, filter->times.items);
    umt_vec_remove(&filter->times, 0);
}

void umt_kalman_free(struct umt_kalman *filter)
{
    umt_vec_free(&filter->times);
}
