/* The engine whose arrays stay whole. Each worker tests one band, with an equal share of the pairs.
 *
 * In device memory every worker computes all correlations for itself, and holds its own band of the
 * rest. In managed memory there is one copy of everything, as in the multi-GPU paper: what all read
 * is marked read-mostly, and each band prefers its worker's card and is prefetched there. */
#include "support/memory.h"
#include "support/numbers.h"
#include "workloads/pcstable/batches.h"

#include <stdlib.h>

#define BATCH_BYTES (256 * UMT_MIB)

struct resident_engine {
    struct pc_engine steps;
    struct pc_team team;
    struct pc_band bands[PC_MOST_GPUS];
    struct pc_batch_source matrix;
    /* The arguments of the step at hand. */
    const double *standardized;
    size_t observations;
    struct pc_test test;
    const struct pc_screen *screen;
    const struct pc_band *results;
};

static void split_rows(struct resident_engine *engine, uint32_t variables)
{
    size_t workers = engine->team.count, pairs = pc_pairs_before(variables, variables);
    for (uint32_t number = 0, row = 0; number < workers; number++) {
        uint32_t first_row = row;
        while (row < variables && pc_pairs_before(variables, row) * workers <= pairs * (number + 1))
            row++;
        engine->bands[number] = (struct pc_band){
            .variables = variables, .first_row = first_row, .rows = row - first_row};
    }
}

/* Gives a worker's part of a managed array its home. A page on the border of two parts is mapped
 * by both cards, and so does not bounce between them. */
static void place_part(const struct pc_worker *worker, const void *start, size_t bytes)
{
    umt_gpu_advise(start, bytes, cudaMemAdviseSetPreferredLocation, worker->card);
    umt_gpu_advise(start, bytes, cudaMemAdviseSetAccessedBy, worker->card);
    umt_gpu_prefetch(start, bytes, worker->card, worker->stream);
}

/* The items from `first` on of an array of `all`: a part of the one managed array, which worker 0
 * owns, or an array of the worker's own. */
static void *reserve_part(struct resident_engine *engine, struct pc_worker *worker,
                          enum pc_array array, size_t first, size_t count, size_t all, size_t size)
{
    if (!umt_gpu_is_managed())
        return pc_worker_reserve(worker, array, count, size);
    char *part;
#pragma omp critical
    part = (char *)pc_worker_reserve(&engine->team.workers[0], array, all, size) + first * size;
    place_part(worker, part, count * size);
    return part;
}

static void correlate_own_copy(struct pc_worker *worker, size_t number, void *context)
{
    struct resident_engine *engine = context;
    uint32_t variables = engine->matrix.variables;
    size_t values = engine->observations * variables;
    double *standardized = pc_worker_reserve(worker, PC_OBSERVATIONS, values, sizeof(double));
    struct pc_band all = {.variables = variables, .rows = variables};
    all.correlations =
        pc_worker_reserve(worker, PC_CORRELATIONS, (size_t)variables * variables, sizeof(double));
    pc_worker_copy(worker, standardized, engine->standardized, values, sizeof(double));
    pc_launch_correlate(&all, standardized, engine->observations, false, worker->stream);
    engine->matrix.on_gpu[number] = all.correlations;
    engine->bands[number].correlations =
        pc_band_correlations(&all, engine->bands[number].first_row);
}

static void correlate_managed_band(struct pc_worker *worker, size_t number, void *context)
{
    struct resident_engine *engine = context;
    const struct pc_worker *owner = &engine->team.workers[0];
    struct pc_band *band = &engine->bands[number];
    double *matrix = owner->arrays[PC_CORRELATIONS];
    engine->matrix.on_gpu[number] = matrix;
    band->correlations = matrix + (size_t)band->first_row * band->variables;
    place_part(worker, band->correlations, (size_t)band->rows * band->variables * sizeof(double));
    umt_gpu_prefetch(owner->arrays[PC_OBSERVATIONS], owner->bytes[PC_OBSERVATIONS], worker->card,
                     worker->stream);
    pc_launch_correlate(band, owner->arrays[PC_OBSERVATIONS], engine->observations, false,
                        worker->stream);
}

static void correlate_managed(struct resident_engine *engine)
{
    struct pc_worker *owner = &engine->team.workers[0];
    size_t variables = engine->matrix.variables, values = engine->observations * variables;
    UMT_CUDA(cudaSetDevice(owner->card));
    double *standardized = pc_worker_reserve(owner, PC_OBSERVATIONS, values, sizeof(double));
    double *matrix =
        pc_worker_reserve(owner, PC_CORRELATIONS, variables * variables, sizeof(double));
    pc_worker_copy(owner, standardized, engine->standardized, values, sizeof(double));
    UMT_CUDA(cudaStreamSynchronize(owner->stream));
    umt_gpu_advise(standardized, owner->bytes[PC_OBSERVATIONS], cudaMemAdviseSetReadMostly,
                   owner->card);
    pc_team_each(&engine->team, correlate_managed_band, engine);
    umt_gpu_advise(matrix, owner->bytes[PC_CORRELATIONS], cudaMemAdviseSetReadMostly, owner->card);
}

