/* saved_cover.h: the combinations of an earlier run's -o, to apply them to another cohort. */
#pragma once

#include "support/map.h"
#include "workloads/multihit/cover.h"

struct mh_saved_cover {
    uint32_t hits;
    struct umt_names genes;
    UMT_VEC(uint32_t) members; /* `hits` for each combination, as numbers in `genes` */
};

/* `saved` starts zeroed, and is freed in any case. */
bool mh_saved_cover_read(const char *path, struct mh_saved_cover *saved, struct umt_error *err);
void mh_saved_cover_free(struct mh_saved_cover *saved);

/* Takes each combination as a step. The cohort must have been read with the cover's genes. */
struct mh_cover mh_saved_cover_apply(const struct mh_saved_cover *saved,
                                     const struct mh_cohort *cohort);
