/* density.h: the log likelihood or log posterior, as a function of the parameters' logarithms.
 *
 * Fitting and sampling move among the logarithms, which keeps the parameters positive. */
#pragma once

#include "workloads/gp/process.h"

/* alpha and sigma are half-normal with these scales, and each rho is inverse gamma. */
struct gp_prior {
    double alpha, sigma, rho_shape, rho_scale;
};

struct gp_density {
    struct gp_process *process;
    int size;                     /* the number of parameters */
    const struct gp_prior *prior; /* NULL for the likelihood alone */
    uint64_t evaluations;
};

struct gp_position {
    struct gp_vector logarithms, gradient;
    double log_density; /* up to a constant; minus infinity where K cannot be factored */
};

struct gp_position gp_density_at(struct gp_density *density, struct gp_vector logarithms);
struct gp_vector gp_parameters_of(const struct gp_density *density, struct gp_vector logarithms);

/* Takes a SPEC, or NULL. What that leaves out is as in Cesnovar et al. */
bool gp_prior_parse(const char *spec, struct gp_prior *prior, struct umt_error *err);
/* A prior has units. Fails if the data's are so different that it would decide the answer. */
bool gp_prior_suits(const struct gp_prior *prior, const struct gp_series *series,
                    struct umt_error *err);
