#include "workloads/pcstable/workers.h"

#include <stdatomic.h>

#include "support/numbers.h"
#include "support/progress.h"

static const struct {
    const char *name, *group;
} labels[PC_ARRAY_COUNT] = {
    [PC_OBSERVATIONS] = {"observations", "correlations"},
    [PC_CORRELATIONS] = {"correlations", "correlations"},
    [PC_EVEN_SLAB] = {"slab", "correlations"},
    [PC_ODD_SLAB] = {"slab", "correlations"},
    [PC_ROUNDED_SLAB] = {"rounded-slab", "correlations"},
    [PC_NEIGHBOURHOODS] = {"neighbourhoods", "correlations"},
    [PC_ADJACENCY] = {"adjacency", "adjacency"},
    [PC_ARCS] = {"arcs", "adjacency"},
    [PC_SEPARATORS] = {"separators", "separation-sets"},
    [PC_SETS] = {"sets", "separation-sets"},
    [PC_P_VALUES] = {"p-values", "p-values"},
    [PC_SET_P_VALUES] = {"set-p-values", "p-values"},
};

void pc_gpus_start(const struct pc_gpus *gpus)
{
    int cards = umt_gpu_count();
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->cards[i] >= cards)
            umt_die("--gpus names card %d, but the highest here is %d; see nvidia-smi -L",
                    gpus->cards[i], cards - 1);
        umt_gpu_use(gpus->cards[i]);
    }
}

void pc_team_each(struct pc_team *team, pc_task *task, void *context)
{
#pragma omp parallel for num_threads(team->count) schedule(static, 1)
    for (size_t number = 0; number < team->count; number++) {
        struct pc_worker *worker = &team->workers[number];
        UMT_CUDA(cudaSetDevice(worker->card));
        task(worker, number, context);
        UMT_CUDA(cudaStreamSynchronize(worker->stream));
    }
}

struct queue {
    atomic_size_t next;
    size_t count;
    pc_task *task;
    void *context;
    struct umt_progress bar; /* belongs to worker 0 */
};

static void serve_queue(struct pc_worker *worker, size_t number, void *context)
{
    struct queue *queue = context;
    for (size_t item; (item = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
        queue->task(worker, item, queue->context);
        UMT_CUDA(cudaStreamSynchronize(worker->stream));
        if (number == 0)
            umt_progress_update(&queue->bar, (double)(item + 1) / (double)queue->count);
    }
}

void pc_team_drain(struct pc_team *team, const char *label, size_t count, pc_task *task,
                   void *context)
{
    struct queue queue = {
        .count = count, .task = task, .context = context, .bar = umt_progress_start(label)};
    pc_team_each(team, serve_queue, &queue);
    umt_progress_finish(&queue.bar);
}

void pc_team_open(struct pc_team *team, const struct pc_gpus *gpus)
{
    team->count = gpus->count;
    for (size_t number = 0; number < team->count; number++) {
        struct pc_worker *worker = &team->workers[number];
        *worker = (struct pc_worker){.number = number, .card = gpus->cards[number]};
        UMT_CUDA(cudaSetDevice(worker->card));
        UMT_CUDA(cudaStreamCreateWithFlags(&worker->stream, cudaStreamNonBlocking));
    }
}

uint64_t pc_team_close(struct pc_team *team)
{
    uint64_t peak = 0;
    for (size_t number = 0; number < team->count; number++) {
        struct pc_worker *worker = &team->workers[number];
        UMT_CUDA(cudaSetDevice(worker->card));
        pc_worker_release_all(worker);
        UMT_CUDA(cudaStreamDestroy(worker->stream));
        uint64_t on_card = 0;
        for (size_t other = 0; other < team->count; other++)
            if (team->workers[other].card == worker->card)
                on_card += team->workers[other].peak_bytes;
        peak = UMT_MAX(peak, on_card);
    }
    return peak;
}

void *pc_worker_reserve(struct pc_worker *worker, enum pc_array array, size_t count, size_t size)
{
    if (worker->arrays[array] && count * size <= worker->bytes[array])
        return worker->arrays[array];
    pc_worker_release(worker, array);
    worker->arrays[array] = umt_gpu_alloc(labels[array].name, labels[array].group, count, size);
    worker->bytes[array] = count * size;
    umt_gpu_advise(worker->arrays[array], count * size, cudaMemAdviseSetPreferredLocation,
                   worker->card);
    uint64_t held = 0;
    for (size_t i = 0; i < PC_ARRAY_COUNT; i++)
        held += worker->bytes[i];
    worker->peak_bytes = UMT_MAX(worker->peak_bytes, held);
    return worker->arrays[array];
}

void pc_worker_release(struct pc_worker *worker, enum pc_array array)
{
    umt_gpu_free(worker->arrays[array]);
    worker->arrays[array] = NULL;
    worker->bytes[array] = 0;
}

void pc_worker_release_all(struct pc_worker *worker)
{
    for (int array = 0; array < PC_ARRAY_COUNT; array++)
        pc_worker_release(worker, array);
}

void pc_worker_copy(const struct pc_worker *worker, void *to, const void *from, size_t count,
                    size_t size)
{
    if (count)
        UMT_CUDA(cudaMemcpyAsync(to, from, count * size, cudaMemcpyDefault, worker->stream));
}

void pc_worker_clear_separators(const struct pc_worker *worker, const struct pc_band *band)
{
    size_t bytes = pc_band_pairs(band) * sizeof *band->separators;
    if (band->separators && bytes)
        UMT_CUDA(cudaMemsetAsync(band->separators, PC_NO_SEPARATOR, bytes, worker->stream));
}

void pc_worker_fetch_adjacency(const struct pc_worker *worker, const struct pc_band *band,
                               const struct pc_band *results)
{
    pc_worker_copy(worker, pc_band_adjacency(results, band->first_row), band->adjacency,
                   pc_band_words(band), sizeof *band->adjacency);
}

void pc_worker_fetch_separators(const struct pc_worker *worker, const struct pc_band *band,
                                const struct pc_band *results)
{
    if (!results->separators)
        return;
    struct pc_band part = pc_band_part(results, band->first_row, band->rows);
    pc_worker_copy(worker, part.separators, band->separators, pc_band_pairs(band), sizeof(int32_t));
    pc_worker_copy(worker, part.p_values, band->p_values, pc_band_pairs(band), sizeof(float));
}
