/* cholesky.h: the blocked Cholesky factor L of a matrix K = L L', its solves, and its derivative.
 *
 * The matrix is taken in panels of `block` columns. Each diagonal block is inverted as it is
 * factored, which turns every triangular solve into a product (Cesnovar et al.). Nothing above the
 * diagonal blocks is ever touched, and what stands above the diagonal within them is of no use. */
#pragma once

#include "workloads/gp/algebra.h"

struct gp_cholesky {
    const struct gp_algebra *algebra;
    int size, block;
    struct gp_matrix lower;    /* K, and then L */
    struct gp_matrix inverses; /* of L's diagonal blocks, side by side, with zeros above each */
    double *panel, *square;    /* scratch: size by block, and block by block */
};

struct gp_cholesky gp_cholesky_new(const struct gp_algebra *algebra, int size, int block);
void gp_cholesky_free(struct gp_cholesky *cholesky);

/* A matrix's panel that starts at this column, from the diagonal down. */
struct gp_matrix gp_cholesky_panel(const struct gp_cholesky *cholesky, struct gp_matrix matrix,
                                   int start);

/* Replaces K by L. If K is not positive definite, L's diagonal shows it: see factor_leaf. */
void gp_cholesky_factor(const struct gp_cholesky *cholesky);
/* x = L^-1 x, and x = L'^-1 x. Here x has `size` rows, and at most `size` columns. */
void gp_cholesky_solve(const struct gp_cholesky *cholesky, struct gp_matrix x);
void gp_cholesky_solve_transposed(const struct gp_cholesky *cholesky, struct gp_matrix x);
/* Reverse-mode differentiation (Murray 2016). The panels of `adjoint` hold the derivatives of some
 * f by L's entries. Its lower triangle becomes those by K's lower triangle, the diagonal doubled.
 */
void gp_cholesky_reverse(const struct gp_cholesky *cholesky, struct gp_matrix adjoint);
