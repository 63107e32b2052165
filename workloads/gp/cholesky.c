#include "workloads/gp/cholesky.h"

#include "support/numbers.h"
#include "support/progress.h"

#define STRIP_COLUMNS 128
/* From this size a panel takes so long that waiting for each one costs nothing. */
#define LEAST_SIZE_TO_WAIT 32768

/* A square matrix, cut around one diagonal block:
 *
 *     .        .         .
 *     left     diagonal  .
 *     corner   below     trailing   */
struct cut {
    struct gp_matrix left, diagonal, corner, below, trailing;
};

static struct cut cut_at(struct gp_matrix matrix, int start, int width)
{
    int end = start + width, rest = matrix.rows - end;
    return (struct cut){.left = gp_block(matrix, start, 0, width, start),
                        .diagonal = gp_block(matrix, start, start, width, width),
                        .corner = gp_block(matrix, end, 0, rest, start),
                        .below = gp_block(matrix, end, start, rest, width),
                        .trailing = gp_block(matrix, end, end, rest, rest)};
}

static int width_at(const struct gp_cholesky *cholesky, int start)
{
    return UMT_MIN(cholesky->block, cholesky->size - start);
}

static int last_start(const struct gp_cholesky *cholesky)
{
    return (cholesky->size - 1) / cholesky->block * cholesky->block;
}

static struct gp_matrix inverse_at(const struct gp_cholesky *cholesky, int start)
{
    int width = width_at(cholesky, start);
    return gp_block(cholesky->inverses, 0, start, width, width);
}

static struct gp_matrix scratch_like(double *scratch, struct gp_matrix matrix)
{
    return gp_dense(scratch, matrix.rows, matrix.columns);
}

struct gp_cholesky gp_cholesky_new(const struct gp_algebra *algebra, int size, int block)
{
    block = UMT_MIN(block, size);
    /* Columns that start on 128 bytes let cuBLAS use its fastest kernels for any size. */
    int stride = (int)umt_round_up(size, 16);
    struct gp_cholesky cholesky = {.algebra = algebra, .size = size, .block = block};
    double *lower = algebra->allocate("factor", "matrices", (size_t)stride * size);
    cholesky.lower = gp_block(gp_dense(lower, stride, size), 0, 0, size, size);
    cholesky.inverses =
        gp_dense(algebra->allocate("block_inverses", "panels", (size_t)block * size), block, size);
    cholesky.panel = algebra->allocate("panel", "panels", (size_t)stride * block);
    cholesky.square = algebra->allocate("square", "panels", (size_t)block * block);
    algebra->copy(cholesky.inverses, cholesky.inverses, GP_ZEROS);
    return cholesky;
}

void gp_cholesky_free(struct gp_cholesky *cholesky)
{
    double *arrays[] = {cholesky->lower.values, cholesky->inverses.values, cholesky->panel,
                        cholesky->square};
    for (size_t i = 0; i < UMT_COUNT(arrays); i++)
        cholesky->algebra->release(arrays[i]);
}

struct gp_matrix gp_cholesky_panel(const struct gp_cholesky *cholesky, struct gp_matrix matrix,
                                   int start)
{
    return gp_block(matrix, start, start, cholesky->size - start, width_at(cholesky, start));
}

/* The panel scratch, for a matrix of at most `block` columns. */
static struct gp_matrix panel_like(const struct gp_cholesky *cholesky, struct gp_matrix matrix)
{
    struct gp_matrix panel = scratch_like(cholesky->panel, matrix);
    panel.stride = cholesky->lower.stride;
    return panel;
}

/* Factors a diagonal block and inverts its factor, by halves:
 *
 *     L21 = A21 L11^-T        L22 L22' = A22 - L21 L21'        (L^-1)21 = -L22^-1 L21 L11^-1 */
