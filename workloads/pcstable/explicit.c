/* The engine that moves its own data, as in the multi-GPU paper. The arrays stay on the host. Their
 * bands wait in a queue; a worker uploads one, streams slabs past it, and fetches its results.
 * A slab is a run of rows of the observations or the correlations. It arrives on a second stream,
 * in one of two buffers, while the kernels work on the other. */
#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"
#include "workloads/pcstable/batches.h"

#define SLAB_SHARE 4       /* the slabs take about one part in this many of the budget */
#define BANDS_PER_WORKER 4 /* with several workers: enough that they end together */

struct slab_stream {
    cudaStream_t stream;
    cudaEvent_t filled, emptied[2];
};

struct explicit_engine {
    struct pc_engine steps;
    struct pc_team team;
    struct slab_stream slab_streams[PC_MOST_GPUS];
    struct pc_batch_source matrix;
    double *correlations; /* pinned */
    uint32_t band_rows, slab_rows;
    bool keeps_separations;
    /* The arguments of the step at hand. */
    const double *standardized;
    size_t observations;
    struct pc_test test;
    const struct pc_screen *screen;
    const struct pc_band *results;
};

/* The smallest share that any worker has of its card. */
static uint64_t worker_budget(const struct pc_gpus *gpus, uint64_t card_budget)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < gpus->count; i++) {
        size_t free_bytes, total_bytes, sharers = 1;
        UMT_CUDA(cudaSetDevice(gpus->cards[i]));
        UMT_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
        for (size_t other = i + 1; other < gpus->count; other++)
            sharers += gpus->cards[other] == gpus->cards[i];
        least = UMT_MIN(least, (card_budget ? card_budget : free_bytes / 10 * 9) / sharers);
    }
    return least;
}

static uint64_t slab_bytes(uint64_t variables, uint64_t rows)
{
    return variables *
           (2 * rows * sizeof(double) + umt_round_up(rows, PC_SLAB_UNIT) * sizeof(float));
}

static void choose_block_sizes(struct explicit_engine *engine)
{
    uint64_t variables = engine->matrix.variables, budget = engine->matrix.budget;
    uint64_t pair_bytes = sizeof(double) + (engine->keeps_separations ? PC_SEPARATION_BYTES : 0);
    uint64_t row_bytes = variables * pair_bytes + pc_row_words(variables) * sizeof(uint32_t);
    uint32_t slab_rows = PC_SLAB_ROWS;
    while (slab_rows > 1 &&
           slab_bytes(variables, slab_rows) > budget / SLAB_SHARE + slab_bytes(variables, 1))
        slab_rows /= 2;
    while (slab_rows > 1 && slab_bytes(variables, slab_rows) + row_bytes > budget)
        slab_rows /= 2;
    uint64_t for_slabs = slab_bytes(variables, slab_rows);
    if (budget < for_slabs + row_bytes)
        umt_die("a worker needs %s for %u variables, but has %s; raise --device-budget",
                umt_size_label(for_slabs + row_bytes).text, engine->matrix.variables,
                umt_size_label(budget).text);
    size_t least_bands = engine->team.count > 1 ? BANDS_PER_WORKER * engine->team.count : 1;
    engine->slab_rows = slab_rows;
    engine->band_rows =
        UMT_MIN((budget - for_slabs) / row_bytes, umt_ceil_div(variables, least_bands));
}

static void drain_bands(struct explicit_engine *engine, const char *label, pc_task *task)
{
    size_t bands = umt_ceil_div(engine->matrix.variables, engine->band_rows);
    pc_team_drain(&engine->team, label, bands, task, engine);
}

/* Arrays get the size of the largest band at once, so that none has to grow. */
static struct pc_band reserve_band(const struct explicit_engine *engine, struct pc_worker *worker,
                                   size_t item)
{
    uint32_t variables = engine->matrix.variables;
    struct pc_band band = {.variables = variables, .rows = engine->band_rows};
    size_t cells = (size_t)band.rows * variables, pairs = pc_band_pairs(&band);
    band.correlations = pc_worker_reserve(worker, PC_CORRELATIONS, cells, sizeof(double));
    band.adjacency =
        pc_worker_reserve(worker, PC_ADJACENCY, pc_band_words(&band), sizeof(uint32_t));
    if (engine->keeps_separations) {
        band.separators = pc_worker_reserve(worker, PC_SEPARATORS, pairs, sizeof(int32_t));
        band.p_values = pc_worker_reserve(worker, PC_P_VALUES, pairs, sizeof(float));
    }
    band.first_row = item * engine->band_rows;
    band.rows = UMT_MIN(band.rows, variables - band.first_row);
    return band;
}

