#include "workloads/pcstable/batches.h"

#include "support/numbers.h"
#include "support/size.h"
#include "support/vec.h"

/* Arrays only grow from batch to batch and from level to level, so each has a fixed share of the
 * budget, in 32nds. The sets' p-values take a sixth of what the arcs do. */
enum { NEIGHBOURHOOD_SHARE = 24, ARC_SHARE = 3, SET_SHARE = 4, ALL_SHARES = 32 };
/* With several workers: enough that they end together. */
#define BATCHES_PER_WORKER 4

struct batch {
    size_t first_arc, arc_count;
    uint64_t correlations; /* in its neighbourhoods */
};

struct job {
    const struct pc_batch_source *source;
    struct pc_level *level;
    UMT_VEC(struct batch) batches;
};

static uint64_t budget_needed(struct batch batch, uint32_t set_size)
{
    uint64_t neighbourhoods =
        umt_ceil_div(batch.correlations * sizeof(double), NEIGHBOURHOOD_SHARE);
    uint64_t arcs = umt_ceil_div(batch.arc_count * sizeof(struct pc_arc), ARC_SHARE);
    uint64_t sets = umt_ceil_div(batch.arc_count * set_size * sizeof(uint32_t), SET_SHARE);
    return ALL_SHARES * UMT_MAX(neighbourhoods, UMT_MAX(arcs, sets));
}

static struct batch with_centre(struct batch batch, uint64_t degree)
{
    batch.arc_count += degree;
    batch.correlations += degree * (degree + 1);
    return batch;
}

static void require_room(const struct job *job, const struct pc_arc *arc)
{
    uint64_t needed = budget_needed(with_centre((struct batch){0}, arc->degree), job->level->size);
    if (job->source->on_host && needed > job->source->budget)
        umt_die("variable %u has %u neighbours at level %u, for which a worker needs %s; raise "
                "--device-budget, or lower --alpha or --max-level",
                arc->centre, arc->degree, job->level->size, umt_size_label(needed).text);
}

/* Also gives each arc its neighbourhood's place in its batch. */
static void cut_batches(struct job *job, size_t most_arcs)
{
    struct pc_level *level = job->level;
    struct batch batch = {0};
    for (size_t first = 0; first < level->arc_count; first += level->arcs[first].degree) {
        uint32_t degree = level->arcs[first].degree;
        require_room(job, &level->arcs[first]);
        bool fits = budget_needed(with_centre(batch, degree), level->size) <= job->source->budget;
        if (batch.arc_count && (!fits || batch.arc_count >= most_arcs)) {
            umt_vec_push(&job->batches, batch);
            batch = (struct batch){.first_arc = first};
        }
        for (size_t arc = first; arc < first + degree; arc++)
            level->arcs[arc].neighbourhood = batch.correlations;
        batch = with_centre(batch, degree);
    }
    umt_vec_push(&job->batches, batch);
}

static void upload_neighbourhoods(struct pc_worker *worker, const struct job *job,
                                  struct batch batch, double *neighbourhoods)
{
    double *gathered = umt_calloc(batch.correlations, sizeof *gathered);
#pragma omp parallel for schedule(dynamic, 256)
    for (size_t arc = batch.first_arc; arc < batch.first_arc + batch.arc_count; arc++)
        pc_gather_row(job->level->arcs + arc, job->source->on_host, job->source->variables,
                      gathered, 0, 1);
    pc_worker_copy(worker, neighbourhoods, gathered, batch.correlations, sizeof *gathered);
    UMT_CUDA(cudaStreamSynchronize(worker->stream));
    free(gathered);
}

static void test_batch(struct pc_worker *worker, size_t item, void *context)
{
    const struct job *job = context;
    const struct pc_level *level = job->level;
    struct batch batch = job->batches.items[item];
    size_t first = batch.first_arc, count = batch.arc_count;
    size_t set_bytes = level->size * sizeof *level->sets;

    struct pc_level part = {.size = level->size, .test = level->test, .arc_count = count};
    part.arcs = pc_worker_reserve(worker, PC_ARCS, count, sizeof *part.arcs);
    part.sets = pc_worker_reserve(worker, PC_SETS, count, set_bytes);
    part.p_values = pc_worker_reserve(worker, PC_SET_P_VALUES, count, sizeof *part.p_values);
    double *neighbourhoods =
        pc_worker_reserve(worker, PC_NEIGHBOURHOODS, batch.correlations, sizeof(double));

    pc_worker_copy(worker, part.arcs, level->arcs + first, count, sizeof *part.arcs);
    if (job->source->on_host)
        upload_neighbourhoods(worker, job, batch, neighbourhoods);
    else
        pc_launch_gather(&part, job->source->on_gpu[worker->number], job->source->variables,
                         neighbourhoods, worker->stream);
    pc_launch_test_given_sets(&part, neighbourhoods, worker->stream);
    pc_worker_copy(worker, level->sets + first * level->size, part.sets, count, set_bytes);
    pc_worker_copy(worker, level->p_values + first, part.p_values, count, sizeof *part.p_values);
}

void pc_batches_test(struct pc_team *team, const struct pc_batch_source *source,
                     struct pc_level *level)
{
    struct job job = {.source = source, .level = level};
    size_t least_batches = team->count > 1 ? BATCHES_PER_WORKER * team->count : 1;
    cut_batches(&job, umt_ceil_div(level->arc_count, least_batches));
    pc_team_drain(team, "separating sets", job.batches.count, test_batch, &job);
    umt_vec_free(&job.batches);
}
