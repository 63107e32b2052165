#include "plans/reuse.h"

#include <math.h>
#include <string.h>

#include "support/numbers.h"

enum {
    SIZE = UMT_MAX_SLOTS + 1,
    ITERATIONS = 4,
    EXPLORED = 32, /* measurements */
    /* A kernel with so much shared memory works on tiles, so many blocks read the same data. */
    TILED_SHARED_BYTES = 32 << 10,
    FEW_THREADS = 4096,
    SATURATING_THREADS = 1 << 17, /* with fewer, a kernel waits on latency even in memory */
    LOSSES_PER_TRIAL = 8,
    BYTES_PER_THREAD = 4096, /* the most that a thread is expected to touch */
    LINK_SLOWDOWN = 50,      /* device memory is about so many times as fast as the link */
};

/* Variances of logarithms. */
static const double COMMON = 4, OWN = 1, GUESSED = 4, PLANNED = 0.15;
static const double NOISE = 0.01, DRIFT = 0.0005;
static const double SETTLED = 0.4, STRAY = 1.3; /* in standard deviations of those */
static const double LAUNCH_SECONDS = 8e-6;      /* what events measure around an empty kernel */

static double largest_bytes(const struct umt_reuse *reuse)
{
    double bytes = 0;
    for (unsigned slot = 0; slot < reuse->slot_count; slot++)
        bytes = fmax(bytes, reuse->bytes[slot]);
    return bytes;
}

/* Where the host's part costs far less than one crossing, the launch touches little of it, and may
 * reuse that. Another placement is tried once the losses dwarf its cost, and ever more rarely. */
static bool is_trial_due(const struct umt_reuse *reuse)
{
    double bytes = largest_bytes(reuse);
    return reuse->crossings < 0.45 && reuse->slot_count > 1 &&
           reuse->lost_seconds >
               LOSSES_PER_TRIAL * exp2(reuse->trials / 2.0) * bytes * reuse->seconds_per_byte;
}

/* While it does, every launch is timed, and each time draws new weights. */
static bool explores(const struct umt_reuse *reuse)
{
    return (reuse->crossings > 2 && reuse->measurements < EXPLORED) || is_trial_due(reuse);
}

/* Times tell only the sum over the slots that lay on the host. So where much is at stake, a weight
 * strays from its estimate by a part of its doubt: that brings about other placements, which tell
 * the slots apart. What has always lain on the device strays downwards. */
static void set_weights(struct umt_reuse *reuse)
{
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        double weight = exp(reuse->mean[slot + 1]) / reuse->bytes[slot];
        double doubt = sqrt(fmin(reuse->covariance[slot + 1][slot + 1], OWN));
        double lowest = is_trial_due(reuse) ? 0 : fmin(weight, 2 * reuse->seconds_per_byte);
        double draw = (double)umt_mix(reuse->measurements * SIZE + slot) / 0x1p63 - 1;
        double stray = reuse->was_on_host[slot] ? STRAY * draw : -0.5 - fabs(draw);
        if (!reuse->measurements)
            weight *=
                reuse->is_known[slot]
                    ? 1
                    : reuse->optimism * fmin(sqrt(largest_bytes(reuse) / reuse->bytes[slot]), 3);
        else if (explores(reuse) && weight > lowest && doubt > SETTLED)
            weight = fmax(lowest, weight * exp(stray * doubt));
        reuse->weight[slot] = weight;
    }
    if (is_trial_due(reuse)) {
        reuse->trials++;
        reuse->lost_seconds = 0;
    }
}

void umt_reuse_start(struct umt_reuse *reuse, const struct umt_reuse_prior *prior)
{
    bool has_few_threads = prior->threads && prior->threads < FEW_THREADS;
    *reuse = (struct umt_reuse){.slot_count = prior->slot_count,
                                .seconds_per_byte = prior->seconds_per_byte,
                                .is_tiled = prior->shared_bytes >= TILED_SHARED_BYTES};
    /* A needless move costs one crossing, and a missed one may cost a hundred; more so for a
     * small array beside a large one. */
    reuse->optimism = reuse->is_tiled ? 10 : has_few_threads ? 1 : 3;
    double total = 0;
    for (unsigned slot = 0; slot < prior->slot_count; slot++) {
        reuse->bytes[slot] = (double)UMT_MAX(prior->bytes[slot], 1);
        total += slot < prior->first_guessed || !prior->first_guessed ? reuse->bytes[slot] : 0;
    }
    double touched = has_few_threads && !reuse->is_tiled
                         ? fmin(total, (double)prior->threads * BYTES_PER_THREAD)
                         : total;
    double crossing = touched * prior->seconds_per_byte;
    bool shares[SIZE] = {true};
    double idleness =
        prior->threads && !reuse->is_tiled ? SATURATING_THREADS / (double)prior->threads : 1;
    reuse->mean[0] = log(crossing / LINK_SLOWDOWN * fmax(1, fmin(idleness, 16)));
    reuse->covariance[0][0] = OWN;
    for (unsigned slot = 0; slot < prior->slot_count; slot++) {
        double size_share = reuse->bytes[slot] / total;
        /* A small array gets more than its share of the accesses. */
        double penalty = slot < prior->first_guessed
                             ? crossing * (0.7 * size_share + 0.3 / prior->first_guessed)
                             : crossing * 0.3 * fmin(size_share, 1);
        double variance = slot < prior->first_guessed ? OWN : GUESSED;
        reuse->is_known[slot] = prior->crossings[slot] >= 0;
        if (reuse->is_known[slot]) {
            penalty =
                fmax(prior->crossings[slot], 1e-4) * reuse->bytes[slot] * prior->seconds_per_byte;
            variance = PLANNED;
        }
        shares[slot + 1] = !reuse->is_known[slot];
        reuse->mean[slot + 1] = log(penalty);
        reuse->covariance[slot + 1][slot + 1] = variance;
    }
    for (unsigned i = 0; i <= prior->slot_count; i++)
        for (unsigned j = 0; j <= prior->slot_count; j++)
            reuse->covariance[i][j] += shares[i] && shares[j] ? COMMON : 0;
    set_weights(reuse);
}

