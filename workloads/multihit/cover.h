/* cover.h: the greedy weighted set cover. Each step takes the best combination, and sets aside the
 * tumours that carry it; normals always stay. It ends when no tumour is left with enough genes. */
#pragma once

#include "support/vec.h"
#include "workloads/multihit/search.h"

struct mh_step {
    uint32_t genes[MH_MOST_HITS]; /* the first `hits`, rising */
    uint32_t tp, fp;              /* the tumours left, and the normals, that have them all */
    uint32_t tumors_before;       /* left before this step */
    uint64_t ties;                /* 0 if no search found it */
};

struct mh_cover {
    const struct mh_cohort *cohort;
    uint32_t hits;
    UMT_VEC(struct mh_step) steps;
    bool *covered;         /* for each tumour */
    uint32_t *order;       /* the covered tumours, step by step */
    struct mh_matrix left; /* the other tumours */
    uint32_t left_count;
    bool splice;
};

struct mh_cover mh_cover_start(const struct mh_cohort *cohort, const struct mh_method *method);
/* Takes a step that is already known. */
void mh_cover_add(struct mh_cover *cover, const uint32_t *genes, uint64_t ties);
/* The same, but false if no tumour that is left carries these genes. */
bool mh_cover_take(struct mh_cover *cover, const uint32_t *genes, uint64_t ties);
/* Finds the next step and takes it. False if there is none. */
bool mh_cover_extend(struct mh_cover *cover, struct mh_search *search);
void mh_cover_free(struct mh_cover *cover);
