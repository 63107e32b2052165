/* kalman.h: estimates the terms of a time, each of which counts by a known share, from such times.
 *
 * An iterated Kalman filter follows their logarithms. It grows too sure where the estimate travels
 * far, since each time is linearised only where the estimate then stood. So it may keep a window of
 * the latest times, and go through them again at each new estimate. */
#pragma once

#include "plans/launch.h"
#include "support/vec.h"

#define UMT_MAX_TERMS (UMT_MAX_SLOTS + 1)
#define UMT_TIME_NOISE 0.01 /* the variance of a time's logarithm */

struct umt_estimate {
    double mean[UMT_MAX_TERMS], covariance[UMT_MAX_TERMS][UMT_MAX_TERMS];
    double evidence; /* the logarithm of the likelihood of all times so far */
};

struct umt_timed {
    double shares[UMT_MAX_TERMS], seconds;
};

struct umt_kalman {
    unsigned term_count, window;
    struct umt_estimate start, latest; /* before `times` and after; both begin as the prior */
    UMT_VEC(struct umt_timed) times;
};

/* The variance of the logarithm of a time with these shares. `seconds` gets the expected time. */
double umt_kalman_predict(const struct umt_kalman *filter, const double *shares, double *seconds);
void umt_kalman_add(struct umt_kalman *filter, const struct umt_timed *timed);
void umt_kalman_free(struct umt_kalman *filter);
