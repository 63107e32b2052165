/* fit.h: local maxima of a density, by BFGS from several length scales. */
#pragma once

#include "workloads/gp/density.h"

struct gp_maximum {
    struct gp_position position;
    struct gp_square covariance; /* approximates the inverse of minus the Hessian */
    bool converged;
};

/* A maximum for each start, of which the first is the highest; the caller frees them. One start is
 * `given`. The others differ in rho, which goes from the range of x down to the points' spacing. */
struct gp_maximum *gp_fit(struct gp_density *density, const struct gp_series *series,
                          struct gp_vector given, unsigned starts);