/* Each row from `first_column` on, to the same place in a row on the GPU. */
static void upload_rows(double *to, const double *from, size_t rows, size_t variables,
                        size_t first_column, cudaStream_t stream)
{
    size_t pitch = variables * sizeof(double);
    UMT_CUDA(cudaMemcpy2DAsync(to + first_column, pitch, from + first_column, pitch,
                               pitch - first_column * sizeof(double), rows, cudaMemcpyHostToDevice,
                               stream));
}

/* Work that the worker submits next sees the slab, which lasts until the next call but one. */
static const double *upload_slab(struct explicit_engine *engine, struct pc_worker *worker,
                                 const double *matrix, size_t first_row, size_t rows,
                                 size_t first_column)
{
    struct slab_stream *slabs = &engine->slab_streams[worker->number];
    size_t variables = engine->matrix.variables, side = first_row / engine->slab_rows % 2;
    double *slab = pc_worker_reserve(worker, side ? PC_ODD_SLAB : PC_EVEN_SLAB,
                                     engine->slab_rows * variables, sizeof(double));
    UMT_CUDA(cudaEventRecord(slabs->emptied[!side], worker->stream));
    UMT_CUDA(cudaStreamWaitEvent(slabs->stream, slabs->emptied[side], 0));
    upload_rows(slab, matrix + first_row * variables, rows, variables, first_column, slabs->stream);
    UMT_CUDA(cudaEventRecord(slabs->filled, slabs->stream));
    UMT_CUDA(cudaStreamWaitEvent(worker->stream, slabs->filled, 0));
    return slab;
}

static void correlate_band(struct pc_worker *worker, size_t item, void *context)
{
    struct explicit_engine *engine = context;
    struct pc_band band = reserve_band(engine, worker, item);
    for (size_t first = 0; first < engine->observations; first += engine->slab_rows) {
        size_t rows = UMT_MIN(engine->observations - first, engine->slab_rows);
        const double *slab = upload_slab(engine, worker, engine->standardized, first, rows, 0);
        pc_launch_correlate(&band, slab, rows, first > 0, worker->stream);
    }
    pc_worker_copy(worker, engine->correlations + (size_t)band.first_row * band.variables,
                   band.correlations, (size_t)band.rows * band.variables, sizeof(double));
}

static void correlate(struct pc_engine *steps, const double *standardized, size_t observations)
{
    struct explicit_engine *engine = (struct explicit_engine *)steps;
    engine->standardized = standardized;
    engine->observations = observations;
    drain_bands(engine, "correlations", correlate_band);
}

static struct pc_band upload_band(const struct explicit_engine *engine, struct pc_worker *worker,
                                  size_t item)
{
    struct pc_band band = reserve_band(engine, worker, item);
    upload_rows(band.correlations, engine->correlations + (size_t)band.first_row * band.variables,
                band.rows, band.variables, band.first_row, worker->stream);
    return band;
}

static void test_band_unconditioned(struct pc_worker *worker, size_t item, void *context)
{
    struct explicit_engine *engine = context;
    struct pc_band band = upload_band(engine, worker, item);
    pc_launch_test_unconditioned(&band, engine->test, worker->stream);
    pc_worker_fetch_adjacency(worker, &band, engine->results);
}

static void test_unconditioned(struct pc_engine *steps, struct pc_test test,
                               const struct pc_band *results)
{
    struct explicit_engine *engine = (struct explicit_engine *)steps;
    engine->test = test;
    engine->results = results;
    drain_bands(engine, "level 0", test_band_unconditioned);
}

