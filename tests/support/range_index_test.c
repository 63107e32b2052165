#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/range_index.h"
#include "tests/unit.h"

enum { SPACE = 400 };

static void *first_owner(struct umt_range_node *const *owners, uint64_t address, uint64_t bytes)
{
    for (uint64_t at = address; at < SPACE && at - address < bytes; at++)
        if (owners[at])
            return owners[at];
    return NULL;
}

static void check_against(const struct umt_range_index *index, struct umt_range_node *const *owners)
{
    uint64_t cursor = 0, count = 0;
    struct umt_range_node *last = NULL;
    for (uint64_t at = 0; at < SPACE; at++) {
        if (!owners[at] || owners[at] == last)
            continue;
        last = owners[at];
        count++;
        assert_ptr_equal(umt_range_next(index, &cursor), last);
    }
    assert_null(umt_range_next(index, &cursor));
    assert_int_equal(index->count, count);
    assert_ptr_equal(umt_range_last(index), last);
}

static void agrees_with_a_map_of_bytes(void **state)
{
    (void)state;
    static struct umt_range_node nodes[SPACE], *owners[SPACE];
    struct umt_range_index index = {0};
    for (uint64_t turn = 1; turn <= 5000; turn++) {
        uint64_t random = umt_mix(turn), address = random % (SPACE - 8), bytes = (random >> 16) % 8;
        struct umt_range_node *node = umt_range_find(&index, address, bytes);
        assert_ptr_equal(node, first_owner(owners, address, bytes));
        assert_ptr_equal(umt_range_find(&index, address, UINT64_MAX),
                         first_owner(owners, address, UINT64_MAX));
        if (node) {
            umt_range_remove(&index, node);
            for (uint64_t i = 0; i < node->bytes; i++)
                owners[node->address + i] = NULL;
        } else if (!owners[address]) {
            umt_range_insert(&index, &nodes[address], address, bytes, &nodes[address]);
            for (uint64_t i = 0; i < bytes; i++)
                owners[address + i] = &nodes[address];
        }
        check_against(&index, owners);
    }
}

static void stays_shallow_when_ranges_come_and_go_in_order(void **state)
{
    (void)state;
    enum { COUNT = 1 << 16 };
    struct umt_range_node *nodes = umt_calloc(COUNT, sizeof *nodes);
    struct umt_range_index index = {0};
    for (uint64_t i = 0; i < COUNT; i++)
        umt_range_insert(&index, &nodes[i], i, 1, &nodes[i]);
    assert_int_equal(index.root->height, 17);
    for (uint64_t i = 0; i < COUNT - 3; i++)
        umt_range_remove(&index, &nodes[i]);
    assert_int_equal(index.root->height, 2);
    free(nodes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_map_of_bytes),
        cmocka_unit_test(stays_shallow_when_ranges_come_and_go_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
