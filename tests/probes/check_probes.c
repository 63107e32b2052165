/* check_probes KERNELS.ptx: compares what probes count on a GPU with the known traffic. */
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "recording/spans.h"
#include "support/numbers.h"
#include "tests/probes/traffic.h"
#include "tracker/drain_spans.h"

#define TOLERANCE 0.05

static bool exact;
static unsigned failures;

static void expect(bool holds, const struct rig_launch *launch, const char *what)
{
    if (!holds)
        printf("FAILED %s, n = %u%s: %s\n", launch->kernel, launch->n, exact ? ", exact" : "",
               what);
    failures += !holds;
}

static bool same_counts(const struct umt_page_use *a, const struct umt_page_use *b)
{
    return !memcmp(a->accesses, b->accesses, sizeof a->accesses) &&
           !memcmp(a->bytes, b->bytes, sizeof a->bytes) &&
           !memcmp(a->sectors, b->sectors, sizeof a->sectors) && a->lines == b->lines &&
           a->steps == b->steps;
}

/* Bytes by kind, then sectors, lines and warp accesses. */
enum { SUMS = UMT_ACCESS_KINDS + 3 };

static void add_up(double sums[SUMS], const struct umt_page_use *use)
{
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        sums[kind] += (double)use->bytes[kind];
        sums[UMT_ACCESS_KINDS] += (double)use->sectors[kind];
    }
    sums[UMT_ACCESS_KINDS + 1] += (double)use->lines;
    sums[UMT_ACCESS_KINDS + 2] += (double)use->steps;
}

static void compare_log(const struct rig_launch *launch, const struct umt_counts *counts)
{
    uint64_t balance = 0;
    for (size_t i = 0; i < counts->access_count; i++)
        balance += counts->accesses[i].bytes << 8 * counts->accesses[i].kind;
    for (size_t i = 0; i < counts->span_count; i++)
        for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
            balance -= counts->spans[i].bytes[kind] << 8 * kind;
    expect(balance == 0, launch, "the log's bytes are not the pages'");
}

static void compare(const struct rig_launch *launch, struct umt_counts counts)
{
    umt_counts_expand(&counts);
    struct traffic traffic = traffic_of(launch);
    double counted[SUMS] = {0}, known[SUMS] = {0}, worst = 0;
    size_t foreign = 0, wrong_kinds = 0, wrong_counts = 0;
    for (const struct umt_page_use *use = counts.spans; use < counts.spans + counts.span_count;
         use++) {
        const uint64_t *number = umt_map_find(&traffic.by_page, use->page);
        foreign += !number;
        if (!number)
            continue;
        const struct umt_page_use *wanted = &traffic.pages.items[*number - 1];
        wrong_kinds += use->kinds != wanted->kinds;
        wrong_counts += !same_counts(use, wanted);
        add_up(counted, use);
        add_up(known, wanted);
    }
    for (unsigned i = 0; i < SUMS; i++)
        worst = fmax(worst, fabs(counted[i] - known[i]) / fmax(known[i], 1));
    printf("%-12s n = %-9u %s: %zu pages, %zu logged, worst error %.2f%%, %" PRIu64 " ns\n",
           launch->kernel, launch->n, exact ? "exact  " : "sampled", counts.span_count,
           counts.access_count, 100 * worst, counts.duration_ns);
    expect(foreign == !strcmp(launch->kernel, "functions"), launch, "foreign pages");
    expect(counts.span_count - foreign == traffic.pages.count, launch, "pages are missing");
    expect(!wrong_kinds, launch, "wrong kinds");
    expect(!counts.overflowed && counts.duration_ns, launch, "overflowed, or took no time");
    expect(exact ? !wrong_counts : worst <= TOLERANCE, launch, "wrong counts");
    if (exact)
        compare_log(launch, &counts);
    traffic_free(&traffic);
    rig_drop(&counts);
}

static uint64_t take_output(const struct rig_launch *launch)
{
    size_t bytes = launch->n * sizeof(float);
    void *output = umt_calloc(bytes, 1);
    MUST(cuMemcpyDtoH(output, rig.out[launch->stream], bytes));
    MUST(cuMemsetD8Async(rig.out[launch->stream], 0, bytes, rig.streams[launch->stream]));
    uint64_t hash = umt_hash_bytes(output, bytes);
    free(output);
    return hash;
}

static void check_kernel(const struct rig_launch *launch)
{
    take_output(launch);
    rig_launch(launch, NULL);
    uint64_t plain = take_output(launch);
    rig_launch_counted(launch);
    compare(launch, rig_take());
    expect(take_output(launch) == plain, launch, "probes changed the result");
}

static void check_kernels(uint32_t n)
{
    const struct rig_launch launches[] = {
        {"sweep", .threads = n},
        {"grid_stride", .threads = 2560},
        {"vectors", .threads = n / 4},
        {"stride", .threads = n / 32 + 1},
        {"gather", .threads = n},
        {"atomics", .threads = n},
        {"predicated", .threads = n},
        {"functions", .threads = n},
        {"async_copy", .threads = n + 40000},
        {"walk", .threads = n / 512 + 32},
    };
    rig_fill(n);
    for (size_t i = 0; i < UMT_COUNT(launches); i++) {
        struct rig_launch launch = launches[i];
        launch.n = n;
        check_kernel(&launch);
    }
}

static void check_streams(uint32_t n)
{
    struct rig_launch launches[] = {{"grid_stride", 2560, n, .stream = 0, .launch_id = 0},
                                    {"walk", n / 512 + 32, n, .stream = 1, .launch_id = 1}};
    for (unsigned i = 0; i < 4; i++)
        rig_launch_counted(&launches[i % 2]);
    struct umt_counts results[4];
    for (unsigned i = 0; i < 4; i++)
        results[i] = rig_take();
    for (unsigned i = 0; i < 4; i++)
        compare(&launches[results[i].launch_id % 2], results[i]);
}

