/* mutations.h: read a file of mutations, a line at a time, as a MAF file may hold gigabytes. */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"
#include "workloads/multihit/layout.h"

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
bool mh_mutations_read(const char *path, const struct mh_read_opts *opts,
                       struct mh_mutations *found, struct mh_side *side, bool may_be_combined,
                       struct umt_error *err);
