/* classifier.h: how well a cover tells tumours from normals that it has not seen.
 *
 * A sample is called a tumour if it has all the genes of any one combination. */
#pragma once

#include "workloads/multihit/cover.h"

struct mh_test_set {
    struct mh_matrix tumors, normals;
};

/* The share of right calls, and its 95% Wilson interval. All three are NaN without samples. */
struct mh_rate {
    uint32_t right, samples;
    double value, low, high;
};

struct mh_accuracy {
    struct mh_rate sensitivity, specificity;
};

/* Moves a random quarter of the tumours, and of the normals, out of the cohort. */
struct mh_test_set mh_test_set_split(struct mh_cohort *cohort, uint64_t seed);
void mh_test_set_free(struct mh_test_set *test);

struct mh_accuracy mh_classify(const struct mh_cover *cover, const struct mh_test_set *test);
