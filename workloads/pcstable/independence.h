/* independence.h: Fisher's z test of partial correlations, for the CPU and the GPU alike.
 *
 * Both run these same operations in the same order, so they decide alike to the last bit.
 * sqrt(n - l - 3) |atanh r| <= z is tested as |r| <= tanh(z / sqrt(n - l - 3)), the level's limit.
 * Partial correlations are returned without their sign. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PC_SHARED static __host__ __device__ __forceinline__
#else
#define PC_SHARED static inline __attribute__((always_inline))
#endif

/* Reaching level l takes 2^l tests of one edge, so no search gets this far. */
#define PC_DEEPEST_LEVEL 32
/* A test that leaves a variable less of its variance than this is 0/0, and is skipped. */
#define PC_LEAST_VARIANCE 1e-10
/* In place of a partial correlation: above every limit. */
#define PC_DEPENDENT 2.0f

struct pc_test {
    double limit;
    double root_freedom; /* sqrt(n - l - 3) */
};

PC_SHARED float pc_p_value(struct pc_test test, double partial)
{
    return (float)erfc(test.root_freedom * atanh(partial) * M_SQRT1_2);
}

/* Level 1 holds most of the tests. They are screened in single precision, and only those that come
 * within rounding of a limit are made again in double precision. */
struct pc_screen {
    struct pc_test test;
    double adjacent; /* level 0's limit: a larger correlation makes a neighbour */
    float adjacent_below, adjacent_above;
    float limit_squared;
    float slack; /* above the rounding error of pc_screen_gap, which is under 1.2e-6 of the limit */
};

static inline struct pc_screen pc_screen_for(struct pc_test level_0, struct pc_test level_1)
{
    struct pc_screen screen;
    screen.test = level_1;
    screen.adjacent = level_0.limit;
    screen.adjacent_below = (float)(level_0.limit * (1 - 1e-6));
    screen.adjacent_above = (float)(level_0.limit * (1 + 1e-6));
    screen.limit_squared = (float)(level_1.limit * level_1.limit);
    screen.slack = (float)(2e-6 * level_1.limit + 1e-12);
    return screen;
}

/* The product of the variances that k leaves to i and j. */
PC_SHARED float pc_screen_variances(float ik, float jk)
{
    return fmaf(-ik, ik, 1) * fmaf(-jk, jk, 1);
}

/* Negative where k separates i and j, but for rounding. */
PC_SHARED float pc_screen_gap(const struct pc_screen *screen, float ij, float ik, float jk)
{
    float covariance = fmaf(-ik, jk, ij);
    return fmaf(covariance, covariance, -screen->limit_squared * pc_screen_variances(ik, jk));
}

/* Never false for a neighbour k of i or j that separates them. False if any argument is NaN. */
PC_SHARED bool pc_may_separate(const struct pc_screen *screen, float ij, float ik, float jk)
{
    int is_neighbour =
        (fabsf(ik) >= screen->adjacent_below) | (fabsf(jk) >= screen->adjacent_below);
    return is_neighbour & (pc_screen_gap(screen, ij, ik, jk) <= screen->slack);
}

/* Settles a test that pc_may_separate let through: the partial correlation if k separates i and j,
 * else PC_DEPENDENT. The doubles may be far away, and are read only if the decision is close. */
PC_SHARED float pc_settle(const struct pc_screen *screen, float ij, float ik, float jk,
                          const double *exact_ij, const double *exact_ik, const double *exact_jk)
{
    float variances = pc_screen_variances(ik, jk);
    bool keeps_three_digits = variances > 1e-4f;
    if (keeps_three_digits && pc_screen_gap(screen, ij, ik, jk) < -screen->slack &&
        (fabsf(ik) > screen->adjacent_above || fabsf(jk) > screen->adjacent_above))
        return fabsf(fmaf(-ik, jk, ij)) / sqrtf(variances);

    double to_i = *exact_ik, to_j = *exact_jk, left_i = 1 - to_i * to_i, left_j = 1 - to_j * to_j;
    if (fmax(fabs(to_i), fabs(to_j)) <= screen->adjacent ||
        fmin(left_i, left_j) < PC_LEAST_VARIANCE)
        return PC_DEPENDENT;
    double partial = fabs(*exact_ij - to_i * to_j) / sqrt(left_i * left_j);
    return partial <= screen->test.limit ? (float)partial : PC_DEPENDENT;
}

/* The doubles of scratch that pc_partial_correlation needs. */
#define PC_FACTOR_ITEMS(size) (((size) + 2) * (size))

/* Extends the Cholesky factor of the set's first `count` members by a row for `variable`, and
 * returns the variance that they leave it. The factor's diagonal holds reciprocals. */
PC_SHARED double pc_regress(const double *matrix, size_t pitch, const uint32_t *set, uint32_t size,
                            uint32_t count, uint32_t variable, const double *factor, double *row)
{
    double variance = 1;
    for (uint32_t a = 0; a < count; a++) {
        double sum = matrix[set[a] * pitch + variable];
        for (uint32_t b = 0; b < a; b++)
            sum -= row[b] * factor[a * size + b];
        row[a] = sum * factor[a * size + a];
        variance -= row[a] * row[a];
    }
    return variance;
}

/* Of x and y given the set; all are indices into a correlation matrix, which needs no row y. */
PC_SHARED double pc_partial_correlation(const double *matrix, size_t pitch, uint32_t x, uint32_t y,
                                        const uint32_t *set, uint32_t size, double *factor)
{
    for (uint32_t a = 0; a < size; a++) {
        double variance =
            pc_regress(matrix, pitch, set, size, a, set[a], factor, factor + a * size);
        if (variance < PC_LEAST_VARIANCE)
            return PC_DEPENDENT;
        factor[a * size + a] = 1 / sqrt(variance);
    }
    double *row_x = factor + size * size, *row_y = row_x + size;
    double left_x = pc_regress(matrix, pitch, set, size, size, x, factor, row_x);
    double left_y = pc_regress(matrix, pitch, set, size, size, y, factor, row_y);
    if (fmin(left_x, left_y) < PC_LEAST_VARIANCE)
        return PC_DEPENDENT;
    double covariance = matrix[x * pitch + y];
    for (uint32_t a = 0; a < size; a++)
        covariance -= row_x[a] * row_y[a];
    return fabs(covariance) / sqrt(left_x * left_y);
}

/* Subsets of 0 .. universe - 1 go in colexicographic order: by largest member, then by the next.
 * Members ascend, and there are at least two. */
PC_SHARED void pc_subset_first(uint32_t *members, uint32_t size)
{
    for (uint32_t a = 0; a < size; a++)
        members[a] = a;
}

/* Returns false past the last subset. */
PC_SHARED bool pc_subset_advance(uint32_t *members, uint32_t size, uint32_t universe,
                                 uint32_t steps)
{
    members[0] += steps;
    while (members[0] >= members[1] && members[size - 1] < universe) {
        members[0] -= members[1];
        bool carry = true;
        for (uint32_t a = 1; a < size && carry; a++) {
            carry = a + 1 < size && members[a] + 1 == members[a + 1];
            members[a] = carry ? a : members[a] + 1;
        }
    }
    return members[size - 1] < universe;
}
