/* mutations.h: read a file of mutations, a line at a time, as a MAF file may hold gigabytes.
 *
 * Its first rows show which of three forms it has:
 *
 *     Hugo_Symbol ... Variant_Classification ... Tumor_Sample_Barcode     a header, as in MAF
 *     TP53 patient-7                                                      a list without one
 *     17 309 -1 55 254        a combined matrix: genes, samples, -1, tumours, normals; then a row
 *                             "GENE-NUMBER SAMPLE-NUMBER 0|1 GENE SAMPLE" for each pair, with the
 *                             tumours numbered first */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

struct mh_mutation {
    uint32_t gene, sample; /* numbered in order of first sight */
};

/* The tumours, or the normals. */
struct mh_side {
    struct umt_names samples;
    UMT_VEC(struct mh_mutation) mutations;
};

struct mh_mutations {
    struct umt_names genes;
    struct mh_side tumors, normals;
};

/* Adds to `side`, which is one of `found`'s; a combined matrix adds to both. */
bool mh_mutations_read(const char *path, struct mh_mutations *found, struct mh_side *side,
                       bool may_be_combined, struct umt_error *err);
