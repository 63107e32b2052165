#include "model/findings.h"

#include <inttypes.h>
#include <math.h>

#include "model/trace/operations.h"
#include "recording/demangle.h"
#include "support/size.h"
#include "support/text.h"

#define LEAST_TIME_SHARE 0.01
#define LEAST_BOUNCES 3
#define UNTOUCHED_SHARE 0.5
#define SPARSE_SHARE (1.0 / 8)
#define LEAST_SPARSE_BYTES (4 * UMT_BLOCK_BYTES)
#define CLIFF_FACTOR 2
#define CLIFF_HALVINGS 6

/* How kernels use an object, over all its allocations. */
struct coverage {
    double allocated_bytes;
    double block_bytes, distinct_block_bytes; /* of the blocks touched: by each launch, and ever */
    double used_bytes;
};

static void add(struct umt_findings *findings, const char *kind, const char *object, double bytes,
                char *problem, char *fix)
{
    umt_vec_push(&findings->list, (struct umt_finding){kind, object, bytes, problem, fix});
}

static struct umt_label size_label(double bytes)
{
    return umt_size_label(umt_whole(bytes));
}

static void find_paging(struct umt_findings *findings, const struct umt_prediction *prediction,
                        size_t object, const struct coverage *coverage)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    const struct umt_cost *cost = &prediction->objects[object];
    const struct umt_cause *cause = &prediction->causes[object];
    const char *name = trace->object_names.names[object];
    if (cost->seconds < LEAST_TIME_SHARE * prediction->total.seconds)
        return;
    char *kernel = cause->lead_bytes > 0
                       ? umt_demangle(trace->kernel_names.names[cause->kernel], false)
                       : umt_strdup("the GPU");
    /* Where umtune moves data itself, it has found that fetching them again pays. */
    if (!umt_backend_traits(prediction->scenario.backend)->moves_data &&
        cost->refetched_bytes >= fmax(UMT_BLOCK_BYTES, coverage->distinct_block_bytes / 2))
        add(findings, "thrashing", name, cost->refetched_bytes,
            umt_format("%s thrashes: %s is evicted and fetched again, above all for %s", name,
                       size_label(cost->refetched_bytes).text, kernel),
            umt_strdup("Keep its hottest part on the device and the rest on the host, as a plan "
                       "from `umtune tune` does"));
    if (cause->bounces >= LEAST_BOUNCES)
        add(findings, "ping-pong", name, cost->bounced_bytes,
            umt_format(
                "%s plays ping-pong: the CPU takes its pages and %s takes them back, %" PRIu64
                " times, %s in all",
                name, kernel, cause->bounces, size_label(cost->bounced_bytes).text),
            umt_strdup("Give what both sides touch the policy `host`, or keep the CPU away from it "
                       "between launches"));
    free(kernel);
}

static void find_waste(struct umt_findings *findings, const char *name,
                       const struct coverage *coverage, double fetched_bytes)
{
    double untouched = coverage->allocated_bytes - coverage->distinct_block_bytes;
    if (untouched >= fmax(UMT_BLOCK_BYTES, UNTOUCHED_SHARE * coverage->allocated_bytes))
        add(findings, "untouched", name, untouched,
            umt_format("%s is allocated but untouched: the GPU never uses %s of its %s", name,
                       size_label(untouched).text, size_label(coverage->allocated_bytes).text),
            umt_strdup("Allocate less, or give that part the policy `host`"));
    /* Launches that each use a part of a block waste nothing, if it stays for all of them. */
    double spent = fmin(coverage->block_bytes, fmax(coverage->distinct_block_bytes, fetched_bytes));
    if (coverage->distinct_block_bytes >= LEAST_SPARSE_BYTES &&
        coverage->used_bytes < SPARSE_SHARE * spent)
        add(findings, "sparse", name, coverage->block_bytes - coverage->used_bytes,
            umt_format(
                "%s is used sparsely: a launch uses %.2g%% of the 2 MiB blocks that it touches",
                name, 100 * coverage->used_bytes / coverage->block_bytes),
            umt_strdup("Give it the policy `host`, so that only the bytes in use cross PCIe"));
}

