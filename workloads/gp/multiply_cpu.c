/* A thread takes a tile of the result. It packs its operands into strips that stay in cache, and
 * sums a patch at a time in registers. */
#include "workloads/gp/multiply_cpu.h"

#include <string.h>

#include "support/numbers.h"

enum { TILE = 96, DEPTH = 128, PATCH_ROWS = 8, PATCH_COLUMNS = 4 };

typedef double quad __attribute__((vector_size(4 * sizeof(double))));

/* The loader picks a clone before ThreadSanitizer is ready. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

struct product {
    double scale, keep;
    struct gp_matrix a, b_transposed, c;
    bool lower_only;
};

/* Rows of a matrix as `multiply` sees it, in strips of `height`, padded with zeros. */
static void pack(struct gp_matrix matrix, int row, int rows, int column, int columns, int height,
                 double *strips)
{
    for (int strip = 0; strip < rows; strip += height)
        for (int j = column; j < column + columns; j++)
            for (int i = strip; i < strip + height; i++)
                *strips++ = i >= rows           ? 0
                            : matrix.transposed ? *gp_at(matrix, j, row + i)
                                                : *gp_at(matrix, row + i, j);
}

FOR_EACH_CPU static void sum_patch(const double *a, const double *b, int depth,
                                   double patch[PATCH_COLUMNS][PATCH_ROWS])
{
    quad sums[PATCH_COLUMNS][2] = {0}, top, bottom;
    for (int k = 0; k < depth; k++, a += PATCH_ROWS, b += PATCH_COLUMNS) {
        memcpy(&top, a, sizeof top);
        memcpy(&bottom, a + PATCH_ROWS / 2, sizeof bottom);
#pragma GCC unroll 4
        for (int j = 0; j < PATCH_COLUMNS; j++) {
            sums[j][0] += top * b[j];
            sums[j][1] += bottom * b[j];
        }
    }
    memcpy(patch, sums, sizeof sums);
}

static void add_patch(const struct product *product, double patch[PATCH_COLUMNS][PATCH_ROWS],
                      double keep, int row, int column)
{
    struct gp_matrix c = product->c;
    for (int j = column; j < UMT_MIN(column + PATCH_COLUMNS, c.columns); j++)
        for (int i = product->lower_only ? UMT_MAX(row, j) : row;
             i < UMT_MIN(row + PATCH_ROWS, c.rows); i++)
            *gp_at(c, i, j) = product->scale * patch[j - column][i - row] +
                              (keep != 0 ? keep * *gp_at(c, i, j) : 0);
}

static void multiply_tile(const struct product *product, int row, int column)
{
    double a_strips[TILE * DEPTH], b_strips[TILE * DEPTH], patch[PATCH_COLUMNS][PATCH_ROWS];
    int rows = UMT_MIN(TILE, product->c.rows - row);
    int columns = UMT_MIN(TILE, product->c.columns - column);
    int inner = product->a.transposed ? product->a.rows : product->a.columns;
    for (int k = 0; k == 0 || k < inner; k += DEPTH) {
        int depth = UMT_MIN(DEPTH, inner - k);
        pack(product->a, row, rows, k, depth, PATCH_ROWS, a_strips);
        pack(product->b_transposed, column, columns, k, depth, PATCH_COLUMNS, b_strips);
        for (int j = 0; j < columns; j += PATCH_COLUMNS)
            for (int i = 0; i < rows; i += PATCH_ROWS) {
                sum_patch(a_strips + i * depth, b_strips + j * depth, depth, patch);
                add_patch(product, patch, k == 0 ? product->keep : 1, row + i, column + j);
            }
    }
}

static void multiply_tiles(struct product product)
{
#pragma omp parallel for collapse(2) schedule(dynamic)
    for (int column = 0; column < product.c.columns; column += TILE)
        for (int row = 0; row < product.c.rows; row += TILE)
            if (row >= column || !product.lower_only)
                multiply_tile(&product, row, column);
}

void gp_cpu_multiply(double scale, struct gp_matrix a, struct gp_matrix b, double keep,
                     struct gp_matrix c)
{
    multiply_tiles((struct product){scale, keep, a, gp_transposed(b), c, .lower_only = false});
}

void gp_cpu_subtract_square(struct gp_matrix a, struct gp_matrix c)
{
    multiply_tiles((struct product){-1, 1, a, a, c, .lower_only = true});
}
