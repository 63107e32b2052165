/* The engine that needs no GPU: OpenMP over rows, then over arcs. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/progress.h"
#include "workloads/pcstable/engine.h"

/* Without the instruction, fma() gives the same result from libm, only slowly. */
#ifdef __x86_64__
#define WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define WITH_FMA
#endif

enum { TILE_ROWS = 16, TILE_COLUMNS = 128, SCREEN_RUN = 32 };

struct cpu_engine {
    struct pc_engine steps;
    uint32_t variables;
    double *correlations;
};

/* Sums in order of observation, as the GPU does. */
WITH_FMA static void correlate_tile(struct cpu_engine *cpu, const double *standardized,
                                    size_t observations, size_t top, size_t left)
{
    size_t variables = cpu->variables;
    size_t rows = UMT_MIN(variables - top, TILE_ROWS);
    size_t columns = UMT_MIN(variables - left, TILE_COLUMNS);
    double sums[TILE_ROWS][TILE_COLUMNS] = {{0}};
    for (size_t k = 0; k < observations; k++) {
        const double *values = standardized + k * variables;
        for (size_t i = 0; i < rows; i++) {
#pragma omp simd
            for (size_t j = 0; j < columns; j++)
                sums[i][j] = fma(values[top + i], values[left + j], sums[i][j]);
        }
    }
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            if (top + i <= left + j) {
                cpu->correlations[(top + i) * variables + left + j] = sums[i][j];
                cpu->correlations[(left + j) * variables + top + i] = sums[i][j];
            }
}

static void show_progress(struct umt_progress *bar, size_t done, size_t all)
{
    if (omp_get_thread_num() == 0)
        umt_progress_update(bar, (double)done / (double)all);
}

static void correlate(struct pc_engine *engine, const double *standardized, size_t observations)
{
    struct cpu_engine *cpu = (struct cpu_engine *)engine;
    uint32_t variables = cpu->variables;
    cpu->correlations = umt_calloc((size_t)variables * variables, sizeof(double));
    struct umt_progress bar = umt_progress_start("correlations");
#pragma omp parallel for schedule(dynamic)
    for (uint32_t top = 0; top < variables; top += TILE_ROWS) {
        for (uint32_t left = top; left < variables; left += TILE_COLUMNS)
            correlate_tile(cpu, standardized, observations, top, left);
        show_progress(&bar, pc_pairs_before(variables, top), pc_pairs_before(variables, variables));
    }
    umt_progress_finish(&bar);
}

static void test_unconditioned(struct pc_engine *engine, struct pc_test test,
                               const struct pc_band *results)
{
    const struct cpu_engine *cpu = (struct cpu_engine *)engine;
#pragma omp parallel for schedule(dynamic, 16)
    for (uint32_t i = 0; i < cpu->variables; i++) {
        const double *row = cpu->correlations + (size_t)i * cpu->variables;
        uint32_t *words = pc_band_adjacency(results, i);
        memset(words, 0, pc_row_words(cpu->variables) * sizeof *words);
        for (uint32_t j = i + 1; j < cpu->variables; j++)
            words[j / PC_WORD_BITS] |= (uint32_t)(fabs(row[j]) > test.limit) << j % PC_WORD_BITS;
    }
}

/* In single precision, with NaN on the diagonal and in the padding up to `pitch`. */
static float *round_correlations(const struct cpu_engine *cpu, size_t pitch)
{
    size_t variables = cpu->variables;
    float *rounded = umt_calloc(variables * pitch, sizeof *rounded);
#pragma omp parallel for
    for (size_t i = 0; i < variables; i++)
        for (size_t k = 0; k < pitch; k++)
            rounded[i * pitch + k] =
                k < variables && k != i ? (float)cpu->correlations[i * variables + k] : NAN;
    return rounded;
}