static void factor_and_invert(const struct gp_cholesky *cholesky, struct gp_matrix block,
                              struct gp_matrix inverse)
{
    const struct gp_algebra *algebra = cholesky->algebra;
    if (block.rows <= GP_LEAF_SIZE) {
        algebra->factor_leaf(block, inverse);
        return;
    }
    int half = (int)umt_round_up(block.rows / 2, GP_LEAF_SIZE);
    struct cut a = cut_at(block, 0, half), inv = cut_at(inverse, 0, half);
    struct gp_matrix product = scratch_like(cholesky->square, a.below);

    factor_and_invert(cholesky, a.diagonal, inv.diagonal);
    algebra->multiply(1, a.below, gp_transposed(inv.diagonal), 0, product);
    algebra->copy(a.below, product, GP_WHOLE);
    algebra->multiply(-1, product, gp_transposed(product), 1, a.trailing);
    factor_and_invert(cholesky, a.trailing, inv.trailing);
    algebra->multiply(1, a.below, inv.diagonal, 0, product);
    algebra->multiply(-1, inv.trailing, product, 0, inv.below);
}

/* product = a lower', in strips of columns, which leave out most of the triangle's zeros. */
static void multiply_by_upper(const struct gp_algebra *algebra, struct gp_matrix a,
                              struct gp_matrix lower, struct gp_matrix product)
{
    for (int start = 0; start < lower.rows; start += STRIP_COLUMNS) {
        int width = UMT_MIN(STRIP_COLUMNS, lower.rows - start), end = start + width;
        algebra->multiply(1, gp_block(a, 0, 0, a.rows, end),
                          gp_transposed(gp_block(lower, start, 0, width, end)), 0,
                          gp_block(product, 0, start, a.rows, width));
    }
}

/* Finishes the panel at `start`, whose diagonal block is factored, and factors the next one. That
 * is a chain of small kernels, so it runs aside, under the large update of the rest. */
static void eliminate_panel(const struct gp_cholesky *cholesky, int start)
{
    const struct gp_algebra *algebra = cholesky->algebra;
    int next_start = start + cholesky->block, width = width_at(cholesky, next_start);
    struct cut own = cut_at(cholesky->lower, start, cholesky->block);
    struct cut next = cut_at(cholesky->lower, next_start, width);
    struct gp_matrix panel = panel_like(cholesky, own.below);
    struct gp_matrix head = gp_block(panel, 0, 0, width, panel.columns);
    struct gp_matrix tail = gp_block(panel, width, 0, panel.rows - width, panel.columns);

    multiply_by_upper(algebra, own.below, inverse_at(cholesky, start), panel);
    algebra->aside_begin();
    algebra->multiply(-1, head, gp_transposed(head), 1, next.diagonal);
    factor_and_invert(cholesky, next.diagonal, inverse_at(cholesky, next_start));
    algebra->aside_end();
    algebra->copy(own.below, panel, GP_WHOLE);
    algebra->multiply(-1, tail, gp_transposed(head), 1, next.below);
    algebra->subtract_square(tail, next.trailing);
    algebra->aside_join();
}

static void show_progress(const struct gp_cholesky *cholesky, struct umt_progress *bar,
                          double share_done)
{
    if (cholesky->size >= LEAST_SIZE_TO_WAIT)
        cholesky->algebra->wait(); /* or the bar would run ahead of a GPU */
    umt_progress_update(bar, share_done);
}

void gp_cholesky_factor(const struct gp_cholesky *cholesky)
{
    struct umt_progress bar = umt_progress_start("factoring");
    factor_and_invert(cholesky, cut_at(cholesky->lower, 0, cholesky->block).diagonal,
                      inverse_at(cholesky, 0));
    for (int start = 0; start < last_start(cholesky); start += cholesky->block) {
        show_progress(cholesky, &bar, 1 - pow(1 - (double)start / cholesky->size, 3));
        eliminate_panel(cholesky, start);
    }
    umt_progress_finish(&bar);
}

/* rows = factor rows, in place. */
static void multiply_rows(const struct gp_cholesky *cholesky, struct gp_matrix factor,
                          struct gp_matrix rows)
{
    struct gp_matrix product = scratch_like(cholesky->panel, rows);
    cholesky->algebra->multiply(1, factor, rows, 0, product);
    cholesky->algebra->copy(rows, product, GP_WHOLE);
}