static void release_observations(struct pc_worker *worker, size_t number, void *context)
{
    (void)number, (void)context;
    pc_worker_release(worker, PC_OBSERVATIONS);
}

static void correlate(struct pc_engine *steps, const double *standardized, size_t observations)
{
    struct resident_engine *engine = (struct resident_engine *)steps;
    engine->standardized = standardized;
    engine->observations = observations;
    if (umt_gpu_is_managed())
        correlate_managed(engine);
    else
        pc_team_each(&engine->team, correlate_own_copy, engine);
    pc_team_each(&engine->team, release_observations, NULL);
}

static void test_band_unconditioned(struct pc_worker *worker, size_t number, void *context)
{
    struct resident_engine *engine = context;
    struct pc_band *band = &engine->bands[number];
    band->adjacency =
        reserve_part(engine, worker, PC_ADJACENCY, band->first_row, band->rows, band->variables,
                     pc_row_words(band->variables) * sizeof(uint32_t));
    pc_launch_test_unconditioned(band, engine->test, worker->stream);
    pc_worker_fetch_adjacency(worker, band, engine->results);
}

static void test_unconditioned(struct pc_engine *steps, struct pc_test test,
                               const struct pc_band *results)
{
    struct resident_engine *engine = (struct resident_engine *)steps;
    engine->test = test;
    engine->results = results;
    pc_team_each(&engine->team, test_band_unconditioned, engine);
}

static void reserve_separators(struct resident_engine *engine, struct pc_worker *worker,
                               struct pc_band *band)
{
    size_t first = pc_pairs_before(band->variables, band->first_row), pairs = pc_band_pairs(band);
    size_t all = pc_band_pairs(engine->results);
    band->separators =
        reserve_part(engine, worker, PC_SEPARATORS, first, pairs, all, sizeof(int32_t));
    band->p_values = reserve_part(engine, worker, PC_P_VALUES, first, pairs, all, sizeof(float));
}

static void test_band_given_one(struct pc_worker *worker, size_t number, void *context)
{
    struct resident_engine *engine = context;
    struct pc_band *band = &engine->bands[number];
    uint32_t variables = band->variables;
    if (engine->results->separators)
        reserve_separators(engine, worker, band);
    size_t widest = umt_round_up(UMT_MIN(variables, PC_SLAB_ROWS), PC_SLAB_UNIT);
    struct pc_slab slab = {0};
#pragma omp critical /* another worker may be in reserve_part, with this one as the owner */
    slab.rounded = pc_worker_reserve(worker, PC_ROUNDED_SLAB, variables * widest, sizeof(float));

    pc_worker_clear_separators(worker, band);
    for (; slab.first < variables; slab.first += slab.count) {
        slab.count = UMT_MIN(variables - slab.first, PC_SLAB_ROWS);
        slab.width = umt_round_up(slab.count, PC_SLAB_UNIT);
        slab.correlations = engine->matrix.on_gpu[number] + (size_t)slab.first * variables;
        pc_launch_test_given_one(band, &slab, engine->screen, worker->stream);
    }
    pc_worker_fetch_separators(worker, band, engine->results);
    pc_worker_fetch_adjacency(worker, band, engine->results);
}

/* The adjacency is small and stays, so that the driver keeps the block that small arrays share. */
static void release_pair_arrays(struct pc_worker *worker, size_t number, void *context)
{
    (void)number, (void)context;
    for (int array = 0; array < PC_ARRAY_COUNT; array++)
        if (array != PC_CORRELATIONS && array != PC_ADJACENCY)
            pc_worker_release(worker, array);
}

static void test_given_one(struct pc_engine *steps, const struct pc_screen *screen,
                           const struct pc_band *results)
{
    struct resident_engine *engine = (struct resident_engine *)steps;
    engine->screen = screen;
    engine->results = results;
    pc_team_each(&engine->team, test_band_given_one, engine);
    pc_team_each(&engine->team, release_pair_arrays, NULL);
}

static void test_given_sets(struct pc_engine *steps, struct pc_level *level)
{
    struct resident_engine *engine = (struct resident_engine *)steps;
    pc_batches_test(&engine->team, &engine->matrix, level);
}

static uint64_t close_engine(struct pc_engine *steps)
{
    uint64_t peak_bytes = pc_team_close(&((struct resident_engine *)steps)->team);
    free(steps);
    return peak_bytes;
}

struct pc_engine *pc_resident_engine(uint32_t variables, const struct pc_gpus *gpus)
{
    struct resident_engine *engine = umt_calloc(1, sizeof *engine);
    engine->steps = (struct pc_engine){correlate, test_unconditioned, test_given_one,
                                       test_given_sets, close_engine};
    engine->matrix = (struct pc_batch_source){.variables = variables, .budget = BATCH_BYTES};
    pc_team_open(&engine->team, gpus);
    split_rows(engine, variables);
    return &engine->steps;
}
