/* multihit_agreement cpu|gpu: covers seeded cohorts with every method on that device, and compares
 * each with the CPU's plainest exhaustive search. It is one process, as a GPU is slow to start. */
#include <stdio.h>

#include "support/numbers.h"
#include "workloads/common/workload.h"
#include "workloads/multihit/cover.h"

#define MOST_STEPS 6

static const struct {
    const char *spec;
    uint32_t most_hits;
} cohorts[] = {
    {"genes=5,tumors=1,normals=0,rate=1", 5},
    {"genes=14,tumors=130,normals=70,rate=0.6,planted=0", 5},
    {"genes=20,tumors=9,normals=3,rate=0.5,planted=2", 5},
    {"genes=11,tumors=2200,normals=2100,rate=0.1,planted=5", 4}, /* rows longer than a warp */
    {"genes=75,tumors=5,normals=4,rate=0.6,planted=0", 3},       /* lists longer than a warp */
    {"genes=300,tumors=70,normals=0,rate=0.01", 2},
};

static const struct {
    struct mh_method method;
    enum mh_reduction reduction;
} variants[] = {
    {{.scheme = MH_PRUNED, .parts = 1, .splice = true}, MH_REDUCE_BY_BLOCK},
    {{.scheme = MH_PRUNED, .parts = 3}, MH_REDUCE_BY_THREAD},
    {{.scheme = MH_3X1, .parts = 1, .prefetched_rows = 4, .splice = true}, MH_REDUCE_BY_BLOCK},
    {{.scheme = MH_3X1, .parts = 2, .scheduler = MH_EQUI_DISTANCE}, MH_REDUCE_BY_THREAD},
    {{.scheme = MH_3X1, .parts = 7, .prefetched_rows = 1}, MH_REDUCE_BY_BLOCK},
    {{.scheme = MH_2X2, .parts = 3, .prefetched_rows = 2, .splice = true}, MH_REDUCE_BY_BLOCK},
};

static struct mh_engine *engine_on(const char *device, enum mh_reduction reduction)
{
#if UMTUNE_CUDA
    if (!strcmp(device, "gpu"))
        return mh_engine_gpu(reduction);
#endif
    (void)reduction;
    if (strcmp(device, "cpu") != 0)
        umt_die("this build has no device '%s'", device);
    return mh_engine_cpu();
}

static struct mh_cover cover_with(const struct mh_cohort *cohort, struct mh_method method,
                                  struct mh_engine *engine)
{
    struct umt_error err;
    struct mh_search search;
    if (!mh_search_init(&search, method, (struct mh_ranks){.count = 1}, engine, &cohort->normals,
                        &err))
        umt_die("%s", err.message);
    struct mh_cover cover = mh_cover_start(cohort, &method);
    while (cover.steps.count < MOST_STEPS && mh_cover_extend(&cover, &search))
        continue;
    mh_search_free(&search);
    return cover;
}

static bool same_steps(const struct mh_cover *a, const struct mh_cover *b)
{
    bool same = a->steps.count == b->steps.count;
    for (size_t i = 0; same && i < a->steps.count; i++)
        same = !memcmp(&a->steps.items[i], &b->steps.items[i], sizeof(struct mh_step));
    return same;
}

/* Returns the steps that were compared. */
static size_t compare_variants(const char *device, const char *spec, uint32_t hits)
{
    struct umt_error err;
    struct mh_cohort cohort;
    if (!mh_cohort_generate(spec, &cohort, &err))
        umt_die("%s", err.message);
    struct mh_method plain = {.hits = hits, .parts = 1, .scheme = MH_3X1};
    struct mh_cover expected = cover_with(&cohort, plain, mh_engine_cpu());
    size_t steps = 0;
    for (size_t i = 0; i < UMT_COUNT(variants); i++) {
        struct mh_method method = variants[i].method;
        method.hits = hits;
        struct mh_cover cover =
            cover_with(&cohort, method, engine_on(device, variants[i].reduction));
        if (!same_steps(&cover, &expected))
            umt_die("variant %zu differs on %s with %u hits", i, spec, hits);
        steps += cover.steps.count;
        mh_cover_free(&cover);
    }
    mh_cover_free(&expected);
    mh_cohort_free(&cohort);
    return steps;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        umt_die("give cpu or gpu");
    size_t steps = 0;
    for (size_t i = 0; i < UMT_COUNT(cohorts); i++)
        for (uint32_t hits = 2; hits <= cohorts[i].most_hits; hits++)
            steps += compare_variants(argv[1], cohorts[i].spec, hits);
    printf("%zu steps agree\n", steps);
    return 0;
}
