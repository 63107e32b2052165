#include "workloads/multihit/search.h"

#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"

/* Each slice scans the genes after its first one anew, so more than these would not pay. */
#define MOST_SLICES_PER_PART 64

bool mh_search_init(struct mh_search *search, struct mh_method method, struct mh_ranks ranks,
                    struct mh_engine *engine, const struct mh_matrix *normals,
                    struct umt_error *err)
{
    *search = (struct mh_search){.method = method,
                                 .ranks = ranks,
                                 .engine = engine,
                                 .pass = {.normals = *normals, .hits = method.hits},
                                 .part_seconds = umt_calloc(method.parts, sizeof(double))};
    if (method.scheme == MH_PRUNED)
        return true;
    if (mh_choose(normals->genes, method.hits) == UINT64_MAX)
        return umt_fail(err,
                        "%u genes have over 2^64 sets of %u, too many to visit; use --scheme "
                        "pruned",
                        normals->genes, method.hits);
    uint32_t inner_loops = method.scheme == MH_2X2 && method.hits > 2 ? 2 : 1;
    uint32_t fixed_genes = method.hits - inner_loops;
    search->pass.inner_loops = inner_loops;
    search->pass.held_rows = UMT_MIN(method.prefetched_rows, fixed_genes);
    search->schedule =
        mh_schedule_make(method.scheduler, normals->genes, fixed_genes, inner_loops, method.parts);
    return true;
}

void mh_search_free(struct mh_search *search)
{
    search->engine->free(search->engine);
    mh_schedule_free(&search->schedule);
    free(search->part_seconds);
}

/* The size of a pruned task is unknown, so those are dealt out in turn. */
static struct mh_tasks tasks_of_part(const struct mh_search *search, uint32_t part)
{
    const uint64_t *starts = search->schedule.starts;
    if (starts)
        return (struct mh_tasks){starts[part], starts[part + 1] - starts[part], 1};
    uint64_t count = (uint64_t)search->pass.root_count * search->pass.slices;
    uint32_t parts = search->method.parts;
    return (struct mh_tasks){part, count / parts + (part < count % parts), parts};
}

static void show_progress(const struct mh_search *search, uint32_t part, double share_of_part)
{
    uint32_t own_parts = umt_ceil_div(search->method.parts, search->ranks.count);
    uint32_t parts_done = part / search->ranks.count;
    double share = (parts_done + share_of_part) / own_parts;
    if (search->bar)
        umt_progress_update(search->bar, search->share_before +
                                             share * (search->share_after - search->share_before));
}

static void run_part(struct mh_search *search, uint32_t part, struct mh_best *best)
{
    struct mh_engine *engine = search->engine;
    struct mh_tasks tasks = tasks_of_part(search, part);
    uint64_t most = search->pass.inner_loops ? engine->exhaustive_batch : engine->pruned_batch;
    double started = umt_monotonic_seconds();
    for (uint64_t done = 0; done < tasks.count;) {
        struct mh_tasks batch = {tasks.first + done * tasks.stride,
                                 UMT_MIN(most, tasks.count - done), tasks.stride};
        mh_best_merge(best, engine->run(engine, batch));
        done += batch.count;
        show_progress(search, part, (double)done / (double)tasks.count);
    }
    search->part_seconds[part] += umt_monotonic_seconds() - started;
}

static struct mh_best run_pass(struct mh_search *search)
{
    struct mh_best best = mh_best_none();
    search->engine->load(search->engine, &search->pass);
    for (uint32_t part = search->ranks.own; part < search->method.parts;
         part += search->ranks.count)
        run_part(search, part, &best);
    mh_ranks_merge(&best);
    return best;
}

/* The best of the combinations that `need` tumours carry. `counts` has each gene's tumours. */
static struct mh_best run_pruned_pass(struct mh_search *search, const int32_t *counts, int32_t need)
{
    struct mh_pass *pass = &search->pass;
    uint32_t *roots = umt_calloc(pass->tumors.genes, sizeof *roots);
    pass->need = need;
    pass->roots = roots;
    pass->root_count = 0;
    for (uint32_t gene = 0; gene < pass->tumors.genes; gene++)
        if (counts[gene] >= need)
            roots[pass->root_count++] = gene;

    struct mh_best best = mh_best_none();
    if (pass->root_count > 0) {
        uint64_t parts = search->method.parts;
        uint64_t slices = umt_ceil_div(search->engine->wanted_tasks * parts, pass->root_count);
        slices = UMT_MIN(slices, UMT_MIN(MOST_SLICES_PER_PART * parts, pass->root_count));
        pass->slices = pass->hits > 2 ? slices : 1;
        best = run_pass(search);
    }
    free(roots);
    return best;
}

/* A score is at most its combination's tumours. So once a pass finds a score of `need` or more, it
 * has seen every combination that equals or beats it. Until then the need falls, by small steps,
 * as each one costs far more than the last. */
static struct mh_best search_pruned(struct mh_search *search, int32_t likely_score)
{
    const struct mh_matrix *tumors = &search->pass.tumors;
    int32_t *counts = umt_calloc(tumors->genes, sizeof *counts), need = 1;
    for (uint32_t gene = 0; gene < tumors->genes; gene++) {
        counts[gene] = (int32_t)mh_matrix_count(tumors, gene);
        need = UMT_MAX(need, UMT_MIN(counts[gene], likely_score));
    }
    struct mh_best best = run_pruned_pass(search, counts, need);
    while (best.score < need && need > 1) {
        need = UMT_MAX(best.score, need * 3 / 4);
        best = run_pruned_pass(search, counts, need);
    }
    free(counts);
    return best;
}

struct mh_best mh_search_best(struct mh_search *search, const struct mh_matrix *tumors,
                              int32_t likely_score)
{
    search->pass.tumors = *tumors;
    return search->pass.inner_loops ? run_pass(search) : search_pruned(search, likely_score);
}
