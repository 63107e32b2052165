/* sample.h: draws from the posterior, by several chains of NUTS that each adapt as they warm up. */
#pragma once

#include "workloads/gp/diagnostics.h"
#include "workloads/gp/fit.h"

struct gp_sampling {
    uint64_t draws, warmup; /* of each chain */
    uint64_t chains, seed;
    double acceptance; /* the target, by which the step size adapts */
};

struct gp_posterior {
    struct gp_sampling sampling;
    int size;
    double *draws; /* by parameter, then by chain; the caller frees them */
    struct gp_summary summaries[GP_MOST_PARAMETERS];
    uint64_t divergences, steps; /* these and the seconds leave out the warm-up */
    double seconds;
};

/* The chains start around gp_fit's maxima of the same density. */
struct gp_posterior gp_sample(struct gp_density *density, struct gp_sampling sampling,
                              const struct gp_maximum *maxima, unsigned maximum_count);
/* The draws count on from one chain to the next. */
struct gp_vector gp_posterior_draw(const struct gp_posterior *posterior, uint64_t number);
