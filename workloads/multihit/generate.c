/* A made-up cohort: chance mutations everywhere, and in each tumour one of a few planted sets. */
#include <stdlib.h>

#include "support/memory.h"
#include "support/text.h"
#include "workloads/common/random.h"
#include "workloads/common/spec.h"
#include "workloads/multihit/cohort.h"
#include "workloads/multihit/combination.h"

struct recipe {
    uint64_t genes, tumors, normals, planted, hits;
    double rate;
    struct umt_random random;
};

/* Gaps between chance mutations are geometric, so the time goes with their number. */
static void scatter(struct mh_matrix *matrix, struct recipe *recipe)
{
    uint64_t cells = (uint64_t)matrix->genes * matrix->samples;
    for (uint64_t cell = 0; recipe->rate > 0; cell++) {
        double gap = log1p(-umt_random_uniform(&recipe->random)) / log1p(-recipe->rate);
        if (gap >= (double)(cells - cell))
            break;
        cell += (uint64_t)gap;
        mh_matrix_set(matrix, cell / matrix->samples, cell % matrix->samples);
    }
}

/* Set p goes into every tumour whose number is p modulo the number of sets. */
static void plant(struct mh_matrix *tumors, struct recipe *recipe)
{
    uint64_t band = recipe->genes / recipe->hits; /* a gene from each band, so they differ */
    for (uint64_t set = 0; set < recipe->planted; set++)
        for (uint64_t hit = 0; hit < recipe->hits; hit++) {
            uint32_t gene = hit * band + umt_random_below(&recipe->random, band);
            for (uint64_t tumor = set; tumor < tumors->samples; tumor += recipe->planted)
                mh_matrix_set(tumors, gene, tumor);
        }
}

bool mh_cohort_generate(const char *spec, struct mh_cohort *cohort, struct umt_error *err)
{
    struct recipe recipe = {1000, 200, 200, .planted = 8, .hits = 3, .rate = 0.02, .random = {1}};
    const struct umt_option keys[] = {
        {"genes", .count = &recipe.genes, .least = MH_MOST_HITS, .most = MH_MOST_GENES},
        {"tumors", .count = &recipe.tumors, .least = 1, .most = MH_MOST_SAMPLES},
        {"normals", .count = &recipe.normals, .most = MH_MOST_SAMPLES},
        {"rate", .number = &recipe.rate, .most = 1},
        {"planted", .count = &recipe.planted, .most = MH_MOST_SAMPLES},
        {"hits", .count = &recipe.hits, .least = 1, .most = MH_MOST_HITS},
        {"seed", .count = &recipe.random.state},
        {0},
    };
    if (!umt_spec_parse("--generate", spec, keys, err) ||
        !mh_cohort_fits(recipe.genes, recipe.tumors, recipe.normals, err))
        return false;
    cohort->gene_names = (char **)umt_calloc(recipe.genes, sizeof *cohort->gene_names);
    for (uint32_t gene = 0; gene < recipe.genes; gene++)
        cohort->gene_names[gene] = umt_format("G%06u", gene);
    cohort->tumor_names = (char **)umt_calloc(recipe.tumors, sizeof *cohort->tumor_names);
    for (uint32_t tumor = 0; tumor < recipe.tumors; tumor++)
        cohort->tumor_names[tumor] = umt_format("T%06u", tumor);
    cohort->tumors = mh_matrix_new(recipe.genes, recipe.tumors);
    cohort->normals = mh_matrix_new(recipe.genes, recipe.normals);
    scatter(&cohort->tumors, &recipe);
    scatter(&cohort->normals, &recipe);
    plant(&cohort->tumors, &recipe);
    return true;
}
