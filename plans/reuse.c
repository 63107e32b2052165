#include "plans/reuse.h"

#include <math.h>

#include "support/numbers.h"

enum {
    EXPLORED = 32, /* measurements */
    /* A kernel with so much shared memory works on tiles, so many blocks read the same data. */
    TILED_SHARED_BYTES = 32 << 10,
    FEW_THREADS = 4096,
    SATURATING_THREADS = 1 << 17, /* with fewer, a kernel waits on latency even in memory */
    LOSSES_PER_TRIAL = 8,
    BYTES_PER_THREAD = 4096, /* the most that a thread is expected to touch */
    ELEMENT_BYTES = 64,      /* the most that one takes in a plain pass over an array */
    LINK_SLOWDOWN = 50,      /* device memory is about so many times as fast as the link */
};

/* Variances of logarithms. */
static const double COMMON = 4, OWN = 1, GUESSED = 4, PLANNED = 0.15;
static const double DRIFT = 0.0005;
static const double SETTLED = 0.4, STRAY = 1.3; /* in standard deviations of those */

static const struct umt_estimate *estimate_of(const struct umt_reuse *reuse)
{
    return &reuse->reaches.filters[reuse->reaches.best].latest;
}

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
    const struct umt_estimate *estimate = estimate_of(reuse);
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        double weight = exp(estimate->mean[slot + 1]) / reuse->bytes[slot];
        double doubt = sqrt(fmin(estimate->covariance[slot + 1][slot + 1], OWN));
        double lowest = is_trial_due(reuse) ? 0 : fmin(weight, 2 * reuse->seconds_per_byte);
        double draw = (double)umt_mix(reuse->measurements * UMT_MAX_TERMS + slot) / 0x1p63 - 1;
        double stray = reuse->was_on_host[slot] ? STRAY * draw : -0.5 - fabs(draw);
        if (!reuse->measurements)
            weight *=
                reuse->is_known[slot]
                    ? 1
                    : reuse->optimism * fmin(sqrt(largest_bytes(reuse) / reuse->bytes[slot]), 3);
        else if (explores(reuse) && !reuse->reaches.is_on_trial && weight > lowest &&
                 doubt > SETTLED)
            weight = fmax(lowest, weight * exp(stray * doubt));
        reuse->weight[slot] = weight;
    }
    if (is_trial_due(reuse)) {
        reuse->trials++;
        reuse->lost_seconds = 0;
    }
}

/* Such as a fill of new memory. Fetching for it would push out what the next launch needs as much.
 */
static bool is_elementwise(const struct umt_reuse_prior *prior)
{
    return prior->slot_count == 1 && prior->bytes[0] <= prior->threads * ELEMENT_BYTES;
}

void umt_reuse_start(struct umt_reuse *reuse, const struct umt_reuse_prior *prior)
{
    bool has_few_threads = prior->threads && prior->threads < FEW_THREADS;
    *reuse = (struct umt_reuse){.slot_count = prior->slot_count,
                                .seconds_per_byte = prior->seconds_per_byte,
                                .is_tiled = prior->shared_bytes >= TILED_SHARED_BYTES};
    /* A needless move costs one crossing, and a missed one may cost a hundred; more so for a
     * small array beside a large one. */
    reuse->optimism = reuse->is_tiled ? 10 : has_few_threads || is_elementwise(prior) ? 1 : 3;
    double total = 0;
    for (unsigned slot = 0; slot < prior->slot_count; slot++) {
        reuse->bytes[slot] = (double)UMT_MAX(prior->bytes[slot], 1);
        total += slot < prior->first_guessed || !prior->first_guessed ? reuse->bytes[slot] : 0;
    }
    double touched = has_few_threads && !reuse->is_tiled
                         ? fmin(total, (double)prior->threads * BYTES_PER_THREAD)
                         : total;
    double crossing = touched * prior->seconds_per_byte;
    struct umt_estimate start = {0};
    bool shares[UMT_MAX_TERMS] = {true};
    double idleness =
        prior->threads && !reuse->is_tiled ? SATURATING_THREADS / (double)prior->threads : 1;
    start.mean[0] = log(crossing / LINK_SLOWDOWN * fmax(1, fmin(idleness, 16)));
    start.covariance[0][0] = OWN;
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
        start.mean[slot + 1] = log(penalty);
        start.covariance[slot + 1][slot + 1] = variance;
    }
    for (unsigned i = 0; i <= prior->slot_count; i++)
        for (unsigned j = 0; j <= prior->slot_count; j++)
            start.covariance[i][j] += shares[i] && shares[j] ? COMMON : 0;
    struct umt_reach_terms terms = {prior->slot_count, prior->first_guessed, reuse->bytes,
                                    (double)prior->budget_bytes, prior->seconds_per_byte};
    umt_reaches_start(&reuse->reaches, &terms, &start);
    set_weights(reuse);
}

static struct umt_timed timed_of(const struct umt_reuse *reuse, unsigned filter,
                                 const struct umt_exposure *exposure, double seconds)
{
    struct umt_timed timed = {.seconds = seconds};
    double bytes = 0, usual_bytes = 0;
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        bytes += exposure->bytes[slot];
        usual_bytes += reuse->bytes[slot];
        timed.shares[slot + 1] = exposure->host_bytes[filter][slot] / reuse->bytes[slot];
    }
    timed.shares[0] = bytes / usual_bytes;
    return timed;
}

double umt_reuse_doubt(const struct umt_reuse *reuse, const struct umt_exposure *exposure,
                       double *seconds)
{
    struct umt_timed timed = timed_of(reuse, reuse->reaches.best, exposure, 0);
    return umt_kalman_predict(&reuse->reaches.filters[reuse->reaches.best], timed.shares, seconds) +
           DRIFT * reuse->unmeasured + explores(reuse) * 5 * UMT_TIME_NOISE +
           (reuse->reaches.is_on_trial ? OWN : 0);
}

void umt_reuse_learn(struct umt_reuse *reuse, const struct umt_exposure *exposure, double seconds)
{
    struct umt_timed timed = timed_of(reuse, reuse->reaches.best, exposure, seconds);
    if (umt_reaches_restart(&reuse->reaches, &timed))
        reuse->measurements = 0;
    for (unsigned i = 0; i < reuse->reaches.count; i++) {
        timed = timed_of(reuse, i, exposure, seconds);
        umt_kalman_add(&reuse->reaches.filters[i], &timed);
    }
    /* A launch that was queued before a trial began does not decide it. */
    if (exposure->best == reuse->reaches.best)
        umt_reaches_choose(&reuse->reaches);
    const struct umt_estimate *estimate = estimate_of(reuse);
    double lost_seconds = 0, host_bytes = 0;
    for (unsigned slot = 0; slot < reuse->slot_count; slot++) {
        double bytes = exposure->host_bytes[reuse->reaches.best][slot];
        reuse->was_on_host[slot] |= bytes > 0;
        reuse->is_known[slot] |= bytes > 0 && estimate->covariance[slot + 1][slot + 1] < OWN / 2;
        lost_seconds += exp(estimate->mean[slot + 1]) * bytes / reuse->bytes[slot];
        host_bytes += bytes;
    }
    reuse->crossings = host_bytes ? lost_seconds / host_bytes / reuse->seconds_per_byte : 1;
    reuse->measurements++;
    umt_reaches_try(&reuse->reaches, lost_seconds);
    set_weights(reuse);
}
