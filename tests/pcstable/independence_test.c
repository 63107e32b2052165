#include "tests/unit.h"

#include "workloads/common/random.h"
#include "workloads/pcstable/independence.h"

enum { UNIVERSE = 9, LARGEST_SIZE = 6 };

static unsigned bits_of(const uint32_t *members, uint32_t size)
{
    unsigned bits = 0;
    for (uint32_t a = 0; a < size; a++)
        bits |= 1u << members[a];
    return bits;
}

/* Colexicographic order is that of the subsets' bit patterns. */
static void check_stride(uint32_t size, uint32_t stride)
{
    uint32_t members[LARGEST_SIZE], rank = 0;
    pc_subset_first(members, size);
    bool in_range = true;
    for (unsigned bits = 0; bits < 1u << UNIVERSE; bits++) {
        if ((uint32_t)__builtin_popcount(bits) != size || rank++ % stride)
            continue;
        assert_true(in_range);
        assert_int_equal(bits_of(members, size), bits);
        in_range = pc_subset_advance(members, size, UNIVERSE, stride);
    }
    assert_false(in_range);
}

static void subsets_advance_by_any_stride(void **state)
{
    (void)state;
    for (uint32_t size = 2; size <= LARGEST_SIZE; size++)
        for (uint32_t stride = 1; stride <= 256; stride++)
            check_stride(size, stride);
}

/* Within 10^-1 to 10^-12 of the value, on either side. */
static double near(struct umt_random *random, double value)
{
    return value * (1 + umt_random_normal(random) * pow(10, -1 - 11 * umt_random_uniform(random)));
}

static double draw_correlation(struct umt_random *random, double adjacent)
{
    const double choices[] = {near(random, adjacent), 1 - fabs(1 - near(random, 1)),
                              umt_random_uniform(random), adjacent / 2};
    double size = fmin(choices[umt_random_below(random, UMT_COUNT(choices))], 1);
    return umt_random_below(random, 2) ? size : -size;
}

static void the_screen_decides_as_double_precision_does(void **state)
{
    (void)state;
    struct umt_random random = {1};
    unsigned separated = 0, trials = 500000;
    for (unsigned trial = 0; trial < trials; trial++) {
        double limit = pow(10, -4 * umt_random_uniform(&random)), adjacent = 0.99 * limit;
        struct pc_screen screen =
            pc_screen_for((struct pc_test){.limit = adjacent}, (struct pc_test){.limit = limit});
        double ik = draw_correlation(&random, adjacent), jk = draw_correlation(&random, adjacent);
        double left_i = 1 - ik * ik, left_j = 1 - jk * jk, spread = sqrt(left_i * left_j);
        double ij = ik * jk + near(&random, trial % 2 ? limit : -limit) * spread;

        bool expected = fmax(fabs(ik), fabs(jk)) > adjacent &&
                        fmin(left_i, left_j) >= PC_LEAST_VARIANCE &&
                        fabs(ij - ik * jk) / spread <= limit;
        bool found = pc_may_separate(&screen, ij, ik, jk) &&
                     pc_settle(&screen, ij, ik, jk, &ij, &ik, &jk) != PC_DEPENDENT;
        assert_int_equal(found, expected);
        separated += found;
    }
    assert_in_range(separated, trials / 4, trials / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subsets_advance_by_any_stride),
        cmocka_unit_test(the_screen_decides_as_double_precision_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
