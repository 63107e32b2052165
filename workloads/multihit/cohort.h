/* cohort.h: which genes are mutated in which tumours and normals, a bit for each.
 *
 * Genes and samples are numbered in the byte order of their names, so the order of a file's rows
 * never matters. A gene that no tumour has can join no combination, and is left out. */
#pragma once

#include "support/error.h"
#include "workloads/multihit/portable.h"

UMT_BEGIN_C

#define MH_MOST_GENES 1000000
#define MH_MOST_SAMPLES 1000000
#define MH_MOST_MATRIX_BYTES (UINT64_C(4) << 30)

/* A gene's row is `words` words of 64 samples. Word w of all genes stands together, so that
 * neighbouring GPU threads read neighbouring addresses. */
struct mh_matrix {
    uint64_t *bits;
    uint32_t genes, samples, words;
};

struct mh_cohort {
    char **gene_names, **tumor_names;
    struct mh_matrix tumors, normals; /* over the same genes */
};

MH_INLINE uint64_t *mh_word(const struct mh_matrix *matrix, uint32_t word, uint32_t gene)
{
    return matrix->bits + (size_t)word * matrix->genes + gene;
}

MH_INLINE size_t mh_matrix_length(const struct mh_matrix *matrix)
{
    return (size_t)matrix->words * matrix->genes;
}

MH_INLINE void mh_matrix_set(struct mh_matrix *matrix, uint32_t gene, uint32_t sample)
{
    *mh_word(matrix, sample / 64, gene) |= UINT64_C(1) << sample % 64;
}

/* A matrix of zeros, within the limits that mh_cohort_fits checks. Free its `bits`. */
struct mh_matrix mh_matrix_new(uint32_t genes, uint32_t samples);
/* The samples in which a gene is mutated. */
uint32_t mh_matrix_count(const struct mh_matrix *matrix, uint32_t gene);
/* Returns how many samples have all these genes, and marks them in `marks` unless it is NULL. */
uint32_t mh_matrix_carriers(const struct mh_matrix *matrix, const uint32_t *genes, uint32_t count,
                            bool *marks);
/* A copy with only the samples whose mark is `kept`. With `splice` the rest close up, and the rows
 * get shorter (BitSplicing); without, they turn to zeros. */
struct mh_matrix mh_matrix_select(const struct mh_matrix *matrix, const bool *marks, bool kept,
                                  bool splice);

bool mh_cohort_fits(uint64_t genes, uint64_t tumors, uint64_t normals, struct umt_error *err);
struct mh_read_opts;
struct umt_names;
/* Each path is a MAF file or a gene-sample list. `normal_path` may be NULL, and must be if
 * `tumor_path` is a combined matrix. `opts` has one item for each. The genes in `wanted`,
 * which may be NULL, stay though no tumour has them. */
bool mh_cohort_read(const char *tumor_path, const char *normal_path,
                    const struct mh_read_opts *opts, const struct umt_names *wanted,
                    struct mh_cohort *cohort, struct umt_error *err);
bool mh_cohort_generate(const char *spec, struct mh_cohort *cohort, struct umt_error *err);
/* Changes with any name or bit. Checkpoints store it, so its definition is fixed. */
uint32_t mh_cohort_checksum(const struct mh_cohort *cohort);
void mh_cohort_free(struct mh_cohort *cohort);

UMT_END_C
