#include "tracker/launch_cache.h"

#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "tests/unit.h"

static struct umt_launch_cache cache;

static int nothing_is_left(void **state)
{
    (void)state;
    umt_launch_cache_clear(&cache);
    return cache.bytes ? -1 : 0;
}

static void settle(struct umt_cached_launch *cached, struct umt_counts counts)
{
    counts.spans = umt_calloc(counts.span_count, sizeof *counts.spans);
    umt_cached_launch_settle(cached, &counts);
    umt_cached_launch_release(cached);
    free(counts.spans);
}

/* To a launch whose counts may mix. */
static bool is_offered(uint64_t key)
{
    struct umt_cached_launch *found = umt_launch_cache_find(&cache, key, true);
    umt_cached_launch_release(found);
    return found;
}

static void a_repeat_gets_its_counts_though_the_table_was_cleared(void **state)
{
    (void)state;
    struct umt_cached_launch *first = umt_launch_cache_add(&cache, 1, 0, false);
    struct umt_cached_launch *repeat = umt_launch_cache_find(&cache, 1, false);
    umt_launch_cache_clear(&cache);
    settle(first, (struct umt_counts){.span_count = 3, .overflowed = true});
    assert_int_equal(umt_cached_launch_counts(repeat)->span_count, 3);
    assert_true(umt_cached_launch_counts(repeat)->overflowed);
    umt_cached_launch_release(repeat);
}

static void where_counts_may_mix_it_must_have_settled(void **state)
{
    (void)state;
    struct umt_cached_launch *first = umt_launch_cache_add(&cache, 1, 0, false);
    assert_false(is_offered(1));
    assert_null(umt_launch_cache_add(&cache, 1, 0, false));
    settle(first, (struct umt_counts){.span_count = 1});
    assert_true(is_offered(1));
}

static void spoiled_counts_give_way_to_the_next(void **state)
{
    (void)state;
    settle(umt_launch_cache_add(&cache, 1, 0, false), (struct umt_counts){.mixed = true});
    assert_false(is_offered(1));
    settle(umt_launch_cache_add(&cache, 1, 0, false), (struct umt_counts){.overflowed = true});
    assert_false(is_offered(1));
    settle(umt_launch_cache_add(&cache, 1, 0, false), (struct umt_counts){0});
    assert_true(is_offered(1));
}

static void a_thinned_launch_soon_gives_way_even_before_its_counts_come(void **state)
{
    (void)state;
    struct umt_cached_launch *thinned = umt_launch_cache_add(&cache, 1, 0, true), *found;
    unsigned repeats = 0;
    for (; repeats < 100 && (found = umt_launch_cache_find(&cache, 1, false)); repeats++)
        umt_cached_launch_release(found);
    assert_int_equal(repeats, 7);
    settle(umt_launch_cache_add(&cache, 1, 0, false), (struct umt_counts){0});
    settle(thinned, (struct umt_counts){0});
    for (unsigned i = 0; i < 100; i++)
        assert_true(is_offered(1));
}

static void launches_that_never_repeat_keep_the_table_small(void **state)
{
    (void)state;
    for (uint64_t key = 1; key < 20000; key++) {
        settle(umt_launch_cache_add(&cache, key, UMT_GIB, false),
               (struct umt_counts){.span_count = key < 100 ? 16384 : 1});
        assert_true(cache.bytes < 84 * UMT_MIB && cache.by_key.count <= 4096);
    }
}

static void a_long_queue_keeps_it_small_too(void **state)
{
    (void)state;
    struct umt_cached_launch *queued[100];
    for (size_t i = 0; i < UMT_COUNT(queued); i++)
        queued[i] = umt_launch_cache_add(&cache, i, UMT_GIB, false);
    for (size_t i = 0; i < UMT_COUNT(queued); i++)
        settle(queued[i], (struct umt_counts){.span_count = 16384});
    assert_true(cache.bytes < 84 * UMT_MIB);
    assert_true(is_offered(0));
    assert_false(is_offered(UMT_COUNT(queued) - 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_repeat_gets_its_counts_though_the_table_was_cleared,
                                  nothing_is_left),
        cmocka_unit_test_teardown(where_counts_may_mix_it_must_have_settled, nothing_is_left),
        cmocka_unit_test_teardown(spoiled_counts_give_way_to_the_next, nothing_is_left),
        cmocka_unit_test_teardown(a_thinned_launch_soon_gives_way_even_before_its_counts_come,
                                  nothing_is_left),
        cmocka_unit_test_teardown(launches_that_never_repeat_keep_the_table_small, nothing_is_left),
        cmocka_unit_test_teardown(a_long_queue_keeps_it_small_too, nothing_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
