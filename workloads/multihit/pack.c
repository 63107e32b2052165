/* Turns the mutations that files list into a cohort's bit matrices. */
#include <fnmatch.h>

#include "workloads/common/messages.h"
#include "workloads/multihit/cohort.h"
#include "workloads/multihit/mutations.h"

#define LEFT_OUT UINT32_MAX

static int compare_by_name(const void *a, const void *b, void *names)
{
    return strcmp(((char **)names)[*(const uint32_t *)a], ((char **)names)[*(const uint32_t *)b]);
}

/* Each name's place in byte order, among the `kept` (NULL: all); LEFT_OUT for the others. */
static uint32_t *places_by_name(const struct umt_names *names, const bool *kept, uint32_t *count)
{
    uint32_t *order = umt_calloc(names->count, sizeof *order);
    uint32_t *places = umt_calloc(names->count, sizeof *places);
    for (size_t i = 0; i < names->count; i++)
        order[i] = i;
    qsort_r(order, names->count, sizeof *order, compare_by_name, (void *)names->names);
    *count = 0;
    for (size_t i = 0; i < names->count; i++)
        places[order[i]] = !kept || kept[order[i]] ? (*count)++ : LEFT_OUT;
    free(order);
    return places;
}

static struct mh_matrix pack(const struct mh_side *side, const uint32_t *gene_places,
                             uint32_t genes)
{
    uint32_t samples, *sample_places = places_by_name(&side->samples, NULL, &samples);
    struct mh_matrix matrix = mh_matrix_new(genes, samples);
    for (size_t i = 0; i < side->mutations.count; i++) {
        struct mh_mutation mutation = side->mutations.items[i];
        if (gene_places[mutation.gene] != LEFT_OUT)
            mh_matrix_set(&matrix, gene_places[mutation.gene], sample_places[mutation.sample]);
    }
    free(sample_places);
    return matrix;
}

static char **names_in_order(const struct umt_names *names, const bool *kept)
{
    uint32_t count, *places = places_by_name(names, kept, &count);
    char **sorted = (char **)umt_calloc(count, sizeof *sorted);
    for (size_t i = 0; i < names->count; i++)
        if (places[i] != LEFT_OUT)
            sorted[places[i]] = umt_strdup(names->names[i]);
    free(places);
    return sorted;
}

/* The first `wanted` genes stay in any case. */
static bool build_cohort(const struct mh_mutations *found, size_t wanted, struct mh_cohort *cohort,
                         struct umt_error *err)
{
    bool *kept = umt_calloc(found->genes.count, sizeof *kept);
    memset(kept, true, wanted);
    for (size_t i = 0; i < found->tumors.mutations.count; i++)
        kept[found->tumors.mutations.items[i].gene] = true;
    uint32_t genes, *places = places_by_name(&found->genes, kept, &genes);
    bool fits =
        mh_cohort_fits(genes, found->tumors.samples.count, found->normals.samples.count, err);
    if (fits) {
        cohort->gene_names = names_in_order(&found->genes, kept);
        cohort->tumor_names = names_in_order(&found->tumors.samples, NULL);
        cohort->tumors = pack(&found->tumors, places, genes);
        cohort->normals = pack(&found->normals, places, genes);
    }
    free(places);
    free(kept);
    return fits;
}

/* Spreadsheets turn SEPT2 into 2-Sep, and both MARC1 and MARCH1 into 1-Mar. */
static void warn_of_dates(const struct umt_names *genes)
{
    for (size_t gene = 0; gene < genes->count; gene++)
        if (fnmatch("+([0-9])[-./]@(Feb|Mar|Sep|Oct|Dec|+([0-9])[-./]+([0-9]))", genes->names[gene],
                    FNM_EXTMATCH) == 0) {
            umt_warn("the gene '%s' looks like a date that a spreadsheet made of a name; export "
                     "the genes as text",
                     genes->names[gene]);
            return;
        }
}

static void warn_of_unrelated_normals(const struct mh_matrix *normals)
{
    for (uint32_t gene = 0; gene < normals->genes; gene++)
        if (mh_matrix_count(normals, gene) > 0)
            return;
    if (normals->samples > 0)
        umt_warn("the normals share no gene with the tumours, so they rule nothing out; do both "
                 "files name genes alike, by symbol or by Ensembl id?");
}

static void side_free(struct mh_side *side)
{
    umt_names_free(&side->samples);
    umt_vec_free(&side->mutations);
}

bool mh_cohort_read(const char *tumor_path, const char *normal_path,
                    const struct mh_read_opts *opts, const struct umt_names *wanted,
                    struct mh_cohort *cohort, struct umt_error *err)
{
    struct mh_mutations found = {0};
    size_t wanted_count = wanted ? wanted->count : 0;
    for (size_t i = 0; i < wanted_count; i++)
        umt_names_intern(&found.genes, wanted->names[i]);
    bool ok = mh_mutations_read(tumor_path, &opts[0], &found, &found.tumors, !normal_path, err) &&
              (!normal_path ||
               mh_mutations_read(normal_path, &opts[1], &found, &found.normals, false, err)) &&
              build_cohort(&found, wanted_count, cohort, err);
    if (ok) {
        umt_check_names(tumor_path, cohort->gene_names, cohort->tumors.genes);
        umt_check_names(tumor_path, cohort->tumor_names, cohort->tumors.samples);
        warn_of_dates(&found.genes);
        warn_of_unrelated_normals(&cohort->normals);
    }
    umt_names_free(&found.genes);
    side_free(&found.tumors);
    side_free(&found.normals);
    return ok;
}
