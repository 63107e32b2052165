#include "tracker/timeline.h"

#include <stdio.h>
#include <unistd.h>

#include "recording/reader.h"
#include "support/numbers.h"
#include "tests/unit.h"

static _Atomic size_t heap_limit = SIZE_MAX; /* of one allocation */
static _Atomic bool first_gpu_is_stuck;

void *real_reallocarray(void *old, size_t count, size_t size) __asm__("__real_reallocarray");
void *limited_reallocarray(void *old, size_t count, size_t size) __asm__("__wrap_reallocarray");
void *limited_reallocarray(void *old, size_t count, size_t size)
{
    return count * size > heap_limit ? NULL : real_reallocarray(old, count, size);
}

/* A GPU that always has the next launch's counts ready. */
enum { LAUNCH_PAGES = 10000 };
static _Atomic uint64_t launches_run, launches_polled, most_waiting_pages;

bool poll_fast_gpu(struct umt_counters *counters,
                   struct umt_counts *counts) __asm__("__wrap_umt_counters_poll");
bool poll_fast_gpu(struct umt_counters *counters, struct umt_counts *counts)
{
    (void)counters;
    if (launches_polled == launches_run)
        return false;
    *counts = (struct umt_counts){++launches_polled, .span_count = LAUNCH_PAGES,
                                  .spans = umt_calloc(LAUNCH_PAGES, sizeof *counts->spans)};
    for (size_t i = 0; i < LAUNCH_PAGES; i++)
        counts->spans[i].page = i;
    return true;
}

struct umt_counts real_take(struct umt_arrivals *arrivals,
                            uint64_t id) __asm__("__real_umt_arrivals_take");
struct umt_counts watched_take(struct umt_arrivals *arrivals,
                               uint64_t id) __asm__("__wrap_umt_arrivals_take");
struct umt_counts watched_take(struct umt_arrivals *arrivals, uint64_t id)
{
    most_waiting_pages = UMT_MAX(most_waiting_pages, arrivals->span_count);
    return real_take(arrivals, id);
}

static CUresult exchange_mode(CUstreamCaptureMode *mode)
{
    *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
}

