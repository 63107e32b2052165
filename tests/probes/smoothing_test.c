#include "tracker/smoothing.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/reader.h"
#include "support/numbers.h"
#include "support/text.h"
#include "tests/unit.h"
#include "tracker/event_output.h"

enum { PAGES = 2048, FIRST_PAGE = 1 << 20, WEIGHT = 64 };

static struct umt_page_use pages[PAGES];
static const struct umt_alloc halves[] = {
    {0, .address = FIRST_PAGE * UMT_PAGE_BYTES, .bytes = PAGES / 2 * UMT_PAGE_BYTES},
    {1, .address = (FIRST_PAGE + PAGES / 2) * UMT_PAGE_BYTES, .bytes = PAGES / 2 * UMT_PAGE_BYTES},
};

/* About `samples` on each of these pages. */
static void sample(size_t first, size_t end, unsigned samples)
{
    static uint64_t draws;
    for (size_t i = first; i < end; i++) {
        uint64_t steps =
            WEIGHT * (samples - 4 + (uint64_t)__builtin_popcountll(umt_mix(++draws) & 0xff));
        pages[i] = (struct umt_page_use){
            FIRST_PAGE + i,         1 << UMT_READ,          .accesses = {32 * steps},
            .bytes = {128 * steps}, .sectors = {4 * steps}, .lines = steps,
            .steps = steps};
    }
}

static uint64_t bytes_of(const struct umt_page_use *list, size_t first, size_t end)
{
    uint64_t bytes = 0;
    while (first < end)
        bytes += list[first++].bytes[UMT_READ];
    return bytes;
}

static void noise_goes_while_totals_hot_pages_and_kinds_stay(void **state)
{
    (void)state;
    struct umt_live live = {0};
    umt_live_add(&live, &halves[0]);
    umt_live_add(&live, &halves[1]);
    sample(0, PAGES, 8);
    sample(1100, 1101, 100);
    sample(1500, 1700, 24);
    pages[1900].kinds |= 1 << UMT_WRITE;
    static struct umt_page_use before[PAGES];
    memcpy(before, pages, sizeof pages);
    umt_smooth_spans(pages, PAGES, &live);
    assert_in_range(pages[0].steps - pages[PAGES / 2 - 1].steps, 0, 1);
    assert_int_equal(bytes_of(pages, 0, PAGES / 2), bytes_of(before, 0, PAGES / 2));
    assert_int_equal(bytes_of(pages, 0, PAGES), bytes_of(before, 0, PAGES));
    assert_int_equal(pages[1100].steps, before[1100].steps);
    assert_in_range(pages[1600].steps, 22 * WEIGHT, 26 * WEIGHT);
    assert_in_range(pages[1400].steps, 7 * WEIGHT, 9 * WEIGHT);
    for (size_t i = 0; i < PAGES; i++)
        assert_true(pages[i].page == before[i].page && pages[i].kinds == before[i].kinds);
    umt_live_free(&live);
}

static void spans_get_shares_by_their_pages_within_their_allocation(void **state)
{
    (void)state;
    struct umt_live live = {0};
    umt_live_add(&live, &halves[0]);
    umt_live_add(&live, &halves[1]);
    const uint64_t second = FIRST_PAGE + PAGES / 2;
    struct umt_page_use spans[] = {{second - 50, .more_pages = 31, .steps = 3300},
                                   {second - 18, .more_pages = 7, .steps = 700},
                                   {second - 10, .more_pages = 19, .steps = 2100},
                                   {second + 10, .more_pages = 31, .steps = 3100}};
    umt_smooth_spans(spans, UMT_COUNT(spans), &live);
    const uint64_t steps[] = {3200, 800, 2100, 3100};
    for (size_t i = 0; i < UMT_COUNT(spans); i++)
        assert_int_equal(spans[i].steps, steps[i]);
    umt_live_free(&live);
}

/* Launches in pairs, the second a repeat. Returns the file's size, and checks its total. */
static uint64_t record(enum umt_probe_mode probes, unsigned pairs, struct umt_event_output *output)
{
    char *path = umt_format(P_tmpdir "/umtune-smoothing-%d.umt", getpid());
    assert_true(umt_event_output_open(output, path, NULL));
    const struct umt_event first[] = {{UMT_EVENT_RUN, .run.probes = probes},
                                      {.type = UMT_EVENT_OBJECT},
                                      {UMT_EVENT_ALLOC, .alloc = halves[0]},
                                      {UMT_EVENT_ALLOC, .alloc = halves[1]},
                                      {.type = UMT_EVENT_KERNEL}};
    for (size_t i = 0; i < UMT_COUNT(first); i++)
        umt_event_output_write(output, &first[i]);
    uint64_t total = 0;
    for (unsigned i = 0; i < 2 * pairs; i++) {
        if (i % 2 == 0)
            sample(0, PAGES, 8);
        total += bytes_of(pages, 0, PAGES);
        struct umt_launch launch = {.pages = pages, .page_count = PAGES, .pages_id = i / 2 + 1};
        umt_event_output_write(output, &(struct umt_event){UMT_EVENT_LAUNCH, .launch = launch});
    }
    umt_event_output_close(output, NULL);
    struct umt_reader *reader = umt_reader_open(path, NULL);
    for (struct umt_event event; umt_reader_next(reader, &event);)
        if (event.type == UMT_EVENT_LAUNCH)
            total -= bytes_of(event.launch.pages, 0, event.launch.page_count);
    assert_int_equal(total, 0);
    umt_reader_close(reader);
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    unlink(path);
    free(path);
    return (uint64_t)file.st_size;
}

static void a_long_recording_grows_slowly_unless_it_is_exact(void **state)
{
    (void)state;
    static struct umt_event_output outputs[2]; /* they last as long as their process */
    /* So many that the writer's history of lists starts again. */
    uint64_t sampled = record(UMT_PROBES_PAGES, 1200, &outputs[0]);
    assert_true(sampled < UMT_MIB / 2);
    assert_true(record(UMT_PROBES_EXACT, 1200, &outputs[1]) > 8 * sampled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_goes_while_totals_hot_pages_and_kinds_stay),
        cmocka_unit_test(spans_get_shares_by_their_pages_within_their_allocation),
        cmocka_unit_test(a_long_recording_grows_slowly_unless_it_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