static struct coverage *measure_coverage(const struct umt_trace *trace)
{
    struct coverage *all = umt_calloc(trace->objects.count, sizeof *all);
    struct umt_map seen = {0};
    umt_vec_each (allocation, &trace->allocations)
        all[allocation->object].allocated_bytes += (double)allocation->bytes;
    umt_vec_each (op, &trace->ops)
        umt_each_use (use, trace, op) {
            const struct umt_trace_allocation *allocation =
                &trace->allocations.items[use->visit.allocation];
            struct coverage *coverage = &all[allocation->object];
            double bytes = (double)umt_block_bytes(allocation, use->visit.block);
            if (umt_on_cpu(op))
                continue;
            if (!(*umt_map_at(&seen, umt_block_key(&use->visit)))++)
                coverage->distinct_block_bytes += bytes;
            coverage->block_bytes += bytes;
            coverage->used_bytes += fmin(bytes, use->bytes);
        }
    umt_map_free(&seen);
    return all;
}

/* Right only as to which side of the limit it lies on. Less memory is taken to be no faster, so the
 * prediction in hand spares some replays. */
static double seconds_up_to(double limit, const struct umt_prediction *known,
                            const struct umt_plan *plan, uint64_t budget_bytes)
{
    struct umt_scenario scenario = known->scenario;
    if (known->total.seconds > limit ? budget_bytes <= scenario.budget_bytes
                                     : budget_bytes >= scenario.budget_bytes)
        return known->total.seconds;
    scenario.enough_seconds = limit;
    return umt_seconds_within(&scenario, plan, budget_bytes);
}

static void find_cliff(struct umt_findings *findings, const struct umt_prediction *prediction,
                       const struct umt_plan *plan)
{
    uint64_t peak = umt_trace_peak_bytes(prediction->scenario.trace), slow = 0, fast = peak;
    double limit = CLIFF_FACTOR * umt_seconds_within(&prediction->scenario, plan, peak);
    uint64_t least =
        UMT_MAX(umt_round_down(peak >> CLIFF_HALVINGS, UMT_BLOCK_BYTES), UMT_BLOCK_BYTES);
    if (seconds_up_to(limit, prediction, plan, least) <= limit)
        return;
    bool found = false;
    for (int i = 0; i < CLIFF_HALVINGS && fast - slow >= 2 * UMT_BLOCK_BYTES; i++) {
        uint64_t middle = umt_round_down((slow + fast) / 2, UMT_BLOCK_BYTES);
        double seconds = seconds_up_to(limit, prediction, plan, middle);
        *(seconds > limit ? &slow : &fast) = middle;
        found |= seconds > limit && !isinf(seconds);
    }
    if (!found)
        return;
    findings->cliff_bytes = fast;
    add(findings, "cliff", NULL, 0,
        umt_format("The cliff begins below a budget of %s (%.0f%% of the peak): with less, the run "
                   "takes over twice as long as when all fits",
                   umt_size_label(fast).text, 100 * (double)fast / (double)peak),
        umt_strdup("Give it that much, or a plan from `umtune tune` for the budget that you have"));
}

static int by_kind_then_bytes(const void *left, const void *right)
{
    static const char kinds[] = "thrashing ping-pong untouched sparse";
    const struct umt_finding *a = left, *b = right;
    if (strcmp(a->kind, b->kind) != 0)
        return strstr(kinds, a->kind) < strstr(kinds, b->kind) ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return strcmp(a->object, b->object);
}

void umt_findings_collect(struct umt_findings *findings, const struct umt_prediction *prediction,
                          const struct umt_plan *plan)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    *findings = (struct umt_findings){0};
    struct coverage *coverage = measure_coverage(trace);
    for (size_t i = 0; i < trace->objects.count; i++) {
        find_paging(findings, prediction, i, &coverage[i]);
        find_waste(findings, trace->object_names.names[i], &coverage[i],
                   prediction->objects[i].h2d_bytes);
    }
    umt_vec_sort(&findings->list, by_kind_then_bytes);
    free(coverage);
    find_cliff(findings, prediction, plan);
}

void umt_findings_free(struct umt_findings *findings)
{
    umt_vec_each (finding, &findings->list) {
        free(finding->problem);
        free(finding->fix);
    }
    umt_vec_free(&findings->list);
}