/* An event is the number of its GPU, from 1, and its work takes as many milliseconds. */
static CUresult elapsed(float *ms, CUevent start, CUevent stop)
{
    (void)stop;
    *ms = (float)(uintptr_t)start;
    return *ms == 1 && first_gpu_is_stuck ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event)
{
    return event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static struct umt_end no_totals(void)
{
    return (struct umt_end){0};
}

static const struct umt_driver cu = {.cuThreadExchangeStreamCaptureMode = exchange_mode,
                                     .cuEventElapsedTime = elapsed,
                                     .cuEventDestroy = destroy_event};
static char *path;
static struct umt_timeline *timeline; /* lasts as long as its process */

static int open_timeline(void **state)
{
    (void)state;
    static struct umt_timeline *kept[8];
    static size_t count;
    path = umt_format(P_tmpdir "/umtune-timeline-%d.umt", getpid());
    kept[count++] = timeline = umt_timeline_open(
        &cu, &(struct umt_timeline_options){path, .prepare_end = no_totals}, NULL);
    umt_timeline_add(timeline, &(struct umt_event){.type = UMT_EVENT_RUN});
    umt_timeline_add(timeline, &(struct umt_event){UMT_EVENT_KERNEL, .kernel.name = "k"});
    return !kept[count - 1];
}

static int remove_recording(void **state)
{
    (void)state;
    heap_limit = SIZE_MAX;
    first_gpu_is_stuck = false;
    unlink(path);
    free(path);
    return 0;
}

static void add_copy(struct umt_context *context, uintptr_t gpu)
{
    umt_timeline_add_pending(timeline,
                             &(struct umt_pending_event){
                                 .event.type = UMT_EVENT_COPY,
                                 .watch = {context, .start = (CUevent)gpu, .stop = (CUevent)gpu}});
}

/* Returns the milliseconds of its copies as digits, or -1 if the recording ends early. */
static int close_and_read(void)
{
    umt_timeline_close(timeline);
    struct umt_reader *reader = umt_reader_open(path, NULL);
    int digits = 0;
    for (struct umt_event event; umt_reader_next(reader, &event);)
        if (event.type == UMT_EVENT_COPY && digits < 1000)
            digits = 10 * digits + (int)(event.copy.duration_ns / 1000000);
    digits = umt_reader_damage(reader) ? -1 : digits;
    umt_reader_close(reader);
    return digits;
}

static void a_context_ends_without_waiting_for_the_work_of_another(void **state)
{
    (void)state;
    struct umt_context *first = umt_context_create(&cu, NULL, 0),
                       *second = umt_context_create(&cu, NULL, 1);
    first_gpu_is_stuck = true;
    add_copy(first, 1);
    add_copy(second, 2);
    umt_timeline_detach(timeline, second);
    umt_context_destroy(second);
    first_gpu_is_stuck = false;
    assert_int_equal(close_and_read(), 12);
    umt_context_destroy(first);
}

static void a_launch_too_large_for_the_heap_ends_the_recording_alone(void **state)
{
    (void)state;
    enum { PAGES = 20000 };
    static struct umt_page_use pages[PAGES];
    for (size_t i = 0; i < PAGES; i++)
        pages[i].page = i;
    heap_limit = 100 * UMT_KIB;
    umt_timeline_add(
        timeline,
        &(struct umt_event){UMT_EVENT_LAUNCH, .launch = {.pages = pages, .page_count = PAGES}});
    assert_int_equal(close_and_read(), -1);
}

static void a_backlog_too_large_for_the_heap_ends_the_recording_alone(void **state)
{
    (void)state;
    struct umt_context *context = umt_context_create(&cu, NULL, 0);
    first_gpu_is_stuck = true;
    add_copy(context, 1);
    heap_limit = 100 * UMT_KIB;
    for (int i = 0; i < 5000; i++)
        umt_timeline_add(timeline, &(struct umt_event){.type = UMT_EVENT_COPY});
    assert_false(umt_timeline_is_open(timeline));
    umt_timeline_detach(timeline, context);
    assert_int_equal(close_and_read(), -1);
    umt_context_destroy(context);
}

static void counts_are_written_as_they_come_however_fast_the_gpu_is(void **state)
{
    (void)state;
    enum { LAUNCHES = 60 };
    struct umt_context *context = umt_context_create(&cu, NULL, 0);
    context->counters = (struct umt_counters *)context; /* only ever polled */
    umt_timeline_attach(timeline, context);
    first_gpu_is_stuck = true;
    for (uint64_t id = 1; id <= LAUNCHES; id++)
        umt_timeline_add_pending(
            timeline,
            &(struct umt_pending_event){.event.type = UMT_EVENT_LAUNCH,
                                        .watch = {context, .start = (CUevent)1, .stop = (CUevent)1},
                                        .launch_id = id});
    first_gpu_is_stuck = false;
    launches_run = LAUNCHES;
    umt_timeline_close(timeline);
    struct umt_reader *reader = umt_reader_open(path, NULL);
    size_t pages = 0;
    for (struct umt_event event; umt_reader_next(reader, &event);)
        pages += event.type == UMT_EVENT_LAUNCH ? event.launch.page_count : 0;
    umt_reader_close(reader);
    assert_int_equal(pages, LAUNCHES * LAUNCH_PAGES);
    assert_in_range(most_waiting_pages, LAUNCH_PAGES, 2 * LAUNCH_PAGES);
    context->counters = NULL;
    umt_context_destroy(context);
}

#define WITH_TIMELINE(test) cmocka_unit_test_setup_teardown(test, open_timeline, remove_recording)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_TIMELINE(a_context_ends_without_waiting_for_the_work_of_another),
        WITH_TIMELINE(a_launch_too_large_for_the_heap_ends_the_recording_alone),
        WITH_TIMELINE(a_backlog_too_large_for_the_heap_ends_the_recording_alone),
        WITH_TIMELINE(counts_are_written_as_they_come_however_fast_the_gpu_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
