#include "workloads/multihit/cohort.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"

#define DROPPED UINT32_MAX

struct mh_matrix mh_matrix_new(uint32_t genes, uint32_t samples)
{
    struct mh_matrix matrix = {NULL, genes, samples, umt_ceil_div(samples, 64)};
    matrix.bits = umt_calloc(mh_matrix_length(&matrix), sizeof *matrix.bits);
    return matrix;
}

uint32_t mh_matrix_count(const struct mh_matrix *matrix, uint32_t gene)
{
    return mh_matrix_carriers(matrix, &gene, 1, NULL);
}

uint32_t mh_matrix_carriers(const struct mh_matrix *matrix, const uint32_t *genes, uint32_t count,
                            bool *marks)
{
    uint32_t carriers = 0;
    for (uint32_t word = 0; word < matrix->words; word++) {
        uint64_t bits = *mh_word(matrix, word, genes[0]);
        for (uint32_t i = 1; i < count; i++)
            bits &= *mh_word(matrix, word, genes[i]);
        carriers += mh_popcount(bits);
        for (; marks && bits; bits &= bits - 1)
            marks[word * 64 + __builtin_ctzll(bits)] = true;
    }
    return carriers;
}

struct mh_matrix mh_matrix_select(const struct mh_matrix *matrix, const bool *marks, bool kept,
                                  bool splice)
{
    uint32_t *places = umt_calloc(matrix->samples, sizeof *places), samples = 0;
    for (uint32_t sample = 0; sample < matrix->samples; sample++) {
        places[sample] = marks[sample] == kept ? samples : DROPPED;
        samples += marks[sample] == kept || !splice;
    }
    struct mh_matrix copy = mh_matrix_new(matrix->genes, samples);
    for (uint32_t word = 0; word < matrix->words; word++)
        for (uint32_t gene = 0; gene < matrix->genes; gene++)
            for (uint64_t bits = *mh_word(matrix, word, gene); bits; bits &= bits - 1) {
                uint32_t place = places[word * 64 + __builtin_ctzll(bits)];
                if (place != DROPPED)
                    mh_matrix_set(&copy, gene, place);
            }
    free(places);
    return copy;
}

bool mh_cohort_fits(uint64_t genes, uint64_t tumors, uint64_t normals, struct umt_error *err)
{
    if (genes > MH_MOST_GENES || tumors > MH_MOST_SAMPLES || normals > MH_MOST_SAMPLES ||
        genes * (tumors + normals) / 8 > MH_MOST_MATRIX_BYTES)
        return umt_fail(err,
                        "%" PRIu64 " genes, %" PRIu64 " tumours and %" PRIu64 " normals are too "
                        "many; the most is %d genes, %d samples of a kind, and %s of bits",
                        genes, tumors, normals, MH_MOST_GENES, MH_MOST_SAMPLES,
                        umt_size_label(MH_MOST_MATRIX_BYTES).text);
    return true;
}

static uLong add_matrix(uLong sum, const struct mh_matrix *matrix)
{
    sum = crc32_z(sum, (const Bytef *)&matrix->samples, sizeof matrix->samples);
    return crc32_z(sum, (const Bytef *)matrix->bits, mh_matrix_length(matrix) * sizeof(uint64_t));
}

uint32_t mh_cohort_checksum(const struct mh_cohort *cohort)
{
    uLong sum = 0;
    for (uint32_t gene = 0; gene < cohort->tumors.genes; gene++) {
        const char *name = cohort->gene_names[gene];
        sum = crc32_z(sum, (const Bytef *)name, strlen(name) + 1);
    }
    return add_matrix(add_matrix(sum, &cohort->tumors), &cohort->normals);
}

void mh_cohort_free(struct mh_cohort *cohort)
{
    for (uint32_t gene = 0; gene < cohort->tumors.genes; gene++)
        free(cohort->gene_names[gene]);
    free((void *)cohort->gene_names);
    for (uint32_t tumor = 0; tumor < cohort->tumors.samples; tumor++)
        free(cohort->tumor_names[tumor]);
    free((void *)cohort->tumor_names);
    free(cohort->tumors.bits);
    free(cohort->normals.bits);
    *cohort = (struct mh_cohort){0};
}
