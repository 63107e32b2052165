#include "plans/placement.h"
#include "plans/size_profile.h"
#include "support/numbers.h"
#include "tests/unit.h"

enum { ALIGNMENT = 512, SLOTS = 64 };

struct bench {
    struct umt_plan plan;
    struct umt_placer *placer;
    struct umt_placement slots[SLOTS];
};

static struct bench *start(const char *text, uint64_t budget_mib)
{
    struct bench *bench = umt_calloc(1, sizeof *bench);
    assert_true(umt_plan_parse(&bench->plan, text, strlen(text), "p", NULL));
    bench->placer = umt_placer_create(&bench->plan, budget_mib * UMT_MIB, ALIGNMENT);
    return bench;
}

static void release(struct bench *bench, size_t slot)
{
    if (bench->slots[slot].pieces.count)
        umt_placer_release(bench->placer, &bench->slots[slot]);
}

static void finish(struct bench *bench)
{
    for (size_t slot = 0; slot < SLOTS; slot++)
        release(bench, slot);
    assert_int_equal(umt_placer_device_bytes(bench->placer), 0);
    umt_placer_destroy(bench->placer);
    umt_plan_free(&bench->plan);
    free(bench);
}

static bool place(struct bench *bench, size_t slot, const char *name, uint64_t bytes)
{
    struct umt_subject subject = {name, "other", 1, bytes};
    return umt_placer_place(bench->placer, &subject, &bench->slots[slot]);
}

/* Places an object in the slot of its first letter, and returns the MiB that reach the device. */
static uint64_t device_mib(struct bench *bench, const char *name, uint64_t mib)
{
    size_t slot = (size_t)(*name - 'a');
    assert_true(place(bench, slot, name, mib * UMT_MIB));
    uint64_t bytes = 0;
    umt_vec_each (piece, &bench->slots[slot].pieces)
        bytes += piece->on_device ? piece->bytes : 0;
    return bytes / UMT_MIB;
}

static void without_rules_the_first_come_are_served(void **state)
{
    (void)state;
    struct bench *bench = start("", 17);
    assert_int_equal(device_mib(bench, "a", 9), 10);
    assert_int_equal(device_mib(bench, "b", 10), 6);
    assert_int_equal(device_mib(bench, "c", 10), 0);
    release(bench, 0);
    assert_int_equal(device_mib(bench, "d", 20), 10);
    finish(bench);
}

static void device_rules_are_set_aside_first(void **state)
{
    (void)state;
    struct bench *bench = start("set-aside 10MiB\ndevice c live 10MiB\nhost b", 16);
    assert_int_equal(device_mib(bench, "b", 10), 0);
    assert_int_equal(device_mib(bench, "a", 10), 6);
    assert_int_equal(device_mib(bench, "c", 10), 10);
    finish(bench);
}

static const char hot_and_cold[] = "set-aside 20MiB\n"
                                   "device hot live 10MiB first 10MiB\n"
                                   "device cold live 20MiB first 10MiB";

static void a_smaller_budget_costs_the_coldest(void **state)
{
    (void)state;
    struct bench *bench = start(hot_and_cold, 14);
    assert_int_equal(device_mib(bench, "cold", 10), 4);
    assert_int_equal(device_mib(bench, "hot", 10), 10);
    finish(bench);
}

static void another_input_scales_what_is_set_aside(void **state)
{
    (void)state;
    struct bench *bench = start(hot_and_cold, 140);
    assert_int_equal(device_mib(bench, "cold", 100), 40);
    assert_int_equal(device_mib(bench, "hot", 100), 100);
    finish(bench);
    bench = start(hot_and_cold, 8);
    assert_int_equal(device_mib(bench, "cold", 4), 4);
    assert_int_equal(device_mib(bench, "hot", 4), 4);
    finish(bench);
}