#define GRAPH_CALL(name, ...) \
    rig_must(((__typeof__(name) *)dlsym(rig.cu.library, #name))(__VA_ARGS__), #name)

static void check_graph(uint32_t n)
{
    struct rig_launch launches[] = {{"sweep", n, n, .capturing = true, .launch_id = 0},
                                    {"functions", n, n, .capturing = true, .launch_id = 1}};
    CUgraph graph;
    CUgraphExec runnable;
    GRAPH_CALL(cuStreamBeginCapture_v2, rig.streams[0], CU_STREAM_CAPTURE_MODE_RELAXED);
    for (unsigned i = 0; i < 2; i++)
        rig_launch_counted(&launches[i]);
    GRAPH_CALL(cuStreamEndCapture, rig.streams[0], &graph);
    GRAPH_CALL(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    for (unsigned i = 0; i < 4; i++) {
        if (i % 2 == 0)
            GRAPH_CALL(cuGraphLaunch, runnable, rig.streams[0]);
        struct umt_counts counts = rig_take();
        expect(counts.launch_id == i % 2, &launches[i % 2], "wrong launch id in a graph");
        compare(&launches[i % 2], counts);
    }
}

/* A sweep visits each page once and briefly; a walk stays on it throughout. */
static void check_shape(const struct rig_launch *launch, double fewest_serial, double most_serial,
                        double fewest_bins, double most_bins)
{
    rig_launch_counted(launch);
    struct umt_counts counts = rig_take();
    double serial = 0, bins = 0;
    for (size_t i = 0; i < counts.span_count; i++) {
        serial += (double)counts.spans[i].serial_steps / (double)counts.span_count;
        bins += __builtin_popcount(counts.spans[i].progress_bins) / (double)counts.span_count;
    }
    printf("%-12s a page has %.1f serial accesses and %.1f progress bins\n", launch->kernel, serial,
           bins);
    expect(serial >= fewest_serial && serial <= most_serial, launch, "wrong serial accesses");
    expect(bins >= fewest_bins && bins <= most_bins, launch, "wrong progress bins");
    rig_drop(&counts);
}

/* In a long recording the drain joins pages, but none across a boundary. */
static void check_spans(uint32_t n)
{
    struct rig_launch wide = {"sweep", RIG_ELEMENTS, .n = RIG_ELEMENTS};
    rig_count((struct umt_counters_options){0}, true);
    for (size_t pages = 0; pages < UMT_UNSMOOTHED_PAGES;) {
        rig_launch_counted(&wide);
        struct umt_counts counts = rig_take();
        pages += counts.span_count;
        rig_drop(&counts);
    }
    const uint64_t shared_page = rig.in / UMT_PAGE_BYTES + 5;
    umt_counters_keep_apart(rig.counters, shared_page * UMT_PAGE_BYTES + 512, 512);
    rig_launch_counted(&wide);
    struct umt_counts counts = rig_take();
    const uint64_t pages = umt_spans_page_count(counts.spans, counts.span_count);
    double bytes = 0;
    bool is_apart = false;
    for (const struct umt_page_use *span = counts.spans; span < counts.spans + counts.span_count;
         span++) {
        bytes += (double)(span->bytes[UMT_READ] + span->bytes[UMT_WRITE]);
        is_apart |= span->page == shared_page && !span->more_pages;
    }
    printf("%-12s %" PRIu64 " pages in %zu spans\n", wide.kernel, pages, counts.span_count);
    expect(pages == 2 * RIG_ELEMENTS * sizeof(float) / UMT_PAGE_BYTES, &wide, "wrong pages");
    expect(fabs(bytes / (double)(pages * UMT_PAGE_BYTES) - 1) < 0.01, &wide, "wrong bytes");
    expect(counts.span_count < pages / 16, &wide, "too few pages were joined");
    expect(is_apart, &wide, "a span crosses a boundary");
    rig_drop(&counts);
    check_kernels(n);
    check_streams(n);
    check_graph(n);
}

/* Spare leaves serve memory that nobody told of; where they run out, that is said, and more come.
 */
static void check_unwatched(void)
{
    rig_count((struct umt_counters_options){0}, false);
    struct rig_launch wide = {"stride", RIG_ELEMENTS / 32, .n = RIG_ELEMENTS};
    rig_launch_counted(&wide);
    struct umt_counts counts = rig_take();
    expect(counts.overflowed && counts.span_count, &wide, "two spares cannot cover 1 GiB");
    rig_drop(&counts);
    rig_launch_counted(&wide);
    compare(&wide, rig_take());
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return UMT_EXIT_USAGE;
    const uint32_t small = 1001, medium = 300007, large = 3000017;
    rig_start(argv[1]);
    for (unsigned mode = 0; mode < 2; mode++) {
        exact = mode;
        rig_count((struct umt_counters_options){.exact = exact}, true);
        check_kernels(small);
        if (!exact)
            check_kernels(large);
        check_kernels(medium);
        check_streams(medium);
        check_graph(medium);
    }
    exact = false;
    rig_count((struct umt_counters_options){0}, true);
    check_shape(&(struct rig_launch){"sweep", RIG_ELEMENTS, .n = RIG_ELEMENTS}, 0.5, 8, 1, 4);
    check_shape(&(struct rig_launch){"walk", 1 << 15, .n = 1 << 24}, 256, 512, 6, 32);
    check_spans(large);
    check_unwatched();
    printf("%u failures\n", failures);
    return failures ? UMT_EXIT_FAILURE : UMT_EXIT_OK;
}