/* The time that `mean` predicts. `slope` gets the derivatives of its logarithm. */
static double predict(const struct umt_reuse *reuse, const double *mean,
                      const struct umt_exposure *exposure, double *slope)
{
    double bytes = 0, usual_bytes = 0, seconds = LAUNCH_SECONDS;
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        bytes += exposure->bytes[slot];
        usual_bytes += reuse->bytes[slot];
        slope[slot + 1] = exp(mean[slot + 1]) * exposure->host_bytes[slot] / reuse->bytes[slot];
        seconds += slope[slot + 1];
    }
    slope[0] = exp(mean[0]) * bytes / usual_bytes;
    seconds += slope[0];
    for (unsigned i = 0; i <= reuse->slot_count; i++)
        slope[i] /= seconds;
    return seconds;
}

/* The variance of a prediction with that slope. `spread` gets the covariance times the slope. */
static double variance_along(const struct umt_reuse *reuse, const double *slope, double *spread)
{
    double variance = 0;
    for (unsigned i = 0; i <= reuse->slot_count; i++) {
        spread[i] = 0;
        for (unsigned j = 0; j <= reuse->slot_count; j++)
            spread[i] += reuse->covariance[i][j] * slope[j];
        variance += slope[i] * spread[i];
    }
    return variance;
}

double umt_reuse_doubt(const struct umt_reuse *reuse, const struct umt_exposure *exposure,
                       double *seconds)
{
    double slope[SIZE], spread[SIZE];
    *seconds = predict(reuse, reuse->mean, exposure, slope);
    return variance_along(reuse, slope, spread) + DRIFT * reuse->unmeasured +
           explores(reuse) * 5 * NOISE;
}

void umt_reuse_learn(struct umt_reuse *reuse, const struct umt_exposure *exposure, double seconds)
{
    unsigned size = reuse->slot_count + 1;
    /* A launch's work changes as the program goes on, mostly for all its slots alike. */
    for (unsigned i = 0; i < size; i++)
        for (unsigned j = 0; j < size; j++)
            reuse->covariance[i][j] += i == j ? 1.2 * NOISE : NOISE;
    double mean[SIZE], slope[SIZE], spread[SIZE], variance = 0;
    memcpy(mean, reuse->mean, sizeof mean);
    for (unsigned round = 0; round < ITERATIONS; round++) {
        double miss = log(fmax(seconds, LAUNCH_SECONDS) / predict(reuse, mean, exposure, slope));
        variance = variance_along(reuse, slope, spread) + NOISE;
        for (unsigned i = 0; i < size; i++)
            miss += slope[i] * (mean[i] - reuse->mean[i]);
        /* A step is limited, since the slope holds only nearby. */
        for (unsigned i = 0; i < size; i++)
            mean[i] += fmax(-3, fmin(3, reuse->mean[i] + spread[i] * miss / variance - mean[i]));
    }
    for (unsigned i = 0; i < size; i++)
        for (unsigned j = 0; j < size; j++)
            reuse->covariance[i][j] -= spread[i] * spread[j] / variance;
    memcpy(reuse->mean, mean, sizeof mean);
    double lost_seconds = 0, host_bytes = 0;
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        bool is_on_host = exposure->host_bytes[slot] > 0;
        reuse->was_on_host[slot] |= is_on_host;
        reuse->is_known[slot] |= is_on_host && reuse->covariance[slot + 1][slot + 1] < OWN / 2;
        lost_seconds += exp(mean[slot + 1]) * exposure->host_bytes[slot] / reuse->bytes[slot];
        host_bytes += exposure->host_bytes[slot];
    }
    reuse->crossings = host_bytes ? lost_seconds / host_bytes / reuse->seconds_per_byte : 1;
    reuse->measurements++;
    set_weights(reuse);
}
