/* The host's side of the counters, on a driver whose memory is the heap. */
#include "tracker/counters.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "recording/spans.h"
#include "support/numbers.h"
#include "tests/fake/probes.h"
#include "tests/unit.h"
#include "tracker/arrivals.h"
#include "tracker/drain_spans.h"

#define BASE UINT64_C(0x7f0000000000)
#define FIRST_PAGE (BASE >> UMT_PAGE_SHIFT)

static bool card_is_full;

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    return card_is_full || posix_memalign((void **)address, UMT_BLOCK_BYTES, bytes)
               ? CUDA_ERROR_OUT_OF_MEMORY
               : CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address)
{
    free((void *)address);
    return CUDA_SUCCESS;
}

static CUresult pin(void **address, size_t bytes, unsigned flags)
{
    (void)flags;
    return allocate((CUdeviceptr *)address, bytes);
}

static CUresult unpin(void *address)
{
    return release((CUdeviceptr)address);
}

static CUresult map(CUdeviceptr *device, void *host, unsigned flags)
{
    (void)flags;
    *device = (CUdeviceptr)host;
    return CUDA_SUCCESS;
}

static CUresult fill(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream)
{
    (void)stream;
    memset((void *)address, value, bytes);
    return CUDA_SUCCESS;
}

static CUresult copy(CUdeviceptr address, const void *source, size_t bytes, CUstream stream)
{
    (void)stream;
    memcpy((void *)address, source, bytes);
    return CUDA_SUCCESS;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

static CUresult launch_drain(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                             void **parameters, void **extra)
{
    return fake_probe_kernel(UMT_DRAIN_KERNEL, parameters) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult load(CUmodule *module, const void *image)
{
    return strstr(image, ".entry " UMT_DRAIN_KERNEL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static CUresult find(CUfunction *function, CUmodule module, const char *name)
{
    return CUDA_SUCCESS;
}

static CUresult create_stream(CUstream *stream, unsigned flags)
{
    return CUDA_SUCCESS;
}

static CUresult synchronize(CUstream stream)
{
    return CUDA_SUCCESS;
}

static const struct umt_driver driver = {
    .cuMemAlloc = allocate,
    .cuMemFree = release,
    .cuMemHostAlloc = pin,
    .cuMemFreeHost = unpin,
    .cuMemHostGetDevicePointer = map,
    .cuMemsetD8Async = fill,
    .cuMemcpyHtoDAsync = copy,
    .cuLaunchKernel = launch_drain,
    .cuModuleLoadData = load,
    .cuModuleGetFunction = find,
    .cuStreamCreate = create_stream,
    .cuStreamSynchronize = synchronize,
};

static struct umt_counters *counters;
static struct umt_counts counts;

static void start(struct umt_counters_options options, uint64_t watched_bytes)
{
    counters = umt_counters_create(&driver, &options, NULL);
    assert_non_null(counters);
    umt_counters_watch(counters, BASE, watched_bytes);
}

static void drop_counts(void)
{
    free(counts.spans);
    free(counts.accesses);
    counts = (struct umt_counts){0};
}

static int stop(void **state)
{
    drop_counts();
    umt_counters_destroy(counters);
    card_is_full = false;
    return 0;
}

static struct umt_counted_launch begin(uint64_t launch_id, uintptr_t stream)
{
    struct umt_counted_launch launch = {
        .launch_id = launch_id, .stream = (CUstream)stream, .threads = 32};
    umt_counters_begin(counters, &launch);
    return launch;
}

static void sweep(uint64_t launch_id, uint64_t offset, uint64_t bytes, enum umt_access_kind kind)
{
    struct umt_counted_launch launch = begin(launch_id, 0);
    fake_probe_range(&launch.args, BASE + offset, bytes, kind);
    umt_counters_end(counters, &launch, NULL);
}

static void take(uint64_t launch_id, size_t pages)
{
    drop_counts();
    assert_true(umt_counters_poll(counters, &counts));
    assert_int_equal(counts.launch_id, launch_id);
    assert_int_equal(counts.span_count, pages);
}

static void launches_come_back_apart_and_in_order(void **state)
{
    start((struct umt_counters_options){0}, UMT_GIB);
    sweep(1, 0, UMT_GIB, UMT_READ);
    sweep(2, UMT_PAGE_BYTES - 4, 8, UMT_ATOMIC);
    take(1, UMT_GIB / UMT_PAGE_BYTES);
    for (size_t i = 0; i < counts.span_count; i++)
        assert_int_equal(counts.spans[i].page, FIRST_PAGE + i);
    assert_int_equal(counts.spans[0].progress_bins, 1);
    assert_true(counts.spans[counts.span_count - 1].progress_bins >> 31);
    take(2, 2);
    assert_int_equal(counts.spans[1].kinds, 1 << UMT_ATOMIC);
    assert_int_equal(counts.spans[1].bytes[UMT_ATOMIC], 4);
    assert_int_equal(counts.spans[1].bytes[UMT_READ], 0);
    assert_false(umt_counters_poll(counters, &counts));
}

static struct umt_counted_launch begin_in_series(uint64_t threads, uint64_t series_index)
{
    struct umt_counted_launch launch = {.threads = threads, .series_index = series_index};
    umt_counters_begin(counters, &launch);
    return launch;
}

static void later_rounds_take_fewer_samples_in_other_places(void **state)
{
    start((struct umt_counters_options){0}, UMT_MIB);
    struct umt_counted_launch first = begin_in_series(32768, 0), late = begin_in_series(32768, 7);
    assert_true(!first.thinned && late.thinned);
    assert_int_equal(first.args.mask, 0);
    assert_int_equal(late.args.mask, 0xe0000000);
    assert_int_not_equal(begin_in_series(32768, 8).args.sample_offset, late.args.sample_offset);
    assert_true(begin_in_series(32, UINT32_MAX).args.exponent < UMT_MAX_EXPONENT);
    assert_false(begin_in_series(1 << 22, 7).thinned);
}

static void the_exact_mode_is_never_thinned(void **state)
{
    start((struct umt_counters_options){.exact = true}, UMT_MIB);
    assert_int_equal(begin_in_series(32768, 7).args.exponent, UMT_EXPONENT_EXACT);
    assert_int_equal(begin_in_series(32768, 7).args.mask, 0);
}

static void streams_that_overlap_keep_their_own_counts(void **state)
{
    start((struct umt_counters_options){0}, UMT_MIB);
    struct umt_counted_launch one = begin(1, 100), two = begin(2, 200);
    fake_probe_range(&one.args, BASE, 128, UMT_READ);
    fake_probe_range(&two.args, BASE, UMT_MIB, UMT_WRITE);
    umt_counters_end(counters, &two, NULL);
    umt_counters_end(counters, &one, NULL);
    take(2, 16);
    assert_int_equal(counts.spans[0].kinds, 1 << UMT_WRITE);
    take(1, 1);
    assert_int_equal(counts.spans[0].bytes[UMT_READ], 128);
}

static void launches_that_overlap_on_the_same_tallies_are_both_marked(void **state)
{
    start((struct umt_counters_options){0}, UMT_MIB);
    struct umt_counted_launch launches[UMT_TALLY_BANKS + 1];
    for (unsigned i = 0; i <= UMT_TALLY_BANKS; i++) {
        launches[i] = begin(i, i);
        assert_int_equal(umt_counters_may_mix(counters), i == UMT_TALLY_BANKS);
        fake_probe_range(&launches[i].args, BASE, 128, UMT_READ);
    }
    for (unsigned i = 0; i <= UMT_TALLY_BANKS; i++) {
        umt_counters_end(counters, &launches[i], NULL);
        take(i, 1);
        assert_int_equal(counts.mixed, i % UMT_TALLY_BANKS == 0);
    }
    sweep(9, 0, 128, UMT_READ);
    take(9, 1);
    assert_false(counts.mixed);
}

static void the_log_is_split_by_launch_and_thinned_by_skip(void **state)
{
    start((struct umt_counters_options){.exact = true, .skip = 3}, UMT_MIB);
    sweep(1, 0, 1024, UMT_READ);
    sweep(2, 4096, 512, UMT_WRITE);
    take(1, 1);
    assert_int_equal(counts.spans[0].bytes[UMT_READ], 1024);
    assert_int_equal(counts.access_count, 2);
    assert_int_equal(counts.accesses[1].address, BASE + 512);
    assert_int_equal(counts.accesses[1].bytes, 128);
    take(2, 1);
    assert_int_equal(counts.access_count, 1);
    assert_int_equal(counts.accesses[0].kind, UMT_WRITE);
}

static void memory_is_a_hundredth_of_the_footprint(void **state)
{
    start((struct umt_counters_options){0}, 0);
    for (uint64_t bytes = UMT_MIB; bytes < 8 * UMT_GIB; bytes += 128 * UMT_MIB) {
        umt_counters_watch(counters, BASE - UMT_MIB / 2, bytes);
        assert_true(umt_counters_device_bytes(counters) < bytes / 100 + 32 * UMT_MIB);
    }
}

static void scattered_allocations_keep_to_that_bound(void **state)
{
    start((struct umt_counters_options){0}, 0);
    for (uint64_t stray = 1; stray <= 4; stray++)
        umt_counters_watch(counters, BASE + 100 * stray * UMT_GIB, UMT_PAGE_BYTES);
    for (uint64_t bytes = UMT_MIB; bytes < 2 * UMT_GIB; bytes += 128 * UMT_MIB) {
        umt_counters_watch(counters, BASE, bytes);
        assert_true(umt_counters_device_bytes(counters) < bytes / 100 + 32 * UMT_MIB);
    }
}

static void a_terabyte_costs_only_what_is_touched(void **state)
{
    start((struct umt_counters_options){0}, 1024 * UMT_GIB);
    sweep(1, 700 * UMT_GIB, UMT_MIB, UMT_WRITE);
    take(1, 16);
    assert_false(counts.overflowed);
    assert_true(umt_counters_device_bytes(counters) < 64 * UMT_MIB);
}

static void a_region_with_two_leaves_gives_each_page_once(void **state)
{
    start((struct umt_counters_options){0}, 0);
    struct umt_counted_launch launch = begin(1, 0);
    fake_probe_range(&launch.args, BASE, 2 * UMT_PAGE_BYTES, UMT_READ);
    umt_counters_watch(counters, BASE, UMT_MIB);
    fake_probe_range(&launch.args, BASE + UMT_PAGE_BYTES, 2 * UMT_PAGE_BYTES, UMT_READ);
    umt_counters_end(counters, &launch, NULL);
    take(1, 3);
    assert_int_equal(counts.spans[1].bytes[UMT_READ], 2 * UMT_PAGE_BYTES);
}

static void a_full_card_marks_the_launch_and_no_later_one(void **state)
{
    start((struct umt_counters_options){0}, 0);
    card_is_full = true;
    umt_counters_watch(counters, BASE, 4 * UMT_GIB);
    sweep(1, 0, 4 * UMT_GIB, UMT_READ);
    take(1, UMT_GIB / UMT_PAGE_BYTES); /* what the first slab covers */
    assert_true(counts.overflowed);
    sweep(2, 0, 4, UMT_READ);
    take(2, 1);
    assert_false(counts.overflowed);
}

/* Neighbours that are used in different ways are never joined. */
static void *sweep_past_the_ring(void *unused)
{
    struct umt_counted_launch launch = begin(1, 0);
    for (uint64_t page = 0; page < 9 * UMT_GIB / UMT_PAGE_BYTES; page++)
        fake_probe_range(&launch.args, BASE + page * UMT_PAGE_BYTES, 4, page % 2);
    umt_counters_end(counters, &launch, NULL);
    return NULL;
}

static void a_launch_may_be_larger_than_the_ring(void **state)
{
    start((struct umt_counters_options){0}, 9 * UMT_GIB);
    pthread_t device;
    pthread_create(&device, NULL, sweep_past_the_ring, NULL);
    while (!umt_counters_poll(counters, &counts))
        sched_yield();
    pthread_join(device, NULL);
    assert_true(counts.span_count > UMT_RING_MESSAGES);
    assert_int_equal(counts.span_count, 9 * UMT_GIB / UMT_PAGE_BYTES);
    assert_false(counts.overflowed);
}

static void start_long_recording(struct umt_counters_options options)
{
    start(options, UMT_UNSMOOTHED_PAGES * UMT_PAGE_BYTES);
    sweep(0, 0, UMT_UNSMOOTHED_PAGES * UMT_PAGE_BYTES, UMT_READ);
    take(0, UMT_UNSMOOTHED_PAGES);
}

static void a_long_recording_joins_pages_that_are_alike(void **state)
{
    start_long_recording((struct umt_counters_options){0});
    umt_counters_keep_apart(counters, BASE + 40 * UMT_PAGE_BYTES, 4 * UMT_PAGE_BYTES + 100);
    struct umt_counted_launch launch = begin(1, 0);
    fake_probe_range(&launch.args, BASE, 70 * UMT_PAGE_BYTES, UMT_READ);
    fake_probe_range(&launch.args, BASE + 71 * UMT_PAGE_BYTES, 2 * UMT_PAGE_BYTES, UMT_READ);
    fake_probe_range(&launch.args, BASE + 50 * UMT_PAGE_BYTES, 4, UMT_WRITE);
    for (unsigned i = 0; i < 20; i++)
        fake_probe_range(&launch.args, BASE + 60 * UMT_PAGE_BYTES, UMT_PAGE_BYTES, UMT_READ);
    umt_counters_end(counters, &launch, NULL);
    /* Cut by blocks, by the part's ends, by a write, by a hot page, and by a gap. */
    const unsigned pages[] = {32, 8, 4, 1, 5, 1, 9, 1, 3, 6, 2};
    take(1, UMT_COUNT(pages));
    for (size_t i = 0; i < UMT_COUNT(pages); i++) {
        assert_int_equal(umt_span_pages(&counts.spans[i]), pages[i]);
        assert_int_equal(counts.spans[i].bytes[UMT_READ],
                         (i == 7 ? 21 : pages[i]) * UMT_PAGE_BYTES);
    }
    assert_int_equal(counts.spans[0].serial_steps, 32);
}

static void the_exact_mode_never_joins_pages(void **state)
{
    start_long_recording((struct umt_counters_options){.exact = true, .skip = 1000});
    sweep(1, 0, UMT_MIB, UMT_READ);
    take(1, 16);
}

static void spans_from_two_leaves_give_each_page_once(void **state)
{
    start_long_recording((struct umt_counters_options){0});
    const uint64_t unseen = BASE + 100 * UMT_GIB;
    struct umt_counted_launch launch = begin(1, 0);
    fake_probe_range(&launch.args, unseen, 4 * UMT_PAGE_BYTES, UMT_READ);
    umt_counters_watch(counters, unseen, UMT_MIB);
    fake_probe_range(&launch.args, unseen + 2 * UMT_PAGE_BYTES, 4 * UMT_PAGE_BYTES, UMT_READ);
    umt_counters_end(counters, &launch, NULL);
    take(1, 6);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(counts.spans[i].bytes[UMT_READ], (i / 2 == 1 ? 2 : 1) * UMT_PAGE_BYTES);
}

static void the_replays_of_a_node_arrive_in_order(void **state)
{
    start((struct umt_counters_options){0}, UMT_MIB);
    struct umt_arrivals arrivals = {0};
    for (uint64_t pages = 1; pages <= 3; pages++)
        sweep(7, 0, pages * UMT_PAGE_BYTES, UMT_READ);
    umt_arrivals_collect(&arrivals, counters);
    assert_int_equal(arrivals.span_count, 6);
    for (uint64_t pages = 1; pages <= 3; pages++) {
        drop_counts();
        counts = umt_arrivals_take(&arrivals, 7);
        assert_int_equal(counts.span_count, pages);
    }
    assert_int_equal(arrivals.span_count, 0);
    assert_true(umt_arrivals_take(&arrivals, 7).overflowed);
    umt_map_free(&arrivals.by_launch_id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_replays_of_a_node_arrive_in_order, stop),
        cmocka_unit_test_teardown(launches_come_back_apart_and_in_order, stop),
        cmocka_unit_test_teardown(later_rounds_take_fewer_samples_in_other_places, stop),
        cmocka_unit_test_teardown(the_exact_mode_is_never_thinned, stop),
        cmocka_unit_test_teardown(streams_that_overlap_keep_their_own_counts, stop),
        cmocka_unit_test_teardown(launches_that_overlap_on_the_same_tallies_are_both_marked, stop),
        cmocka_unit_test_teardown(the_log_is_split_by_launch_and_thinned_by_skip, stop),
        cmocka_unit_test_teardown(memory_is_a_hundredth_of_the_footprint, stop),
        cmocka_unit_test_teardown(scattered_allocations_keep_to_that_bound, stop),
        cmocka_unit_test_teardown(a_terabyte_costs_only_what_is_touched, stop),
        cmocka_unit_test_teardown(a_region_with_two_leaves_gives_each_page_once, stop),
        cmocka_unit_test_teardown(a_full_card_marks_the_launch_and_no_later_one, stop),
        cmocka_unit_test_teardown(a_launch_may_be_larger_than_the_ring, stop),
        cmocka_unit_test_teardown(a_long_recording_joins_pages_that_are_alike, stop),
        cmocka_unit_test_teardown(the_exact_mode_never_joins_pages, stop),
        cmocka_unit_test_teardown(spans_from_two_leaves_give_each_page_once, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
