/* The numbering of gene sets, and the schedules built on it. */
#include "support/numbers.h"
#include "tests/unit.h"
#include "workloads/common/random.h"
#include "workloads/multihit/exhaustive.h"
#include "workloads/multihit/schedule.h"

static __uint128_t wide_choose(uint32_t n, uint32_t k)
{
    __uint128_t ways = n >= k;
    for (uint32_t i = 0; ways && i < k; i++)
        ways = ways * (n - i) / (i + 1);
    return ways;
}

static void choose_is_exact_until_it_saturates(void **state)
{
    (void)state;
    for (uint32_t k = 0; k <= MH_MOST_HITS; k++)
        for (uint32_t n = 0; n <= MH_MOST_GENES; n += 1 + n / 20000 * 7)
            assert_int_equal(mh_choose(n, k), UMT_MIN(wide_choose(n, k), UINT64_MAX));
}

static void assert_round_trip(uint64_t index, uint32_t size, uint32_t gene_count)
{
    struct mh_pass pass = {.tumors.genes = gene_count, .hits = size + 1, .inner_loops = 1};
    uint32_t places[MH_MOST_HITS], *genes = places + MH_LAST - size;
    mh_fixed_genes(&pass, index, places);
    __uint128_t rank = 0;
    for (uint32_t i = 0; i < size; i++) {
        assert_true(genes[i] < (i + 1 < size ? genes[i + 1] : gene_count));
        rank += wide_choose(genes[i], i + 1);
    }
    assert_true(rank == index);
}

static void index_is_exact_at_its_largest_values(void **state)
{
    (void)state;
    /* For four genes, the most whose sets 64 bits can number. */
    const uint32_t most_genes[] = {0, MH_MOST_GENES, MH_MOST_GENES, MH_MOST_GENES, 145056};
    assert_true(wide_choose(most_genes[4] + 1, 4) > UINT64_MAX);
    struct umt_random random = {1};
    for (uint32_t size = 1; size < MH_MOST_HITS; size++) {
        uint32_t genes = most_genes[size];
        for (uint32_t last = genes - 2000; last < genes; last++) {
            assert_round_trip(mh_choose(last, size), size, genes);
            assert_round_trip(mh_choose(last + 1, size) - 1, size, genes);
            assert_round_trip(umt_random_below(&random, mh_choose(genes, size)), size, genes);
        }
        assert_round_trip(0, size, genes);
    }
}

static void ties_saturate(void **state)
{
    (void)state;
    struct mh_best best = {UINT64_MAX - 1, 7, {0, 0, 0, 2, 3}};
    mh_best_merge(&best, (struct mh_best){5, 7, {0, 0, 0, 1, 9}});
    assert_int_equal(best.ties, UINT64_MAX);
    assert_int_equal(best.genes[3], 1);
}

static uint64_t count_work(const struct mh_pass *pass, uint64_t first, uint64_t end)
{
    uint64_t work = 0;
    for (uint64_t task = first; task < end; task++) {
        uint32_t genes[MH_MOST_HITS];
        mh_fixed_genes(pass, task, genes);
        work += mh_choose(pass->tumors.genes - 1 - genes[MH_LAST - pass->inner_loops],
                          pass->inner_loops);
    }
    return work;
}

static void parts_hold_all_the_work_that_they_claim(void **state)
{
    (void)state;
    struct umt_random random = {2};
    for (int trial = 0; trial < 300; trial++) {
        uint32_t fixed = 1 + umt_random_below(&random, 3), inner = 1 + umt_random_below(&random, 2);
        uint32_t genes = 1 + umt_random_below(&random, 24),
                 parts = 1 + umt_random_below(&random, 40);
        struct mh_pass pass = {.tumors.genes = genes, .hits = fixed + inner, .inner_loops = inner};
        struct mh_schedule schedule = mh_schedule_make(trial % 2, genes, fixed, inner, parts);
        uint64_t all = 0;
        for (uint32_t part = 0; part < parts; part++) {
            assert_true(schedule.starts[part] <= schedule.starts[part + 1]);
            assert_int_equal(schedule.work[part],
                             count_work(&pass, schedule.starts[part], schedule.starts[part + 1]));
            all += schedule.work[part];
        }
        assert_int_equal(all, mh_choose(genes, fixed + inner));
        mh_schedule_free(&schedule);
    }
}

static double imbalance(enum mh_scheduler scheduler, uint32_t genes, uint32_t fixed, uint32_t inner)
{
    struct mh_schedule schedule = mh_schedule_make(scheduler, genes, fixed, inner, 6000);
    double value = mh_schedule_imbalance(&schedule);
    mh_schedule_free(&schedule);
    return value;
}

static void equal_areas_are_even_for_6000_parts(void **state)
{
    (void)state;
    const uint32_t gene_counts[] = {5296, 19411};
    for (size_t i = 0; i < UMT_COUNT(gene_counts); i++) {
        assert_true(imbalance(MH_EQUI_AREA, gene_counts[i], 3, 1) < 0.01);
        assert_true(imbalance(MH_EQUI_AREA, gene_counts[i], 2, 2) < 0.01);
        assert_true(imbalance(MH_EQUI_DISTANCE, gene_counts[i], 3, 1) > 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(choose_is_exact_until_it_saturates),
        cmocka_unit_test(index_is_exact_at_its_largest_values),
        cmocka_unit_test(ties_saturate),
        cmocka_unit_test(parts_hold_all_the_work_that_they_claim),
        cmocka_unit_test(equal_areas_are_even_for_6000_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