void gp_cholesky_solve(const struct gp_cholesky *cholesky, struct gp_matrix x)
{
    for (int start = 0; start < cholesky->size; start += cholesky->block) {
        int width = width_at(cholesky, start);
        struct gp_matrix below = cut_at(cholesky->lower, start, width).below;
        struct gp_matrix rows = gp_block(x, start, 0, width, x.columns);
        multiply_rows(cholesky, inverse_at(cholesky, start), rows);
        cholesky->algebra->multiply(-1, below, rows, 1,
                                    gp_block(x, start + width, 0, below.rows, x.columns));
    }
}

void gp_cholesky_solve_transposed(const struct gp_cholesky *cholesky, struct gp_matrix x)
{
    for (int start = last_start(cholesky); start >= 0; start -= cholesky->block) {
        int width = width_at(cholesky, start);
        struct gp_matrix below = cut_at(cholesky->lower, start, width).below;
        struct gp_matrix rows = gp_block(x, start, 0, width, x.columns);
        cholesky->algebra->multiply(-1, gp_transposed(below),
                                    gp_block(x, start + width, 0, below.rows, x.columns), 1, rows);
        multiply_rows(cholesky, gp_transposed(inverse_at(cholesky, start)), rows);
    }
}

/* adjoint = D^-T S D^-1, where S mirrors the lower triangle of D' adjoint. That triangle depends on
 * the adjoint's lower one alone. */
static void reverse_diagonal(const struct gp_cholesky *cholesky, struct gp_matrix factor,
                             struct gp_matrix inverse, struct gp_matrix adjoint)
{
    const struct gp_algebra *algebra = cholesky->algebra;
    struct gp_matrix product = scratch_like(cholesky->square, factor);
    algebra->copy(factor, factor, GP_LOWER);
    algebra->multiply(1, gp_transposed(factor), adjoint, 0, product);
    algebra->copy(adjoint, product, GP_SYMMETRIC);
    algebra->multiply(1, adjoint, inverse, 0, product);
    algebra->multiply(1, gp_transposed(inverse), product, 0, adjoint);
}

static void reverse_panel(const struct gp_cholesky *cholesky, struct gp_matrix adjoint, int start)
{
    const struct gp_algebra *algebra = cholesky->algebra;
    int width = width_at(cholesky, start), end = start + width;
    struct cut l = cut_at(cholesky->lower, start, width), bar = cut_at(adjoint, start, width);
    struct gp_matrix inverse = inverse_at(cholesky, start), panel = panel_like(cholesky, bar.below);

    algebra->multiply(1, bar.below, inverse, 0, panel);
    /* One product serves `left` and `diagonal`, which stand side by side. */
    algebra->multiply(-1, gp_transposed(panel), gp_block(cholesky->lower, end, 0, panel.rows, end),
                      1, gp_block(adjoint, start, 0, width, end));
    algebra->aside_begin();
    reverse_diagonal(cholesky, l.diagonal, inverse, bar.diagonal);
    algebra->multiply(-1, bar.diagonal, l.left, 1, bar.left);
    algebra->aside_end();
    algebra->copy(bar.below, panel, GP_WHOLE);
    algebra->multiply(-1, panel, l.left, 1, bar.corner);
    algebra->aside_join();
}

void gp_cholesky_reverse(const struct gp_cholesky *cholesky, struct gp_matrix adjoint)
{
    struct umt_progress bar = umt_progress_start("differentiating");
    for (int start = last_start(cholesky); start >= 0; start -= cholesky->block) {
        reverse_panel(cholesky, adjoint, start);
        /* A panel's work goes with the area of its corner. */
        double passed = 1 - (double)start / cholesky->size;
        show_progress(cholesky, &bar, passed * passed * (3 - 2 * passed));
    }
    umt_progress_finish(&bar);
}
