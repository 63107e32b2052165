#include "tracker/ring_reader.h"

#include "support/memory.h"
#include "tests/unit.h"

enum { FULL_SLOT, OTHER_SLOT, LONG_LOG = UMT_LOG_ENTRIES / 2 };

static struct umt_ring_reader reader;
static uint64_t logged, posted;

/* The full slot's entries are never looked at, so they need no memory. */
static int start(void **state)
{
    (void)state;
    reader = (struct umt_ring_reader){.mailbox = umt_calloc(1, sizeof *reader.mailbox),
                                      .log = umt_calloc(UMT_LOG_ENTRIES, sizeof *reader.log)};
    reader.slots[FULL_SLOT].log.count = UMT_MAX_LOGGED_ACCESSES;
    logged = posted = 0;
    return 0;
}

static int stop(void **state)
{
    (void)state;
    umt_ring_reader_free(&reader);
    free(reader.mailbox);
    free(reader.log);
    return 0;
}

static void log_warp_accesses(unsigned slot, unsigned count)
{
    while (count--)
        reader.log[logged++] = (struct umt_log_entry){1u << 16 | slot << 8, .when = 1};
}

static void post_end(unsigned slot)
{
    union umt_message_words *message = &reader.mailbox->ring[posted];
    message->end.log_head = logged;
    message->words[UMT_SEAL] = umt_message_seal(message, posted++, UMT_SEAL_END | slot);
}

static void a_log_past_the_limit_is_marked_and_does_not_hold_up_the_gpu(void **state)
{
    (void)state;
    struct umt_counts counts;
    log_warp_accesses(FULL_SLOT, 10);
    assert_false(umt_ring_reader_poll(&reader, &counts));
    assert_true(reader.slots[FULL_SLOT].log_overflowed);
    assert_int_equal(reader.mailbox->log_taken, 10);
}

static void a_full_log_that_has_ended_costs_the_next_launch_nothing(void **state)
{
    (void)state;
    struct umt_counts counts;
    log_warp_accesses(OTHER_SLOT, LONG_LOG);
    post_end(OTHER_SLOT);
    post_end(FULL_SLOT);
    log_warp_accesses(FULL_SLOT, 10);
    assert_true(umt_ring_reader_poll(&reader, &counts));
    free(counts.accesses);
    assert_false(reader.slots[FULL_SLOT].log_overflowed);
    assert_int_equal(reader.mailbox->log_taken, LONG_LOG);
    assert_int_equal(reader.log[LONG_LOG].when, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_log_past_the_limit_is_marked_and_does_not_hold_up_the_gpu,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_full_log_that_has_ended_costs_the_next_launch_nothing,
                                        start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
