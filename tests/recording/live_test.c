#include "recording/live.h"
#include "support/numbers.h"
#include "tests/unit.h"

#define SPACE 64

/* The same rules, byte by byte. */
struct oracle {
    uint64_t owners[2][SPACE]; /* wholes, then parts: the id plus 1 */
};

static void oracle_remove(struct oracle *oracle, uint64_t id)
{
    uint64_t parts[SPACE] = {0};
    for (size_t at = 0; at < SPACE; at++) {
        if (oracle->owners[0][at] == id + 1) {
            oracle->owners[0][at] = 0;
            parts[at] = oracle->owners[1][at];
        }
    }
    for (size_t at = 0; at < SPACE; at++)
        for (size_t i = 0; i < SPACE; i++)
            if (oracle->owners[1][at] == id + 1 || oracle->owners[1][at] == parts[i])
                oracle->owners[1][at] = 0;
}

static void oracle_add(struct oracle *oracle, const struct umt_alloc *alloc)
{
    uint64_t *owners = oracle->owners[alloc->kind == UMT_MEMORY_PART];
    for (size_t at = alloc->address; at < alloc->address + alloc->bytes; at++)
        if (owners[at])
            oracle_remove(oracle, owners[at] - 1);
    for (size_t at = alloc->address; at < alloc->address + alloc->bytes; at++)
        owners[at] = alloc->id + 1;
}

static void check_against(const struct umt_live *live, const struct oracle *oracle)
{
    umt_stretches stretches = {0};
    uint64_t found[SPACE] = {0}, portions = 0, bytes = 0;
    umt_live_split(live, 0, UINT64_MAX, &stretches);
    umt_vec_each (stretch, &stretches) {
        portions += umt_stretch_portion(&stretches, stretch, 1001);
        for (size_t at = stretch->address; at < stretch->address + stretch->bytes; at++) {
            found[at] = stretch->alloc->id + 1;
            assert_ptr_equal(umt_live_at(live, at), stretch->alloc);
            assert_int_equal(stretch->holder->id + 1,
                             oracle->owners[0][at] ? oracle->owners[0][at] : found[at]);
        }
    }
    for (size_t at = 0; at < SPACE; at++) {
        assert_int_equal(found[at], oracle->owners[oracle->owners[1][at] != 0][at]);
        bytes += oracle->owners[0][at] != 0;
    }
    assert_int_equal(live->bytes, bytes);
    assert_int_equal(portions, stretches.count ? 1001 : 0);
    umt_vec_free(&stretches);
}

static void agrees_with_a_map_of_bytes(void **state)
{
    (void)state;
    struct umt_live live = {0};
    struct oracle oracle = {0};
    for (uint64_t id = 0; id < 2000; id++) {
        uint64_t random = umt_mix(id + 1);
        struct umt_alloc alloc = {.id = id,
                                  .kind = random % 3 ? UMT_MEMORY_DEVICE : UMT_MEMORY_PART,
                                  .address = (random >> 8) % (SPACE - 12),
                                  .bytes = (random >> 24) % 12};
        umt_live_add(&live, &alloc);
        oracle_add(&oracle, &alloc);
        if ((random >> 32) % 2) {
            uint64_t victim = id - UMT_MIN(id, (random >> 40) % 8);
            umt_live_remove(&live, victim);
            oracle_remove(&oracle, victim);
            assert_null(umt_live_find(&live, victim));
        }
        check_against(&live, &oracle);
    }
    umt_live_free(&live);
}

static void a_span_that_leaves_the_last_allocation_is_split(void **state)
{
    (void)state;
    struct umt_live live = {0};
    umt_stretches stretches = {0};
    umt_live_add(&live, &(struct umt_alloc){.id = 0, .bytes = 4 * UMT_PAGE_BYTES});
    umt_live_add(&live, &(struct umt_alloc){
                            .id = 1, .address = 4 * UMT_PAGE_BYTES, .bytes = 4 * UMT_PAGE_BYTES});
    umt_live_split_span(&live, &(struct umt_page_use){.page = 0}, &stretches);
    umt_live_split_span(&live, &(struct umt_page_use){.page = 1, .more_pages = 1}, &stretches);
    assert_int_equal(stretches.count, 1);
    assert_int_equal(stretches.items[0].address, UMT_PAGE_BYTES);
    assert_int_equal(stretches.items[0].bytes, 2 * UMT_PAGE_BYTES);
    umt_live_split_span(&live, &(struct umt_page_use){.page = 3, .more_pages = 3}, &stretches);
    assert_int_equal(stretches.count, 2);
    assert_int_equal(umt_stretch_portion(&stretches, &stretches.items[0], 100), 25);
    assert_int_equal(umt_stretch_portion(&stretches, &stretches.items[1], 100), 75);
    umt_vec_free(&stretches);
    umt_live_free(&live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_map_of_bytes),
        cmocka_unit_test(a_span_that_leaves_the_last_allocation_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
