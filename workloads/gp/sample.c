#include "workloads/gp/sample.h"

#include "support/memory.h"
#include "support/progress.h"
#include "workloads/gp/nuts.h"

/* Chains start this many standard deviations wide, and at every maximum within this much log
 * density of the highest, so that R-hat can tell whether they mix. */
#define START_SPREAD 2
#define RIVAL_MAXIMUM 10
/* The metric's windows of warm-up. The first and the last steps adapt only the step size. */
enum { FIRST_BUFFER = 25, FIRST_WINDOW = 25, LAST_BUFFER = 50 };
/* A window's covariance is shrunk to the former one, as if that had this many draws. */
#define FORMER_DRAWS_PER_PARAMETER 5

/* Nesterov's dual averaging of the step size's logarithm, with Hoffman and Gelman's constants. */
struct dual_average {
    double centre, error, mean;
    unsigned count;
};

/* Welford's running mean and scatter matrix. */
struct window {
    struct gp_vector mean;
    struct gp_square scatter;
    unsigned count;
};

static double adapt_step_size(struct dual_average *average, double shortfall)
{
    double count = ++average->count;
    average->error += (shortfall - average->error) / (count + 10);
    double logarithm = average->centre - average->error * sqrt(count) / 0.05;
    average->mean += pow(count, -0.75) * (logarithm - average->mean);
    return exp(logarithm);
}

static void add_to_window(struct window *window, int size, struct gp_vector draw)
{
    struct gp_vector change = gp_plus(draw, -1, window->mean);
    double share = 1.0 / ++window->count;
    window->mean = gp_plus(window->mean, share, change);
    for (int i = 0; i < size; i++)
        window->scatter.rows[i] =
            gp_plus(window->scatter.rows[i], (1 - share) * change.at[i], change);
}

/* The chain keeps its metric if rounding has left the covariance indefinite. */
static void set_metric(struct gp_chain *chain, const struct gp_square *covariance)
{
    struct gp_square factor = {0};
    for (int i = 0; i < chain->density->size; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = covariance->rows[i].at[j] - gp_dot(factor.rows[i], factor.rows[j]);
            if (i == j && !(rest > 0))
                return;
            factor.rows[i].at[j] = i == j ? sqrt(rest) : rest / factor.rows[j].at[j];
        }
    }
    chain->factor = factor;
}

static void close_window(struct gp_chain *chain, struct window *window)
{
    int size = chain->density->size;
    double former = FORMER_DRAWS_PER_PARAMETER * size;
    for (int i = 0; i < size; i++) {
        struct gp_vector old = gp_times(&chain->factor, size, chain->factor.rows[i]);
        window->scatter.rows[i] = gp_scaled(1 / (window->count - 1 + former),
                                            gp_plus(window->scatter.rows[i], former, old));
    }
    set_metric(chain, &window->scatter);
    *window = (struct window){0};
}

/* Windows double, and the last takes what is left. The step size adapts throughout: the metric is
 * near its goal from the start, so a new one does not call for a fresh search. */
static void warm_up(struct gp_chain *chain, const struct gp_sampling *sampling,
                    struct umt_progress *bar, uint64_t done_before)
{
    struct dual_average average = {0};
    struct window window = {0};
    uint64_t length = FIRST_WINDOW;
    for (uint64_t done = 1; done <= sampling->warmup; done++) {
        double acceptance = gp_nuts_transition(chain).acceptance;
        chain->step_size = adapt_step_size(&average, sampling->acceptance - acceptance);
        if (done > FIRST_BUFFER)
            add_to_window(&window, chain->density->size, chain->position.logarithms);
        uint64_t left = sampling->warmup - done;
        if (window.count >= length && (left == LAST_BUFFER || left >= LAST_BUFFER + 2 * length)) {
            close_window(chain, &window);
            length *= 2;
        }
        umt_progress_update(bar, (double)(done_before + done) / (double)sampling->chains /
                                     (double)(sampling->warmup + sampling->draws));
    }
    chain->step_size = exp(average.mean);
}

static struct gp_chain start_chain(struct gp_density *density, const struct gp_maximum *maximum,
                                   uint64_t seed)
{
    struct gp_chain chain = {density, {seed}, .step_size = 1};
    for (int i = 0; i < density->size; i++)
        chain.factor.rows[i].at[i] = 1;
    if (maximum->converged)
        set_metric(&chain, &maximum->covariance);
    struct gp_vector offset = gp_times(&chain.factor, density->size, gp_chain_normal(&chain));
    chain.position =
        gp_density_at(density, gp_plus(maximum->position.logarithms, START_SPREAD, offset));
    if (!isfinite(chain.position.log_density))
        chain.position = maximum->position;
    return chain;
}

static double distance(const struct gp_maximum *a, const struct gp_maximum *b)
{
    struct gp_vector difference = gp_plus(a->position.logarithms, -1, b->position.logarithms);
    return sqrt(gp_dot(difference, difference));
}

/* The highest maximum and its distinct rivals take turns. */
static const struct gp_maximum *next_maximum(const struct gp_maximum *maxima, unsigned count,
                                             const struct gp_maximum *last)
{
    for (const struct gp_maximum *next = last + 1; next < maxima + count; next++) {
        bool rival = next->converged &&
                     next->position.log_density > maxima->position.log_density - RIVAL_MAXIMUM;
        for (const struct gp_maximum *earlier = maxima; earlier < next; earlier++)
            rival &= distance(earlier, next) > 0.01;
        if (rival)
            return next;
    }
    return maxima;
}

struct gp_posterior gp_sample(struct gp_density *density, struct gp_sampling sampling,
                              const struct gp_maximum *maxima, unsigned maximum_count)
{
    uint64_t total = sampling.chains * sampling.draws;
    struct gp_posterior posterior = {sampling, density->size,
                                     .draws = umt_calloc(total * density->size, sizeof(double))};
    struct umt_random seeds = {sampling.seed};
    struct umt_progress bar = umt_progress_start("sampling");
    const struct gp_maximum *maximum = maxima;
    for (uint64_t number = 0; number < sampling.chains; number++) {
        struct gp_chain chain = start_chain(density, maximum, umt_random_bits(&seeds));
        uint64_t length = sampling.warmup + sampling.draws;
        warm_up(&chain, &sampling, &bar, number * length);
        double started = umt_monotonic_seconds();
        for (uint64_t draw = 0; draw < sampling.draws; draw++) {
            struct gp_transition transition = gp_nuts_transition(&chain);
            posterior.divergences += transition.divergent;
            posterior.steps += transition.steps;
            for (int i = 0; i < density->size; i++)
                posterior.draws[i * total + number * sampling.draws + draw] =
                    exp(chain.position.logarithms.at[i]);
            umt_progress_update(&bar, (double)(number * length + sampling.warmup + draw) /
                                          (double)(sampling.chains * length));
        }
        posterior.seconds += umt_monotonic_seconds() - started;
        maximum = next_maximum(maxima, maximum_count, maximum);
    }
    umt_progress_finish(&bar);
    for (int i = 0; i < density->size; i++)
        posterior.summaries[i] =
            gp_summarize(posterior.draws + i * total, sampling.chains, sampling.draws);
    return posterior;
}

struct gp_vector gp_posterior_draw(const struct gp_posterior *posterior, uint64_t number)
{
    uint64_t total = posterior->sampling.chains * posterior->sampling.draws;
    struct gp_vector draw = {0};
    for (int i = 0; i < posterior->size; i++)
        draw.at[i] = posterior->draws[i * total + number];
    return draw;
}
