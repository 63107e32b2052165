#include "tracker/line_counts.h"

#include "ptxrewrite/instrument.h"
#include "ptxrewrite/probe_state.h"
#include "support/numbers.h"
#include "tests/unit.h"

static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                          ".entry k() { .reg .b64 %rd; .reg .b32 %r;\n"
                          ".loc 1 10 5\n"
                          "ld.global.u32 %r, [%rd]; // .loc 1 99 1\n"
                          ".loc 1 20 5\n"
                          ".loc 2 30 1, function_name $outer, inlined_at 1 20 5\n"
                          ".loc 2 40 1, function_name $inner, inlined_at 2 30 1\n"
                          "red.global.add.u32 [%rd], %r;\n"
                          ".loc 1 3 1, function_name $mine, inlined_at 1 20 5\n"
                          "st.global.u32 [%rd], %r; }\n"
                          ".file 1 \"solve.cu\"\n"
                          ".file 2 \"/cuda/bin/../include/atomic.hpp\"\n";

enum { SITES = 3 };

static struct umt_line_counts counts;
static uint32_t keys[SITES]; /* by the kind of access */

static void read_keys_from_probes(void)
{
    struct umt_instrumented probed;
    assert_true(umt_instrument(ptx, strlen(ptx), &probed, NULL));
    umt_source_lines_read(&counts.lines, probed.ptx.chars, probed.ptx.length, NULL);
    const char *call = probed.ptx.chars;
    for (unsigned i = 0; i < SITES; i++) {
        call = strstr(call + 1, "tally, (");
        assert_non_null(call);
        uint32_t site = strtoul(strstr(call, "0x"), NULL, 16);
        keys[site % (1 << UMT_SITE_KIND_BITS)] = site >> UMT_SITE_SOURCE_SHIFT;
    }
    umt_instrumented_free(&probed);
}

static void a_probe_names_its_line_or_the_caller_of_a_header(void **state)
{
    (void)state;
    read_keys_from_probes();
    const uint32_t lines[] = {[UMT_READ] = 10, [UMT_WRITE] = 3, [UMT_ATOMIC] = 20};
    for (unsigned kind = 0; kind < SITES; kind++) {
        uint32_t line;
        assert_string_equal(umt_source_lines_find(&counts.lines, keys[kind], &line), "solve.cu");
        assert_int_equal(line, lines[kind]);
    }
    assert_int_equal(counts.lines.by_key.count, SITES);
}

static void allocate(uint64_t id, uint64_t address, uint64_t bytes)
{
    struct umt_alloc alloc = {.id = id, .address = address, .bytes = bytes};
    umt_line_counts_add(&counts, &(struct umt_event){UMT_EVENT_ALLOC, .alloc = alloc});
}

static void read_page(uint64_t page, uint64_t accesses, uint32_t key)
{
    struct umt_page_use use = {.page = page, .accesses = {accesses}, .source = key};
    struct umt_launch launch = {.pages = &use, .page_count = 1};
    umt_line_counts_add(&counts, &(struct umt_event){UMT_EVENT_LAUNCH, .launch = launch});
}

static void add_up(void *by_alloc, const struct umt_event *event)
{
    assert_int_equal(event->line_use.line, 10);
    ((uint64_t *)by_alloc)[event->line_use.alloc] += event->line_use.accesses;
}

static void accesses_go_once_to_the_allocations_of_their_time(void **state)
{
    (void)state;
    read_keys_from_probes();
    allocate(0, UMT_PAGE_BYTES, 3000);
    allocate(1, UMT_PAGE_BYTES + 4096, 1000);
    read_page(1, 400, keys[UMT_READ]);
    read_page(1, 7, 0);
    read_page(1, 7, keys[UMT_READ] ^ 1);
    umt_line_counts_add(&counts, &(struct umt_event){UMT_EVENT_FREE, .ref = {0}});
    read_page(1, 50, keys[UMT_READ]);
    uint64_t by_alloc[2] = {0};
    for (unsigned i = 0; i < 2; i++)
        umt_line_counts_emit(&counts, add_up, by_alloc);
    assert_int_equal(by_alloc[0], 300);
    assert_int_equal(by_alloc[1], 150);
}

static void a_repeat_counts_again_for_the_allocations_of_its_time(void **state)
{
    (void)state;
    read_keys_from_probes();
    struct umt_page_use use = {.page = 2, .accesses = {10}, .source = keys[UMT_READ]};
    const struct umt_event launch = {UMT_EVENT_LAUNCH,
                                     .launch = {.pages = &use, .page_count = 1, .pages_id = 1}};
    for (uint64_t id = 2; id < 4; id++) {
        allocate(id, 2 * UMT_PAGE_BYTES, UMT_PAGE_BYTES);
        for (uint64_t i = 0; i < id; i++)
            umt_line_counts_add(&counts, &launch);
    }
    uint64_t by_alloc[4] = {0};
    umt_line_counts_emit(&counts, add_up, by_alloc);
    assert_int_equal(by_alloc[2], 20);
    assert_int_equal(by_alloc[3], 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_probe_names_its_line_or_the_caller_of_a_header),
        cmocka_unit_test(accesses_go_once_to_the_allocations_of_their_time),
        cmocka_unit_test(a_repeat_counts_again_for_the_allocations_of_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
