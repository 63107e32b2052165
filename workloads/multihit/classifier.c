#include "workloads/multihit/classifier.h"

#include "workloads/common/random.h"

#define NORMAL_QUANTILE_975 1.959963984540054

/* `names` may be NULL. */
static struct mh_matrix take_quarter(struct mh_matrix *matrix, char **names,
                                     struct umt_random *random)
{
    bool *taken = umt_calloc(matrix->samples, sizeof *taken);
    uint32_t wanted = (matrix->samples + 2) / 4;
    for (uint32_t sample = 0; sample < matrix->samples; sample++) {
        taken[sample] = umt_random_below(random, matrix->samples - sample) < wanted;
        wanted -= taken[sample];
    }
    for (uint32_t sample = 0, kept = 0; names && sample < matrix->samples; sample++) {
        if (taken[sample])
            free(names[sample]);
        else
            names[kept++] = names[sample];
    }
    struct mh_matrix quarter = mh_matrix_select(matrix, taken, true, true);
    struct mh_matrix rest = mh_matrix_select(matrix, taken, false, true);
    free(matrix->bits);
    *matrix = rest;
    free(taken);
    return quarter;
}

struct mh_test_set mh_test_set_split(struct mh_cohort *cohort, uint64_t seed)
{
    struct umt_random random = {seed};
    struct mh_test_set test;
    test.tumors = take_quarter(&cohort->tumors, cohort->tumor_names, &random);
    test.normals = take_quarter(&cohort->normals, NULL, &random);
    return test;
}

void mh_test_set_free(struct mh_test_set *test)
{
    free(test->tumors.bits);
    free(test->normals.bits);
}

static uint32_t called_tumors(const struct mh_cover *cover, const struct mh_matrix *matrix)
{
    bool *called = umt_calloc(matrix->samples, sizeof *called);
    for (size_t i = 0; i < cover->steps.count; i++)
        mh_matrix_carriers(matrix, cover->steps.items[i].genes, cover->hits, called);
    uint32_t count = 0;
    for (uint32_t sample = 0; sample < matrix->samples; sample++)
        count += called[sample];
    free(called);
    return count;
}

static struct mh_rate rate_of(uint32_t right, uint32_t samples)
{
    if (samples == 0)
        return (struct mh_rate){0, 0, NAN, NAN, NAN};
    const double z = NORMAL_QUANTILE_975;
    double value = (double)right / samples, weight = samples + z * z;
    double centre = (right + z * z / 2) / weight;
    double reach = z * sqrt(right * (1 - value) + z * z / 4) / weight;
    return (struct mh_rate){right, samples, value, right ? centre - reach : 0,
                            right < samples ? centre + reach : 1};
}

struct mh_accuracy mh_classify(const struct mh_cover *cover, const struct mh_test_set *test)
{
    uint32_t normals = test->normals.samples;
    return (struct mh_accuracy){rate_of(called_tumors(cover, &test->tumors), test->tumors.samples),
                                rate_of(normals - called_tumors(cover, &test->normals), normals)};
}
