#include "workloads/gp/diagnostics.h"

#include <math.h>
#include <stdlib.h>

#include "support/memory.h"

struct chains {
    double *values;
    size_t count, length;
};

struct variances {
    double within, pooled;
};

static int compare_pointed_to(const void *left, const void *right)
{
    double a = **(double *const *)left, b = **(double *const *)right;
    return (a > b) - (a < b);
}

/* Newton's method from 0 never overshoots, since the distribution bends away on both sides. */
static double normal_quantile(double probability)
{
    double z = 0, change = 1;
    for (int steps = 0; steps < 50 && fabs(change) > 1e-10; steps++) {
        change = (probability - erfc(-z / M_SQRT2) / 2) * sqrt(2 * M_PI) * exp(z * z / 2);
        z += change;
    }
    return z;
}

/* Replaces each value by the normal quantile of its rank, and returns their former median. */
static double normalize_ranks(struct chains chains)
{
    size_t total = chains.count * chains.length;
    double **sorted = (double **)umt_calloc(total, sizeof *sorted);
    for (size_t i = 0; i < total; i++)
        sorted[i] = &chains.values[i];
    qsort((void *)sorted, total, sizeof *sorted, compare_pointed_to);
    double median = (*sorted[total / 2] + *sorted[(total - 1) / 2]) / 2;
    for (size_t first = 0, end = 0; first < total;) {
        while (end < total && *sorted[end] == *sorted[first])
            end++;
        double rank = (double)(first + 1 + end) / 2;
        double z = normal_quantile((rank - 0.375) / ((double)total + 0.25));
        while (first < end)
            *sorted[first++] = z;
    }
    free((void *)sorted);
    return median;
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

/* The mean over the chains, which are centred. */
static double autocovariance(struct chains chains, size_t lag)
{
    double sum = 0;
    for (size_t start = 0; start < chains.count * chains.length; start += chains.length)
        for (size_t i = start + lag; i < start + chains.length; i++)
            sum += chains.values[i] * chains.values[i - lag];
    return sum / (double)(chains.count * chains.length);
}

/* Takes each chain's mean out of it. */
static struct variances centre(struct chains chains)
{
    double overall = mean_of(chains.values, chains.count * chains.length), between = 0;
    for (size_t chain = 0; chain < chains.count; chain++) {
        double *values = chains.values + chain * chains.length;
        double mean = mean_of(values, chains.length);
        between += (mean - overall) * (mean - overall) / (double)(chains.count - 1);
        for (size_t i = 0; i < chains.length; i++)
            values[i] -= mean;
    }
    double variance = autocovariance(chains, 0), length = (double)chains.length;
    return (struct variances){variance * length / (length - 1), variance + between};
}

static double autocorrelation(struct chains chains, struct variances variances, size_t lag)
{
    return lag ? 1 - (variances.within - autocovariance(chains, lag)) / variances.pooled : 1;
}

/* Geyer's initial monotone sequence: pairs of autocorrelations count while they are positive. */
static double effective_size(struct chains chains, struct variances variances)
{
    double time = -1, last_pair = INFINITY, total = (double)(chains.count * chains.length);
    for (size_t lag = 0; lag + 1 < chains.length; lag += 2) {
        double even = autocorrelation(chains, variances, lag);
        double pair = even + autocorrelation(chains, variances, lag + 1);
        if (!(pair > 0)) {
            time += fmax(even, 0);
            break;
        }
        last_pair = fmin(last_pair, pair);
        time += 2 * last_pair;
    }
    return variances.within > 0 ? total / fmax(time, 1 / log10(total)) : NAN;
}

/* Each chain's halves, without the middle draw of an odd length. */
static struct chains split(const double *draws, size_t count, size_t length)
{
    struct chains halves = {umt_calloc(count * length, sizeof(double)), 2 * count, length / 2};
    for (size_t half = 0; half < halves.count; half++)
        for (size_t i = 0; i < halves.length; i++)
            halves.values[half * halves.length + i] =
                draws[half / 2 * length + half % 2 * (length - halves.length) + i];
    return halves;
}

struct gp_summary gp_summarize(const double *draws, size_t chains, size_t length)
{
    double mean = mean_of(draws, chains * length), squares = 0;
    for (size_t i = 0; i < chains * length; i++)
        squares += (draws[i] - mean) * (draws[i] - mean);

    /* Distances from the median show chains that differ only in their spread. */
    struct chains bulk = split(draws, chains, length), folded = split(draws, chains, length);
    double median = normalize_ranks(bulk);
    for (size_t i = 0; i < folded.count * folded.length; i++)
        folded.values[i] = fabs(folded.values[i] - median);
    normalize_ranks(folded);
    struct variances of_bulk = centre(bulk), of_folded = centre(folded);
    struct gp_summary summary = {
        .mean = mean,
        .sd = sqrt(squares / (double)(chains * length - 1)),
        .r_hat = sqrt(fmax(of_bulk.pooled / of_bulk.within, of_folded.pooled / of_folded.within)),
        .ess = effective_size(bulk, of_bulk)};
    free(bulk.values);
    free(folded.values);
    return summary;
}
