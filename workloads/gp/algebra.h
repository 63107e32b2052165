/* algebra.h: the few operations that the Gaussian process asks of a CPU or a GPU.
 *
 * The blocked algorithms are written once, over this table. Matrices lie in the device's memory,
 * by columns. Operations may return before they are done, but run in order. None adds in an order
 * that depends on timing, so the same input gives the same bits. A failure ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "workloads/gp/covariance.h"

UMT_BEGIN_C

/* The largest matrix that is factored in one piece. */
#define GP_LEAF_SIZE 128

/* A view: it owns nothing. */
struct gp_matrix {
    double *values;
    int rows, columns;
    int stride;      /* from one column to the next */
    bool transposed; /* `multiply` alone heeds this; rows and columns stay as stored */
};

enum gp_shape {
    GP_WHOLE,
    GP_LOWER,     /* the lower triangle, and zeros above it */
    GP_SYMMETRIC, /* the lower triangle, mirrored above it */
    GP_ZEROS,
};

struct gp_algebra {
    /* Not cleared. The name and group are umtune's. */
    double *(*allocate)(const char *name, const char *group, size_t count);
    void (*release)(double *values);
    /* Between the host and the device, either way. Waits for all earlier work. */
    void (*transfer)(double *to, const double *from, size_t count);
    void (*wait)(void);

    /* Work between aside_begin and aside_end may overlap the work that follows, up to aside_join.
     */
    void (*aside_begin)(void);
    void (*aside_end)(void);
    void (*aside_join)(void);

    /* c = scale a b + keep c. If `keep` is 0, c is not read. */
    void (*multiply)(double scale, struct gp_matrix a, struct gp_matrix b, double keep,
                     struct gp_matrix c);
    /* c -= a a', in the lower triangle. */
    void (*subtract_square)(struct gp_matrix a, struct gp_matrix c);
    /* The two may be the same view. */
    void (*copy)(struct gp_matrix to, struct gp_matrix from, enum gp_shape shape);
    /* Turns a's lower triangle into its Cholesky factor, and fills that of `inverse` with the
     * factor's inverse. A pivot that is not positive leaves 0 or NaN on the diagonal. */
    void (*factor_leaf)(struct gp_matrix a, struct gp_matrix inverse);
    /* The diagonal of `to` loses the reciprocals of the diagonal of `from`. */
    void (*subtract_reciprocals)(struct gp_matrix to, struct gp_matrix from);
    /* sums[j] = the sum of the squares in column j. */
    void (*sum_squares)(struct gp_matrix a, double *sums);

    /* k[i][j] = the covariance of points i of row_x and j of column_x, with noise where i = j. */
    void (*fill_covariance)(struct gp_matrix k, const double *row_x, const double *column_x,
                            const struct gp_covariance *covariance);
    /* Column j of `sums` = gp_column_gradient of the whole of column j. */
    void (*sum_gradient)(struct gp_matrix adjoint, const double *x,
                         const struct gp_covariance *covariance, struct gp_matrix sums);
};

const struct gp_algebra *gp_algebra_cpu(void);
/* On the current card, for the rest of the process. Only in builds with CUDA. */
const struct gp_algebra *gp_algebra_gpu(void);

GP_INLINE double *gp_at(struct gp_matrix matrix, int row, int column)
{
    return matrix.values + (size_t)column * matrix.stride + row;
}

GP_INLINE struct gp_matrix gp_dense(double *values, int rows, int columns)
{
    struct gp_matrix dense = {values, rows, columns, rows > 0 ? rows : 1, false};
    return dense;
}

GP_INLINE struct gp_matrix gp_block(struct gp_matrix matrix, int row, int column, int rows,
                                    int columns)
{
    struct gp_matrix block = {rows && columns ? gp_at(matrix, row, column) : matrix.values, rows,
                              columns, matrix.stride, false};
    return block;
}

/* As one row. */
GP_INLINE struct gp_matrix gp_diagonal(struct gp_matrix matrix)
{
    struct gp_matrix diagonal = {matrix.values, 1, matrix.columns, matrix.stride + 1, false};
    return diagonal;
}

GP_INLINE struct gp_matrix gp_transposed(struct gp_matrix matrix)
{
    matrix.transposed = !matrix.transposed;
    return matrix;
}

/* What `copy` puts at one place. */
GP_INLINE double gp_shaped(struct gp_matrix from, enum gp_shape shape, int row, int column)
{
    if (shape == GP_ZEROS || (shape == GP_LOWER && row < column))
        return 0;
    return shape == GP_SYMMETRIC && row < column ? *gp_at(from, column, row)
                                                 : *gp_at(from, row, column);
}

UMT_END_C
