/* covariance.h: the squared-exponential kernel and its derivatives, for the CPU and the GPU.
 *
 *     K[i][j] = alpha^2 exp(-(x[i] - x[j])^2 / (2 rho^2)) + sigma^2 [i = j] */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "support/linkage.h"

#ifdef __CUDACC__
#define GP_INLINE static inline __host__ __device__
#else
#define GP_INLINE static inline
#endif

/* Also holds a gradient by them. */
struct gp_parameters {
    double alpha, rho, sigma;
};

/* (distance / rho)^2, capped where the kernel is 0 anyway, so that its product with 0 stays 0. */
GP_INLINE double gp_separation(struct gp_parameters parameters, double distance)
{
    double scaled = distance * (1 / parameters.rho);
    return fmin(scaled * scaled, 1e4);
}

GP_INLINE double gp_covariance(struct gp_parameters parameters, double distance, bool on_diagonal)
{
    return parameters.alpha * parameters.alpha * exp(-0.5 * gp_separation(parameters, distance)) +
           (on_diagonal ? parameters.sigma * parameters.sigma : 0);
}

/* One entry's part in the gradient. `adjoint` is from gp_cholesky_reverse: an entry below the
 * diagonal stands for its mirror image too, and one on it is doubled. */
GP_INLINE struct gp_parameters gp_gradient_term(struct gp_parameters parameters, double distance,
                                                bool on_diagonal, double adjoint)
{
    double separation = gp_separation(parameters, distance);
    double signal = adjoint * parameters.alpha * exp(-0.5 * separation);
    struct gp_parameters term = {on_diagonal ? signal : 2 * signal,
                                 signal * separation * (parameters.alpha / parameters.rho),
                                 on_diagonal ? adjoint * parameters.sigma : 0};
    return term;
}

GP_INLINE struct gp_parameters gp_parameters_add(struct gp_parameters a, struct gp_parameters b)
{
    struct gp_parameters sum = {a.alpha + b.alpha, a.rho + b.rho, a.sigma + b.sigma};
    return sum;
}
