/* nuts.h: one transition of the No-U-Turn sampler (Hoffman and Gelman 2014), with multinomial
 * sampling and the generalised U-turn criterion (Betancourt 2017), as in Stan. */
#pragma once

#include "workloads/common/random.h"
#include "workloads/gp/density.h"

struct gp_chain {
    struct gp_density *density;
    struct umt_random random;
    struct gp_position position;
    /* The Cholesky factor of the inverse metric. Momenta are in the coordinates that it whitens. */
    struct gp_square factor;
    double step_size;
};

struct gp_transition {
    double acceptance; /* the mean Metropolis probability along the trajectory */
    unsigned steps;
    bool divergent;
};

struct gp_transition gp_nuts_transition(struct gp_chain *chain);
/* Independent and standard normal. */
struct gp_vector gp_chain_normal(struct gp_chain *chain);
