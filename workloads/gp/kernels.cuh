/* kernels.cuh: the Gaussian process's own kernels. algebra.h says what each one does. */
#pragma once

#include <cub/block/block_reduce.cuh>

#include "workloads/gp/algebra.h"

/* A block takes one column, with these threads down its rows. */
constexpr int COLUMN_THREADS = 256;
/* The leaf's threads form a square, and each holds every 16th row and column in registers. */
constexpr int LEAF_SIDE = 16, LEAF_TILE = GP_LEAF_SIZE / LEAF_SIDE;

__global__ void copy_columns(gp_matrix to, gp_matrix from, gp_shape shape)
{
#pragma unroll 4
    for (int i = threadIdx.x; i < to.rows; i += COLUMN_THREADS)
        *gp_at(to, i, blockIdx.x) = gp_shaped(from, shape, i, blockIdx.x);
}

__global__ void fill_covariance_columns(gp_matrix k, const double *row_x, const double *column_x,
                                        gp_covariance covariance)
{
    int j = blockIdx.x;
    const double *own_x = gp_point_at(&covariance, column_x, j);
    for (int i = threadIdx.x; i < k.rows; i += COLUMN_THREADS)
        *gp_at(k, i, j) = gp_covary(&covariance, gp_point_at(&covariance, row_x, i), own_x, i == j);
}

__global__ void subtract_diagonal_reciprocals(gp_matrix to, gp_matrix from)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < to.rows)
        *gp_at(to, i, i) -= 1 / *gp_at(from, i, i);
}

__global__ void sum_column_squares(gp_matrix a, double *sums)
{
    using Reduce = cub::BlockReduce<double, COLUMN_THREADS>;
    __shared__ Reduce::TempStorage storage;
    double sum = 0;
    for (int i = threadIdx.x; i < a.rows; i += COLUMN_THREADS)
        sum += *gp_at(a, i, blockIdx.x) * *gp_at(a, i, blockIdx.x);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

__global__ void sum_column_gradients(gp_matrix adjoint, const double *x, gp_covariance covariance,
                                     gp_matrix sums)
{
    using Reduce = cub::BlockReduce<double, COLUMN_THREADS>;
    __shared__ Reduce::TempStorage storage;
    int j = blockIdx.x;
    double gradient[GP_MOST_PARAMETERS];
    gp_column_gradient(&covariance, x, gp_at(adjoint, 0, j), j, j + threadIdx.x, COLUMN_THREADS,
                       adjoint.rows, gradient);
    for (int parameter = 0; parameter < sums.rows; parameter++) {
        double sum = Reduce(storage).Sum(gradient[parameter]);
        if (threadIdx.x == 0)
            *gp_at(sums, parameter, j) = sum;
        __syncthreads();
    }
}

using leaf_tile = double[LEAF_TILE][LEAF_TILE];

static __device__ int leaf_row(int r)
{
    return r * LEAF_SIDE + threadIdx.x;
}

static __device__ int leaf_column(int c)
{
    return c * LEAF_SIDE + threadIdx.y;
}

/* Scales row `pivot`, given as `pivot_row`, and subtracts it from the rows below. The pivot's
 * column is spent, so it takes the inverse's column instead. `band` is pivot / LEAF_SIDE. */
static __device__ __forceinline__ void eliminate_row(leaf_tile &tile, const double *pivot_row,
                                                     int pivot, int band)
{
    double scale = rsqrt(pivot_row[pivot]), scaled[LEAF_TILE];
    bool in_pivot_column = leaf_column(band) == pivot;
#pragma unroll
    for (int c = 0; c < LEAF_TILE; c++)
        scaled[c] = c == band && in_pivot_column ? scale : scale * pivot_row[leaf_column(c)];
#pragma unroll
    for (int r = 0; r < LEAF_TILE; r++) {
        if (r < band || (r == band && leaf_row(r) < pivot))
            continue;
        bool in_pivot_row = r == band && leaf_row(r) == pivot;
        double multiple = scale * pivot_row[leaf_row(r)];
#pragma unroll
        for (int c = 0; c < LEAF_TILE; c++) {
            double old = c == band && in_pivot_column ? 0 : tile[r][c];
            tile[r][c] = in_pivot_row ? scaled[c] : fma(-multiple, scaled[c], old);
        }
    }
}

/* Gaussian elimination turns [A | I] into [L' | L^-1]. The two triangles share one square, which
 * stays in registers; by symmetry the pivot's row is all that the threads must exchange. */
__global__ void __launch_bounds__(LEAF_SIDE *LEAF_SIDE)
    factor_and_invert_leaf(gp_matrix a, gp_matrix inverse)
{
    __shared__ double pivot_rows[2][GP_LEAF_SIZE]; /* two, so that one barrier a step is enough */
    leaf_tile tile;
#pragma unroll
    for (int place = 0; place < LEAF_TILE * LEAF_TILE; place++) {
        int r = place / LEAF_TILE, c = place % LEAF_TILE, i = leaf_row(r), j = leaf_column(c);
        tile[r][c] = max(i, j) < a.rows ? *gp_at(a, max(i, j), min(i, j)) : 0;
    }
#pragma unroll
    for (int band = 0; band < LEAF_TILE; band++) {
#pragma unroll 1
        for (int pivot = band * LEAF_SIDE; pivot < min((band + 1) * LEAF_SIDE, a.rows); pivot++) {
            double *pivot_row = pivot_rows[pivot % 2];
            if (leaf_row(band) == pivot) {
#pragma unroll
                for (int c = 0; c < LEAF_TILE; c++)
                    pivot_row[leaf_column(c)] = tile[band][c];
            }
            __syncthreads();
            eliminate_row(tile, pivot_row, pivot, band);
        }
    }
#pragma unroll
    for (int place = 0; place < LEAF_TILE * LEAF_TILE; place++) {
        int r = place / LEAF_TILE, c = place % LEAF_TILE, i = leaf_row(r), j = leaf_column(c);
        if (max(i, j) >= a.rows)
            continue;
        if (i >= j)
            *gp_at(inverse, i, j) = tile[r][c];
        if (i <= j)
            *gp_at(a, j, i) = r == c && i == j ? 1 / tile[r][c] : tile[r][c];
    }
}
