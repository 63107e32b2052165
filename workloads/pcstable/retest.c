#include "workloads/pcstable/retest.h"

#include "support/numbers.h"

#define MOST_KNOWN_BYTES UMT_GIB

struct pc_retest pc_retest_start(const struct pc_skeleton *skeleton,
                                 const struct pc_search_opts *opts,
                                 const struct umt_table *standardized)
{
    size_t rows = standardized->rows, columns = standardized->columns;
    struct pc_retest retest = {skeleton,
                               opts,
                               pc_graph_build(&skeleton->pairs),
                               rows,
                               umt_alloc_huge(rows * columns, sizeof(double)),
                               NULL};
    size_t pairs = pc_band_pairs(&skeleton->pairs);
    if (pairs * sizeof(double) <= MOST_KNOWN_BYTES)
        retest.known = umt_calloc(pairs, sizeof(double));
#pragma omp parallel for
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            retest.columns[column * rows + row] = standardized->values[row * columns + column];
    return retest;
}

void pc_retest_free(struct pc_retest *retest)
{
    pc_graph_free(&retest->graph);
    free(retest->columns);
    free(retest->known);
}

/* Several sums at once keep the adders busy, and round alike on every machine. */
static double multiply(const struct pc_retest *retest, uint32_t a, uint32_t b)
{
    enum { LANES = 8 };
    size_t count = retest->observations, done = 0;
    const double *x = retest->columns + a * count, *y = retest->columns + b * count;
    double sums[LANES] = {0}, sum = 0;
    for (; done + LANES <= count; done += LANES) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += x[done + lane] * y[done + lane];
    }
    for (; done < count; done++)
        sum += x[done] * y[done];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

double pc_correlation(const struct pc_retest *retest, uint32_t a, uint32_t b)
{
    if (!retest->known || a == b)
        return multiply(retest, a, b);
    double *known =
        &retest->known[pc_band_pair(&retest->skeleton->pairs, UMT_MIN(a, b), UMT_MAX(a, b))];
    double value;
#pragma omp atomic read
    value = *known;
    if (value == 0) {
        value = multiply(retest, a, b);
#pragma omp atomic write
        *known = value;
    }
    return value;
}

/* With the members before it, and with the centre if it comes after that. */
static void correlate_place(struct pc_neighbourhood *around, size_t place, uint32_t variable)
{
    size_t pitch = around->count + 2;
    for (size_t i = 0; i < place; i++)
        around->matrix[i * pitch + place] = around->matrix[place * pitch + i] = pc_correlation(
            around->retest, variable, i < around->count ? around->members[i] : around->centre);
}

struct pc_neighbourhood pc_neighbourhood_of(const struct pc_retest *retest, uint32_t centre,
                                            const uint32_t *members, uint32_t count)
{
    size_t pitch = count + 2;
    struct pc_neighbourhood around = {retest, centre, count, members,
                                      umt_calloc(pitch * pitch, sizeof(double))};
    for (uint32_t place = 0; place <= count; place++)
        correlate_place(&around, place, place < count ? members[place] : centre);
    return around;
}

void pc_neighbourhood_set_other(struct pc_neighbourhood *around, uint32_t other)
{
    correlate_place(around, around->count + 1, other);
}

double pc_neighbourhood_partial(const struct pc_neighbourhood *around, const uint32_t *places,
                                uint32_t size)
{
    double factor[PC_FACTOR_ITEMS(PC_DEEPEST_LEVEL)];
    return pc_partial_correlation(around->matrix, around->count + 2, around->count,
                                  around->count + 1, places, size, factor);
}
