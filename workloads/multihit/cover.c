#include "workloads/multihit/cover.h"

#include <umtune.h>

struct mh_cover mh_cover_start(const struct mh_cohort *cohort, const struct mh_method *method)
{
    struct mh_cover cover = {.cohort = cohort,
                             .hits = method->hits,
                             .covered = umt_calloc(cohort->tumors.samples, sizeof(bool)),
                             .order = umt_calloc(cohort->tumors.samples, sizeof(uint32_t)),
                             .left_count = cohort->tumors.samples,
                             .splice = method->splice};
    cover.left = mh_matrix_select(&cohort->tumors, cover.covered, false, cover.splice);
    return cover;
}

void mh_cover_add(struct mh_cover *cover, const uint32_t *genes, uint64_t ties)
{
    const struct mh_cohort *cohort = cover->cohort;
    struct mh_step step = {.tp = mh_matrix_carriers(&cover->left, genes, cover->hits, NULL),
                           .fp = mh_matrix_carriers(&cohort->normals, genes, cover->hits, NULL),
                           .tumors_before = cover->left_count,
                           .ties = ties};
    memcpy(step.genes, genes, cover->hits * sizeof *genes);
    umt_vec_push(&cover->steps, step);
    bool *carries = umt_calloc(cohort->tumors.samples, sizeof *carries);
    mh_matrix_carriers(&cohort->tumors, genes, cover->hits, carries);
    uint32_t *next = cover->order + (cohort->tumors.samples - cover->left_count);
    for (uint32_t tumor = 0; tumor < cohort->tumors.samples; tumor++)
        if (carries[tumor] && !cover->covered[tumor]) {
            cover->covered[tumor] = true;
            *next++ = tumor;
        }
    free(carries);
    free(cover->left.bits);
    cover->left = mh_matrix_select(&cohort->tumors, cover->covered, false, cover->splice);
    cover->left_count -= step.tp;
}

bool mh_cover_take(struct mh_cover *cover, const uint32_t *genes, uint64_t ties)
{
    if (!mh_matrix_carriers(&cover->left, genes, cover->hits, NULL))
        return false;
    mh_cover_add(cover, genes, ties);
    return true;
}

static int32_t last_score(const struct mh_cover *cover)
{
    if (cover->steps.count == 0)
        return INT32_MAX;
    const struct mh_step *last = &cover->steps.items[cover->steps.count - 1];
    return (int32_t)last->tp - MH_NORMAL_PENALTY * (int32_t)last->fp;
}

bool mh_cover_extend(struct mh_cover *cover, struct mh_search *search)
{
    if (cover->left_count == 0)
        return false;
    double tumors = cover->cohort->tumors.samples;
    search->share_before = 1 - cover->left_count / tumors;
    search->share_after = search->share_before + 1 / tumors;
    umtune_phase_begin("search");
    struct mh_best best = mh_search_best(search, &cover->left, last_score(cover));
    umtune_phase_end();
    return best.ties > 0 &&
           mh_cover_take(cover, best.genes + MH_MOST_HITS - cover->hits, best.ties);
}

void mh_cover_free(struct mh_cover *cover)
{
    umt_vec_free(&cover->steps);
    free(cover->covered);
    free(cover->order);
    free(cover->left.bits);
}