static void objects_that_never_meet_share_the_budget(void **state)
{
    (void)state;
    struct bench *bench = start("device a\ndevice b", 8);
    struct umt_subject a = {"a", "other", 1, 10 * UMT_MIB}, b = {"b", "other", 1, 10 * UMT_MIB};
    assert_true(umt_plan_needs_size_profile(&bench->plan));
    struct umt_size_profile *profile = umt_size_profile_create(&bench->plan);
    umt_size_profile_allocate(profile, &b);
    umt_size_profile_free(profile, &b);
    umt_size_profile_allocate(profile, &a);
    umt_size_profile_destroy(profile);
    assert_int_equal(bench->plan.device_bytes, 10 * UMT_MIB);
    assert_int_equal(device_mib(bench, "b", 10), 8);
    release(bench, 1);
    assert_int_equal(device_mib(bench, "a", 10), 8);
    finish(bench);
}

static void the_hotter_range_is_served_first(void **state)
{
    (void)state;
    struct bench *bench = start("device a range 50%..100%\ndevice a", 10);
    assert_int_equal(device_mib(bench, "a", 20), 10);
    assert_false(bench->slots[0].pieces.items[0].on_device);
    finish(bench);
}

static void exported_objects_stay_whole_on_the_device(void **state)
{
    (void)state;
    struct bench *bench = start("exported *\nhost *", 12);
    assert_int_equal(device_mib(bench, "a", 10), 10);
    assert_false(place(bench, 1, "b", 4 * UMT_MIB));
    umt_placer_charge(bench->placer, 1);
    assert_false(place(bench, 1, "b", 1));
    umt_placer_charge(bench->placer, -1);
    assert_true(place(bench, 1, "b", 1) && !bench->slots[1].shared_block);
    finish(bench);
}

static void small_allocations_share_blocks_and_reuse_gaps(void **state)
{
    (void)state;
    struct bench *bench = start("", 2);
    for (int i = 0; i < 10000; i++) {
        size_t slot = 1 + i % 3;
        release(bench, slot);
        assert_true(place(bench, i ? slot : 0, "a", 300 * UMT_KIB + 1));
        assert_int_equal(bench->slots[i ? slot : 0].shared_block, 1);
    }
    finish(bench);
}

static void assert_apart(const struct umt_placement *a, const struct umt_placement *b)
{
    if (a != b && a->pieces.count && b->shared_block && a->shared_block == b->shared_block)
        assert_true(a->shared_offset >= b->shared_offset + b->shared_bytes ||
                    b->shared_offset >= a->shared_offset + a->shared_bytes);
}

static void any_history_keeps_the_budget(void **state)
{
    (void)state;
    struct bench *bench = start("set-aside 30MiB\ndevice a range 10%..60% live 20MiB first 3MiB\n"
                                "device b live 30MiB\nhost c",
                                41);
    for (uint64_t step = 0; step < 20000; step++) {
        uint64_t dice = umt_mix(step), slot = dice % SLOTS, covered = 0;
        uint64_t bytes = 1 + (dice >> 24) % (dice & 64 ? UMT_MIB : 9 * UMT_MIB);
        const struct umt_placement *placed = &bench->slots[slot];
        release(bench, slot);
        assert_true(place(bench, slot, (const char *[]){"a", "b", "c", "d"}[dice >> 8 & 3], bytes));
        assert_true(umt_placer_device_bytes(bench->placer) <= 41 * UMT_MIB);
        umt_vec_each (piece, &placed->pieces) {
            assert_int_equal(piece->offset, covered);
            assert_true(!covered || piece[-1].on_device != piece->on_device);
            covered += piece->bytes;
        }
        assert_int_equal(covered, umt_round_up(bytes, UMT_BLOCK_BYTES));
        assert_int_equal(placed->shared_offset % ALIGNMENT, 0);
        for (size_t other = 0; other < SLOTS; other++)
            assert_apart(&bench->slots[other], placed);
    }
    finish(bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_rules_the_first_come_are_served),
        cmocka_unit_test(device_rules_are_set_aside_first),
        cmocka_unit_test(a_smaller_budget_costs_the_coldest),
        cmocka_unit_test(another_input_scales_what_is_set_aside),
        cmocka_unit_test(objects_that_never_meet_share_the_budget),
        cmocka_unit_test(the_hotter_range_is_served_first),
        cmocka_unit_test(exported_objects_stay_whole_on_the_device),
        cmocka_unit_test(small_allocations_share_blocks_and_reuse_gaps),
        cmocka_unit_test(any_history_keeps_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
