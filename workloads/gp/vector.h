/* vector.h: a number for each parameter, and square matrices of that size. Unused places hold 0. */
#pragma once

#include "workloads/gp/covariance.h"

struct gp_vector {
    double at[GP_MOST_PARAMETERS];
};

struct gp_square {
    struct gp_vector rows[GP_MOST_PARAMETERS];
};

static inline double gp_dot(struct gp_vector a, struct gp_vector b)
{
    double sum = 0;
    for (int i = 0; i < GP_MOST_PARAMETERS; i++)
        sum += a.at[i] * b.at[i];
    return sum;
}

/* a + factor b */
static inline struct gp_vector gp_plus(struct gp_vector a, double factor, struct gp_vector b)
{
    for (int i = 0; i < GP_MOST_PARAMETERS; i++)
        a.at[i] += factor * b.at[i];
    return a;
}

static inline struct gp_vector gp_scaled(double factor, struct gp_vector a)
{
    return gp_plus((struct gp_vector){0}, factor, a);
}

static inline struct gp_vector gp_times(const struct gp_square *square, int size,
                                        struct gp_vector a)
{
    struct gp_vector product = {0};
    for (int i = 0; i < size; i++)
        product.at[i] = gp_dot(square->rows[i], a);
    return product;
}

static inline struct gp_vector gp_transpose_times(const struct gp_square *square, int size,
                                                  struct gp_vector a)
{
    struct gp_vector product = {0};
    for (int i = 0; i < size; i++)
        product = gp_plus(product, a.at[i], square->rows[i]);
    return product;
}
