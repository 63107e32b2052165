/* covariance.h: the kernels and their derivatives, for the CPU and the GPU.
 *
 *     K[i][j] = alpha^2 f(s) + sigma^2 [i = j],   s = the sum of ((x[i][d] - x[j][d]) / rho[d])^2
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "support/linkage.h"

#ifdef __CUDACC__
#define GP_INLINE static inline __host__ __device__
#else
#define GP_INLINE static inline
#endif

#define GP_MOST_DIMENSIONS 32
/* The order of the parameters, and of a gradient by them. Each dimension has a rho. */
enum { GP_ALPHA, GP_SIGMA, GP_RHO, GP_MOST_PARAMETERS = GP_RHO + GP_MOST_DIMENSIONS };

#define GP_KERNELS "se|matern32|matern52"
enum gp_kernel { GP_SQUARED_EXPONENTIAL, GP_MATERN_32, GP_MATERN_52 };

struct gp_covariance {
    enum gp_kernel kernel;
    int dimensions;
    double alpha, sigma, inverse_rho[GP_MOST_DIMENSIONS];
};

struct gp_correlation {
    double value, decay; /* f(s), and -2 f'(s) */
};

/* A point's coordinates lie side by side. */
GP_INLINE const double *gp_point_at(const struct gp_covariance *k, const double *points, int i)
{
    return points + (size_t)i * k->dimensions;
}

/* One term of s, capped where every f is 0 anyway, so that its product with 0 stays 0. */
GP_INLINE double gp_squared_distance(const struct gp_covariance *k, const double *a,
                                     const double *b, int dimension)
{
    double scaled = (a[dimension] - b[dimension]) * k->inverse_rho[dimension];
    return fmin(scaled * scaled, 1e6);
}

GP_INLINE struct gp_correlation gp_correlate(const struct gp_covariance *k, const double *a,
                                             const double *b)
{
    double s = 0;
    for (int dimension = 0; dimension < k->dimensions; dimension++)
        s += gp_squared_distance(k, a, b, dimension);
    struct gp_correlation f;
    if (k->kernel == GP_SQUARED_EXPONENTIAL) {
        f.value = f.decay = exp(-0.5 * s);
    } else if (k->kernel == GP_MATERN_32) {
        double r = sqrt(3 * s), tail = exp(-r);
        f.value = (1 + r) * tail;
        f.decay = 3 * tail;
    } else {
        double r = sqrt(5 * s), tail = exp(-r);
        f.value = (1 + r + 5.0 / 3 * s) * tail;
        f.decay = 5.0 / 3 * (1 + r) * tail;
    }
    return f;
}

GP_INLINE double gp_covary(const struct gp_covariance *k, const double *a, const double *b,
                           bool on_diagonal)
{
    return k->alpha * k->alpha * gp_correlate(k, a, b).value +
           (on_diagonal ? k->sigma * k->sigma : 0);
}

/* The gradient's part from rows first, first + step, ... of column j of K's lower triangle.
 * `adjoint` is that column from gp_cholesky_reverse: an entry below the diagonal stands for its
 * mirror image too, and the one on it is doubled. */
GP_INLINE void gp_column_gradient(const struct gp_covariance *k, const double *points,
                                  const double *adjoint, int j, int first, int step, int end,
                                  double *gradient)
{
    const double *b = gp_point_at(k, points, j);
    double by_alpha = 0;
    for (int dimension = 0; dimension < k->dimensions; dimension++)
        gradient[GP_RHO + dimension] = 0;
    for (int i = first; i < end; i += step) {
        const double *a = gp_point_at(k, points, i);
        double signal = adjoint[i] * k->alpha;
        struct gp_correlation f = gp_correlate(k, a, b);
        by_alpha += (i == j ? signal : 2 * signal) * f.value;
        for (int dimension = 0; dimension < k->dimensions; dimension++)
            gradient[GP_RHO + dimension] +=
                signal * f.decay * gp_squared_distance(k, a, b, dimension);
    }
    for (int dimension = 0; dimension < k->dimensions; dimension++)
        gradient[GP_RHO + dimension] *= k->alpha * k->inverse_rho[dimension];
    gradient[GP_ALPHA] = by_alpha;
    gradient[GP_SIGMA] = first == j ? adjoint[j] * k->sigma : 0;
}
