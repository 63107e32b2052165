/* How far the pointers into one allocation are taken to reach. */
#include "plans/extents.h"
#include "support/numbers.h"
#include "tests/unit.h"

#define BASE (16 * UMT_GIB)
#define PART_BYTES (64 * UMT_MIB)

enum { PARTS = 8, LAYER = 1, OPTIMIZER, THREADS = 1 << 20 };

static bool always(const void *owner, uint64_t allocation, uint64_t address)
{
    (void)owner, (void)allocation, (void)address;
    return true;
}

static struct umt_extent launch(struct umt_extents *extents, uint64_t kernel, uint64_t threads,
                                uint64_t part)
{
    umt_extents_begin_launch(extents, kernel, threads);
    umt_extents_note(extents, 1, BASE, BASE + part * PART_BYTES);
    return umt_extents_guess(extents, BASE + part * PART_BYTES);
}

static void the_parts_of_a_loop_are_closed_from_its_first_pass_on(void **state)
{
    (void)state;
    for (unsigned has_one_kernel = 0; has_one_kernel < 2; has_one_kernel++) {
        struct umt_extents extents = {.holds = always};
        launch(&extents, LAYER, THREADS, 0);
        for (uint64_t step = 1; step < 2 * PARTS - 1; step++) {
            uint64_t part = step % PARTS;
            struct umt_extent extent = has_one_kernel
                                           ? launch(&extents, LAYER, THREADS + part, part)
                                           : launch(&extents, LAYER + part, THREADS, part);
            assert_int_equal(extent.limit, BASE + (part + 1) * PART_BYTES);
            assert_false(extent.is_open);
        }
        umt_extents_free(&extents);
    }
}

static void a_step_holds_for_all_its_launches_until_the_next_is_overdue(void **state)
{
    (void)state;
    enum { LAUNCHES = 3 };
    struct umt_extents extents = {.holds = always};
    for (unsigned i = 0; i < LAUNCHES; i++)
        launch(&extents, LAYER + i, THREADS, 0);
    for (unsigned i = 0; i < LAUNCHES; i++)
        assert_int_equal(launch(&extents, LAYER + i, THREADS, 1).limit, BASE + 2 * PART_BYTES);
    assert_int_equal(launch(&extents, LAYER, THREADS, 1).limit, UINT64_MAX);
    umt_extents_free(&extents);
}

static void a_pass_over_all_the_parts_is_open(void **state)
{
    (void)state;
    struct umt_extents extents = {.holds = always};
    for (uint64_t part = 0; part < PARTS; part++)
        launch(&extents, LAYER, THREADS, part);
    struct umt_extent extent = launch(&extents, OPTIMIZER, (uint64_t)PARTS * THREADS, 0);
    assert_int_equal(extent.limit, BASE + PART_BYTES);
    assert_true(extent.is_open);
    umt_extents_free(&extents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_of_a_loop_are_closed_from_its_first_pass_on),
        cmocka_unit_test(a_step_holds_for_all_its_launches_until_the_next_is_overdue),
        cmocka_unit_test(a_pass_over_all_the_parts_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