static void test_band_given_one(struct pc_worker *worker, size_t item, void *context)
{
    struct explicit_engine *engine = context;
    struct pc_band band = upload_band(engine, worker, item);
    pc_worker_copy(worker, band.adjacency, pc_band_adjacency(engine->results, band.first_row),
                   pc_band_words(&band), sizeof(uint32_t));
    pc_worker_clear_separators(worker, &band);
    struct pc_slab slab = {.width = umt_round_up(engine->slab_rows, PC_SLAB_UNIT)};
    slab.rounded = pc_worker_reserve(worker, PC_ROUNDED_SLAB, (size_t)band.variables * slab.width,
                                     sizeof(float));
    for (; slab.first < band.variables; slab.first += slab.count) {
        slab.count = UMT_MIN(band.variables - slab.first, engine->slab_rows);
        slab.correlations = upload_slab(engine, worker, engine->correlations, slab.first,
                                        slab.count, band.first_row);
        pc_launch_test_given_one(&band, &slab, engine->screen, worker->stream);
    }
    pc_worker_fetch_separators(worker, &band, engine->results);
    pc_worker_fetch_adjacency(worker, &band, engine->results);
}

static void release_arrays(struct pc_worker *worker, size_t number, void *context)
{
    (void)number, (void)context;
    pc_worker_release_all(worker);
}

static void test_given_one(struct pc_engine *steps, const struct pc_screen *screen,
                           const struct pc_band *results)
{
    struct explicit_engine *engine = (struct explicit_engine *)steps;
    engine->screen = screen;
    engine->results = results;
    drain_bands(engine, "level 1", test_band_given_one);
    pc_team_each(&engine->team, release_arrays, NULL);
}

static void test_given_sets(struct pc_engine *steps, struct pc_level *level)
{
    struct explicit_engine *engine = (struct explicit_engine *)steps;
    pc_batches_test(&engine->team, &engine->matrix, level);
}

static void open_slab_stream(struct pc_worker *worker, size_t number, void *context)
{
    (void)worker;
    struct slab_stream *slabs = (struct slab_stream *)context + number;
    UMT_CUDA(cudaStreamCreateWithFlags(&slabs->stream, cudaStreamNonBlocking));
    UMT_CUDA(cudaEventCreateWithFlags(&slabs->filled, cudaEventDisableTiming));
    for (size_t side = 0; side < 2; side++)
        UMT_CUDA(cudaEventCreateWithFlags(&slabs->emptied[side], cudaEventDisableTiming));
}

static void close_slab_stream(struct pc_worker *worker, size_t number, void *context)
{
    (void)worker;
    struct slab_stream *slabs = (struct slab_stream *)context + number;
    UMT_CUDA(cudaStreamDestroy(slabs->stream));
    UMT_CUDA(cudaEventDestroy(slabs->filled));
    for (size_t side = 0; side < 2; side++)
        UMT_CUDA(cudaEventDestroy(slabs->emptied[side]));
}

static uint64_t close_engine(struct pc_engine *steps)
{
    struct explicit_engine *engine = (struct explicit_engine *)steps;
    pc_team_each(&engine->team, close_slab_stream, engine->slab_streams);
    UMT_CUDA(cudaFreeHost(engine->correlations));
    uint64_t peak_bytes = pc_team_close(&engine->team);
    free(engine);
    return peak_bytes;
}

struct pc_engine *pc_explicit_engine(uint32_t variables, const struct pc_gpus *gpus,
                                     uint64_t budget, bool keeps_separations)
{
    struct explicit_engine *engine = umt_calloc(1, sizeof *engine);
    engine->steps = (struct pc_engine){correlate, test_unconditioned, test_given_one,
                                       test_given_sets, close_engine};
    engine->keeps_separations = keeps_separations;
    engine->matrix.variables = variables;
    engine->matrix.budget = worker_budget(gpus, budget);
    pc_team_open(&engine->team, gpus);
    choose_block_sizes(engine);
    pc_team_each(&engine->team, open_slab_stream, engine->slab_streams);

    size_t bytes = (size_t)variables * variables * sizeof(double);
    if (cudaHostAlloc((void **)&engine->correlations, bytes, cudaHostAllocPortable) != cudaSuccess)
        umt_die("cannot pin %s of host memory for the correlations; free some, or use fewer "
                "variables",
                umt_size_label(bytes).text);
    engine->matrix.on_host = engine->correlations;
    return &engine->steps;
}