WITH_FMA static int32_t find_separator(const struct cpu_engine *cpu, const struct pc_screen *screen,
                                       const float *rounded, size_t pitch, uint32_t i, uint32_t j,
                                       float *partial)
{
    const float *to_i = rounded + i * pitch, *to_j = rounded + j * pitch, ij = to_i[j];
    const double *exact_i = cpu->correlations + (size_t)i * cpu->variables;
    const double *exact_j = cpu->correlations + (size_t)j * cpu->variables;
    for (size_t run = 0; run < pitch; run += SCREEN_RUN) {
        int any = 0;
#pragma omp simd reduction(| : any)
        for (size_t k = run; k < run + SCREEN_RUN; k++)
            any |= pc_may_separate(screen, ij, to_i[k], to_j[k]);
        for (size_t k = run; any && k < run + SCREEN_RUN; k++) {
            if (!pc_may_separate(screen, ij, to_i[k], to_j[k]))
                continue;
            *partial =
                pc_settle(screen, ij, to_i[k], to_j[k], exact_i + j, exact_i + k, exact_j + k);
            if (*partial != PC_DEPENDENT)
                return (int32_t)k;
        }
    }
    return PC_NO_SEPARATOR;
}

static void test_given_one(struct pc_engine *engine, const struct pc_screen *screen,
                           const struct pc_band *results)
{
    const struct cpu_engine *cpu = (struct cpu_engine *)engine;
    size_t pitch = umt_round_up(cpu->variables, SCREEN_RUN);
    float *rounded = round_correlations(cpu, pitch);
    if (results->separators)
        memset(results->separators, PC_NO_SEPARATOR, pc_band_pairs(results) * sizeof(int32_t));
    struct umt_progress bar = umt_progress_start("level 1");
#pragma omp parallel for schedule(dynamic)
    for (uint32_t i = 0; i < cpu->variables; i++) {
        pc_each_edge (j, results, i) {
            float partial;
            int32_t separator = find_separator(cpu, screen, rounded, pitch, i, j, &partial);
            if (separator == PC_NO_SEPARATOR)
                continue;
            pc_band_remove_edge(results, i, j);
            if (results->separators) {
                results->separators[pc_band_pair(results, i, j)] = separator;
                results->p_values[pc_band_pair(results, i, j)] = pc_p_value(screen->test, partial);
            }
        }
        show_progress(&bar, pc_pairs_before(cpu->variables, i), pc_band_pairs(results));
    }
    umt_progress_finish(&bar);
    free(rounded);
}

/* Returns the p-value, or PC_NOT_SEPARATED. */
static float find_set(const struct cpu_engine *cpu, const struct pc_level *level,
                      const struct pc_arc *arc, uint32_t *set)
{
    const struct pc_arc *siblings = arc - arc->position;
    uint32_t members[PC_DEEPEST_LEVEL] = {0};
    double factor[PC_FACTOR_ITEMS(PC_DEEPEST_LEVEL)];
    pc_subset_first(members, level->size);
    do {
        for (uint32_t a = 0; a < level->size; a++)
            set[a] = siblings[members[a] + (members[a] >= arc->position)].neighbour;
        double partial = pc_partial_correlation(cpu->correlations, cpu->variables, arc->neighbour,
                                                arc->centre, set, level->size, factor);
        if (partial <= level->test.limit)
            return pc_p_value(level->test, partial);
    } while (pc_subset_advance(members, level->size, arc->degree - 1, 1));
    return PC_NOT_SEPARATED;
}

static void test_given_sets(struct pc_engine *engine, struct pc_level *level)
{
    struct umt_progress bar = umt_progress_start("separating sets");
#pragma omp parallel for schedule(dynamic, 16)
    for (size_t arc = 0; arc < level->arc_count; arc++) {
        level->p_values[arc] = find_set((struct cpu_engine *)engine, level, level->arcs + arc,
                                        level->sets + arc * level->size);
        show_progress(&bar, arc, level->arc_count);
    }
    umt_progress_finish(&bar);
}

static uint64_t close_engine(struct pc_engine *engine)
{
    free(((struct cpu_engine *)engine)->correlations);
    free(engine);
    return 0;
}

struct pc_engine *pc_cpu_engine(uint32_t variables)
{
    struct cpu_engine *cpu = umt_calloc(1, sizeof *cpu);
    cpu->steps = (struct pc_engine){correlate, test_unconditioned, test_given_one, test_given_sets,
                                    close_engine};
    cpu->variables = variables;
    return &cpu->steps;
}
