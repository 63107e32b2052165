#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "recording/format.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "tests/unit.h"

/* Each test has one file, in memory. */
static int file;
static char path[32];

static int make_file(void **state)
{
    (void)state;
    file = memfd_create("recording", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return file < 0;
}

static int close_file(void **state)
{
    (void)state;
    return close(file);
}

static off_t file_bytes(void)
{
    return lseek(file, 0, SEEK_END);
}

static void add(struct umt_writer *writer, struct umt_event event)
{
    assert_true(umt_writer_add(writer, &event, NULL));
}

static struct umt_writer *open_with_kernel(void)
{
    struct umt_writer *writer = umt_writer_open(dup(file), path, NULL);
    add(writer, (struct umt_event){.type = UMT_EVENT_KERNEL});
    return writer;
}

static void add_launch(struct umt_writer *writer, const struct umt_page_use *pages, size_t count)
{
    add(writer,
        (struct umt_event){UMT_EVENT_LAUNCH, .launch = {.pages = pages, .page_count = count}});
}

static void finish(struct umt_writer *writer)
{
    add(writer, (struct umt_event){.type = UMT_EVENT_END});
    assert_true(umt_writer_close(writer, NULL));
}

static size_t count_events(bool *complete)
{
    struct umt_reader *reader = umt_reader_open(path, NULL);
    assert_non_null(reader);
    size_t count = 0;
    for (struct umt_event event; umt_reader_next(reader, &event);)
        count++;
    *complete = !umt_reader_damage(reader);
    umt_reader_close(reader);
    return count;
}

static void extreme_values_come_back(void **state)
{
    (void)state;
    static const struct umt_page_use pages[] = {
        {1, 7, .counts = {UINT64_MAX, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, UINT32_MAX, 0},
        {.page = 1L << 40}};
    struct umt_launch launch = {0,         UINT32_MAX, 3,     UMT_CPU, {1, 2, 3},
                                {4, 5, 6}, 7,          pages, 2,       .pointed = NULL};
    struct umt_writer *writer = open_with_kernel();
    add(writer, (struct umt_event){UMT_EVENT_LAUNCH, UINT64_MAX, .launch = launch});
    finish(writer);

    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    assert_true(umt_reader_next(reader, &event));
    assert_string_equal(event.kernel.name, "");
    assert_true(umt_reader_next(reader, &event));
    assert_int_equal(event.time_ns, UINT64_MAX);
    assert_memory_equal(&event.launch, &launch, offsetof(struct umt_launch, pages));
    assert_int_equal(event.launch.page_count, 2);
    assert_int_equal(event.launch.pages[0].kinds, 7);
    assert_int_equal(event.launch.pages[0].progress_bins, UINT32_MAX);
    assert_memory_equal(event.launch.pages[0].counts, pages[0].counts, sizeof pages[0].counts);
    assert_int_equal(event.launch.pages[1].page, 1L << 40);
    assert_true(umt_reader_next(reader, &event));
    assert_int_equal(event.time_ns, 0);
    umt_reader_close(reader);
}

static void a_span_comes_back_as_pages_that_share_its_totals(void **state)
{
    (void)state;
    static const struct umt_page_use spans[] = {
        {1, .steps = 5},
        {2, 3, .more_pages = 2, .lines = 300, .steps = 11, .progress_bins = 6},
        {9, .steps = 7},
        {10, .more_pages = 1, .steps = 1}};
    static const uint64_t pages[] = {1, 2, 3, 4, 9, 10, 11}, steps[] = {5, 4, 4, 3, 7, 1, 0};
    enum { LAUNCHES = 3 }; /* new, named, and kept */
    struct umt_writer *writer = open_with_kernel();
    for (unsigned i = 0; i < LAUNCHES; i++)
        add_launch(writer, spans, UMT_COUNT(spans));
    finish(writer);

    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    assert_true(umt_reader_next(reader, &event));
    for (unsigned launch = 0; launch < LAUNCHES; launch++) {
        assert_true(umt_reader_next(reader, &event));
        const struct umt_page_use *found = event.launch.pages;
        assert_int_equal(event.launch.page_count, UMT_COUNT(pages));
        for (size_t i = 0; i < UMT_COUNT(pages); i++)
            assert_true(found[i].page == pages[i] && found[i].steps == steps[i] &&
                        !found[i].more_pages);
        assert_true(found[3].kinds == 3 && found[3].lines == 100 && found[3].progress_bins == 6);
    }
    umt_reader_close(reader);
}

static void repeated_launches_cost_little(void **state)
{
    (void)state;
    static struct umt_page_use pages[2][500];
    for (size_t i = 0; i < 1000; i++)
        pages[i % 2][i / 2] = (struct umt_page_use){.page = i, .steps = umt_mix(i)};
    struct umt_writer *writer = open_with_kernel();
    for (size_t i = 0; i < 1000; i++) {
        add_launch(writer, pages[i % 2], 500);
        assert_true(i % 100 || umt_writer_flush(writer, NULL));
    }
    finish(writer);
    assert_in_range(file_bytes(), 8000, 12000);
}

static void lists_survive_a_full_history(void **state)
{
    (void)state;
    const uint64_t launches = 210000;
    struct umt_writer *writer = open_with_kernel();
    for (uint64_t i = 0; i < launches; i++)
        add_launch(writer, &(struct umt_page_use){.page = i % 3 ? i : i % 30}, 1);
    finish(writer);

    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    assert_true(umt_reader_next(reader, &event));
    for (uint64_t i = 0; i < launches; i++) {
        assert_true(umt_reader_next(reader, &event));
        assert_int_equal(event.launch.pages[0].page, i % 3 ? i : i % 30);
    }
    umt_reader_close(reader);
}

#define FRAMES 4

/* One event a frame. Fills in where each frame ends. */
static void write_frames(off_t *ends)
{
    struct umt_writer *writer = umt_writer_open(dup(file), path, NULL);
    for (size_t i = 0; i < FRAMES; i++) {
        add(writer, (struct umt_event){i + 1 < FRAMES ? UMT_EVENT_NOTE : UMT_EVENT_END, i,
                                       .message = {"a note"}});
        assert_true(umt_writer_flush(writer, NULL));
        ends[i] = file_bytes();
    }
    assert_true(umt_writer_close(writer, NULL));
}

static size_t frames_before(const off_t *ends, off_t at)
{
    size_t count = 0;
    while (count < FRAMES && ends[count] <= at)
        count++;
    return count;
}

static void any_cut_keeps_the_frames_before_it(void **state)
{
    (void)state;
    off_t ends[FRAMES];
    write_frames(ends);
    for (off_t length = ends[FRAMES - 1]; length >= (off_t)UMT_HEADER_BYTES; length--) {
        bool complete;
        assert_int_equal(ftruncate(file, length), 0);
        assert_int_equal(count_events(&complete), frames_before(ends, length));
        assert_int_equal(complete, length == ends[FRAMES - 1]);
    }
}

static void flip(off_t at)
{
    unsigned char byte = 0;
    assert_int_equal(pread(file, &byte, 1, at), 1);
    byte ^= 0xff;
    assert_int_equal(pwrite(file, &byte, 1, at), 1);
}

static void any_damaged_byte_keeps_the_frames_before_it(void **state)
{
    (void)state;
    off_t ends[FRAMES];
    write_frames(ends);
    for (off_t at = UMT_HEADER_BYTES; at < ends[FRAMES - 1]; at++) {
        bool complete;
        flip(at);
        assert_int_equal(count_events(&complete), frames_before(ends, at));
        assert_false(complete);
        flip(at);
    }
}

/* Makes the file a recording of one frame with these records. */
static void write_records(const char *records, size_t length)
{
    char frame[256];
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    size_t bytes = ZSTD_compress2(compressor, frame, sizeof frame, records, length);
    ZSTD_freeCCtx(compressor);
    assert_int_equal(ftruncate(file, 0), 0);
    assert_int_equal(pwrite(file, UMT_MAGIC "\1", UMT_HEADER_BYTES, 0), UMT_HEADER_BYTES);
    assert_int_equal(pwrite(file, frame, bytes, UMT_HEADER_BYTES), bytes);
}

#define WRITE_RECORDS(records) write_records(records, sizeof(records) - 1)

static void other_versions_fields_and_events_are_no_damage(void **state)
{
    (void)state;
    WRITE_RECORDS("\x7f\x14\x03xyz"          /* an unknown type, at time 10 */
                  "\x0e\x02\x03\x05\x06\x07" /* dropped, with two more fields */
                  "\x13\x00\x01\x09");       /* an end with its first field alone */
    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    assert_true(umt_reader_next(reader, &event));
    assert_int_equal(event.time_ns, 11);
    assert_int_equal(event.dropped.records, 5);
    assert_true(umt_reader_next(reader, &event));
    assert_int_equal(event.end.device_peak_bytes, 9);
    assert_int_equal(event.end.host_peak_bytes, 0);
    assert_false(umt_reader_next(reader, &event));
    assert_null(umt_reader_damage(reader));
    umt_reader_close(reader);
}

static void assert_stops_after_the_kernel(void)
{
    bool complete;
    assert_int_equal(count_events(&complete), 1);
    assert_false(complete);
}

static void lengths_past_their_limits_are_refused(void **state)
{
    (void)state;
    WRITE_RECORDS("\x06\0\0\x07\0\x08\0\x06\xff\xff\xff\xff\xff\x01"); /* 2^36 pages */
    assert_stops_after_the_kernel();
    WRITE_RECORDS("\x06\0\0\x07\0\x03\x05\x01\0"); /* a list that was never stored */
    assert_stops_after_the_kernel();
    WRITE_RECORDS("\x06\0\0\x11\0\x7f"); /* a record longer than its frame */
    assert_stops_after_the_kernel();
    WRITE_RECORDS("\x06\0\0\x11\0\x02hi"); /* a string without an end */
    assert_stops_after_the_kernel();
}

static void events_that_contradict_are_never_handed_out(void **state)
{
    (void)state;
    static const struct umt_page_use unsorted[] = {{.page = 2}, {.page = 1}};
    static const struct umt_page_use overlapping[] = {{1, .more_pages = 1}, {.page = 2}};
    static const struct umt_page_use wrapping[] = {{UINT64_MAX, .more_pages = 1}};
    static const struct umt_pointer unknown[] = {{0}};
    const struct umt_event events[] = {
        {UMT_EVENT_OBJECT, .object = {.id = 1}},
        {UMT_EVENT_ALLOC, .alloc = {.object = 0}},
        {UMT_EVENT_FREE, .ref = {0}},
        {UMT_EVENT_LAUNCH, .launch = {.kernel = 1}},
        {UMT_EVENT_LAUNCH, .launch = {.pages = unsorted, .page_count = 2}},
        {UMT_EVENT_LAUNCH, .launch = {.pages = overlapping, .page_count = 2}},
        {UMT_EVENT_LAUNCH, .launch = {.pages = wrapping, .page_count = 1}},
        {UMT_EVENT_LAUNCH, .launch = {.pointed = unknown, .pointed_count = 1}},
        {UMT_EVENT_ACCESSES, .accesses = {0}},
        {UMT_EVENT_COPY, .copy = {.destination = 1, .bytes = UINT64_MAX}},
        {UMT_EVENT_CPU_TOUCH, .cpu_touch = {.kind = UMT_ACCESS_KINDS}},
        {UMT_EVENT_LINE_USE, .line_use = {0}},
    };
    for (size_t i = 0; i < UMT_COUNT(events); i++) {
        assert_int_equal(ftruncate(file, 0) | lseek(file, 0, SEEK_SET), 0);
        struct umt_writer *writer = open_with_kernel();
        add(writer, events[i]);
        finish(writer);
        assert_stops_after_the_kernel();
    }
}

static void spans_of_too_many_pages_are_not_written(void **state)
{
    (void)state;
    static struct umt_page_use spans[UMT_LIST_MAX_ITEMS / 256 + 1];
    for (size_t i = 0; i < UMT_COUNT(spans); i++)
        spans[i] = (struct umt_page_use){256 * i, .more_pages = 255};
    struct umt_writer *writer = open_with_kernel();
    struct umt_launch launch = {.pages = spans, .page_count = UMT_COUNT(spans)};
    struct umt_error err;
    assert_false(
        umt_writer_add(writer, &(struct umt_event){UMT_EVENT_LAUNCH, .launch = launch}, &err));
    assert_non_null(strstr(err.message, "more than a recording can hold"));
    umt_writer_close(writer, NULL);
    assert_stops_after_the_kernel();
}

static void a_failed_write_stays_failed_and_readable(void **state)
{
    (void)state;
    int fd = dup(file), full = open("/dev/full", O_WRONLY);
    struct umt_writer *writer = umt_writer_open(fd, "app.umt", NULL);
    struct umt_event note = {UMT_EVENT_NOTE, .message = {"a note"}};
    struct umt_error err;
    add(writer, (struct umt_event){.type = UMT_EVENT_KERNEL});
    assert_true(umt_writer_flush(writer, NULL));
    assert_int_equal(dup2(full, fd), fd);
    add(writer, note);
    assert_false(umt_writer_flush(writer, NULL));
    assert_int_equal(dup2(file, fd), fd);
    assert_false(umt_writer_add(writer, &note, NULL));
    assert_false(umt_writer_close(writer, &err));
    assert_non_null(strstr(err.message, "app.umt: No space left"));
    assert_stops_after_the_kernel();
    close(full);
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, make_file, close_file)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FILE(extreme_values_come_back),
        WITH_FILE(a_span_comes_back_as_pages_that_share_its_totals),
        WITH_FILE(repeated_launches_cost_little),
        WITH_FILE(lists_survive_a_full_history),
        WITH_FILE(any_cut_keeps_the_frames_before_it),
        WITH_FILE(any_damaged_byte_keeps_the_frames_before_it),
        WITH_FILE(other_versions_fields_and_events_are_no_damage),
        WITH_FILE(lengths_past_their_limits_are_refused),
        WITH_FILE(events_that_contradict_are_never_handed_out),
        WITH_FILE(spans_of_too_many_pages_are_not_written),
        WITH_FILE(a_failed_write_stays_failed_and_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
