#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "workloads/gp/multiply_cpu.h"

static double *allocate(const char *name, const char *group, size_t count)
{
    (void)name, (void)group;
    return umt_calloc(count, sizeof(double));
}

static void release(double *values)
{
    free(values);
}

static void transfer(double *to, const double *from, size_t count)
{
    memcpy(to, from, count * sizeof *to);
}

/* Each operation is done when it returns, so there is no order to keep. */
static void nothing(void)
{
}

static void copy(struct gp_matrix to, struct gp_matrix from, enum gp_shape shape)
{
    for (int j = 0; j < to.columns; j++)
        for (int i = 0; i < to.rows; i++)
            *gp_at(to, i, j) = gp_shaped(from, shape, i, j);
}

/* Column `to` of the matrix loses a multiple of `from`, in the rows from `first` on. */
static void subtract_multiple(struct gp_matrix matrix, int to, double factor, const double *from,
                              int first)
{
    double *column = gp_at(matrix, 0, to);
    for (int i = first; i < matrix.rows; i++)
        column[i] -= factor * from[i];
}

static void factor_leaf(struct gp_matrix a, struct gp_matrix inverse)
{
    for (int j = 0; j < a.rows; j++) {
        for (int k = 0; k < j; k++)
            subtract_multiple(a, j, *gp_at(a, j, k), gp_at(a, 0, k), j);
        double pivot = sqrt(*gp_at(a, j, j));
        for (int i = j; i < a.rows; i++)
            *gp_at(a, i, j) /= pivot;
    }
    for (int j = 0; j < a.rows; j++) {
        for (int i = j; i < a.rows; i++)
            *gp_at(inverse, i, j) = i == j;
        for (int k = j; k < a.rows; k++) {
            *gp_at(inverse, k, j) /= *gp_at(a, k, k);
            subtract_multiple(inverse, j, *gp_at(inverse, k, j), gp_at(a, 0, k), k + 1);
        }
    }
}

static void subtract_reciprocals(struct gp_matrix to, struct gp_matrix from)
{
    for (int i = 0; i < to.rows; i++)
        *gp_at(to, i, i) -= 1 / *gp_at(from, i, i);
}

static void sum_squares(struct gp_matrix a, double *sums)
{
    for (int j = 0; j < a.columns; j++) {
        sums[j] = 0;
        for (int i = 0; i < a.rows; i++)
            sums[j] += *gp_at(a, i, j) * *gp_at(a, i, j);
    }
}

static void fill_covariance(struct gp_matrix k, const double *row_x, const double *column_x,
                            const struct gp_covariance *covariance)
{
#pragma omp parallel for
    for (int j = 0; j < k.columns; j++)
        for (int i = 0; i < k.rows; i++)
            *gp_at(k, i, j) = gp_covary(covariance, gp_point_at(covariance, row_x, i),
                                        gp_point_at(covariance, column_x, j), i == j);
}

static void sum_gradient(struct gp_matrix adjoint, const double *x,
                         const struct gp_covariance *covariance, struct gp_matrix sums)
{
#pragma omp parallel for schedule(dynamic, 16)
    for (int j = 0; j < adjoint.columns; j++)
        gp_column_gradient(covariance, x, gp_at(adjoint, 0, j), j, j, 1, adjoint.rows,
                           gp_at(sums, 0, j));
}

const struct gp_algebra *gp_algebra_cpu(void)
{
    static const struct gp_algebra algebra = {
        .allocate = allocate,
        .release = release,
        .transfer = transfer,
        .wait = nothing,
        .aside_begin = nothing,
        .aside_end = nothing,
        .aside_join = nothing,
        .multiply = gp_cpu_multiply,
        .subtract_square = gp_cpu_subtract_square,
        .copy = copy,
        .factor_leaf = factor_leaf,
        .subtract_reciprocals = subtract_reciprocals,
        .sum_squares = sum_squares,
        .fill_covariance = fill_covariance,
        .sum_gradient = sum_gradient,
    };
    return &algebra;
}
