/* Turns the mutations that files list into a cohort's bit matrices. */
#include <fnmatch.h>

#include "workloads/common/messages.h"
#include "workloads/common/names.h"
#include "workloads/multihit/cohort.h"
#include "workloads/multihit/mutations.h"

static struct mh_matrix pack(const struct mh_side *side, const struct umt_sorted_names *genes,
                             const struct umt_sorted_names *samples)
{
    struct mh_matrix matrix = mh_matrix_new(genes->count, samples->count);
    umt_vec_each (mutation, &side->mutations)
        if (genes->places[mutation->gene] != SIZE_MAX)
            mh_matrix_set(&matrix, genes->places[mutation->gene],
                          samples->places[mutation->sample]);
    return matrix;
}

/* The first `wanted` genes stay in any case. */
static bool build_cohort(const struct mh_mutations *found, size_t wanted, struct mh_cohort *cohort,
                         struct umt_error *err)
{
    bool *kept = umt_calloc(found->genes.count, sizeof *kept);
    memset(kept, true, wanted);
    for (size_t i = 0; i < found->tumors.mutations.count; i++)
        kept[found->tumors.mutations.items[i].gene] = true;
    size_t gene_count = 0;
    for (size_t gene = 0; gene < found->genes.count; gene++)
        gene_count += kept[gene];
    bool fits =
        mh_cohort_fits(gene_count, found->tumors.samples.count, found->normals.samples.count, err);
    if (fits) {
        struct umt_sorted_names genes = umt_names_sort(&found->genes, kept);
        struct umt_sorted_names tumors = umt_names_sort(&found->tumors.samples, NULL);
        struct umt_sorted_names normals = umt_names_sort(&found->normals.samples, NULL);
        *cohort =
            (struct mh_cohort){genes.names, tumors.names, pack(&found->tumors, &genes, &tumors),
                               pack(&found->normals, &genes, &normals)};
        umt_name_list_free(normals.names);
        free(genes.places);
        free(tumors.places);
        free(normals.places);
    }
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
        umt_check_names("genes", found.genes.names, found.genes.count);
        umt_check_names("tumours", found.tumors.samples.names, found.tumors.samples.count);
        umt_check_names("normals", found.normals.samples.names, found.normals.samples.count);
        warn_of_dates(&found.genes);
        warn_of_unrelated_normals(&cohort->normals);
    }
    umt_names_free(&found.genes);
    side_free(&found.tumors);
    side_free(&found.normals);
    return ok;
}
