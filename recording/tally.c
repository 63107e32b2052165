#include "recording/tally.h"

#include "support/numbers.h"

enum { MOST_PAGE_SUMS = 1 << 17 };

/* What kernels have touched of one live allocation. */
struct touches {
    struct umt_map pages; /* a bit for each page, 64 to an entry */
    uint64_t bytes;
    uint64_t pointed_by; /* the latest launch that points to it, from 1 */
    bool exported;
};

static void move_gauge(struct umt_gauge *gauge, uint64_t change)
{
    gauge->now += change;
    gauge->peak = UMT_MAX(gauge->peak, gauge->now);
}

static struct umt_usage *group_of(const struct umt_scan *scan, const struct umt_alloc *alloc)
{
    return &scan->summary->groups.items[umt_scan_object(scan, alloc)->group];
}

static struct umt_use_total *use_of(struct umt_scan *scan, const struct umt_alloc *alloc,
                                    size_t kernel)
{
    struct umt_summary *summary = scan->summary;
    size_t object = scan->objects.items[alloc->object];
    uint64_t *number = umt_map_at(&summary->use_numbers, (uint64_t)object << 32 | kernel);
    if (!*number) {
        umt_vec_push(&summary->uses, (struct umt_use_total){.object = object, .kernel = kernel});
        *number = summary->uses.count;
    }
    return &summary->uses.items[*number - 1];
}

void umt_tally_stats(struct umt_scan *scan, const struct umt_alloc *alloc, size_t kernel,
                     const struct umt_stats *stats)
{
    umt_stats_add(&scan->process->totals.stats, stats);
    if (alloc)
        umt_stats_add(&umt_scan_object(scan, alloc)->usage.stats, stats);
    if (kernel != UMT_NO_KERNEL)
        umt_stats_add(&scan->summary->kernels.items[kernel].stats, stats);
    bool uses = stats->of[UMT_STAT_FAULTS] || stats->of[UMT_STAT_ACCESSES];
    if (alloc && kernel != UMT_NO_KERNEL && uses) {
        struct umt_use_total *use = use_of(scan, alloc, kernel);
        use->accesses += stats->of[UMT_STAT_ACCESSES];
        use->faults += stats->of[UMT_STAT_FAULTS];
    }
}

static bool immovable(const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_MAPPED || alloc->kind == UMT_MEMORY_VARIABLE;
}

static void forget_page_sums(struct umt_scan *scan)
{
    scan->page_sums.count = 0;
    umt_map_free(&scan->first_page_sum);
}

void umt_tally_alloc(struct umt_scan *scan, const struct umt_alloc *alloc)
{
    forget_page_sums(scan);
    umt_live_add(&scan->live, alloc);
    umt_vec_push(&scan->owners, alloc->object);
    umt_map_put_pointer(&scan->touches, alloc->id, umt_calloc(1, sizeof(struct touches)));

    struct umt_object_total *object = umt_scan_object(scan, alloc);
    object->kind = alloc->kind;
    const struct umt_alloc *holder = umt_range_find(&scan->live.wholes, alloc->address, 1);
    if (holder && alloc->kind == UMT_MEMORY_PART)
        umt_scan_object(scan, holder)->is_pool = true;
    object->allocations++;
    object->allocated_bytes += alloc->bytes;
    object->largest_bytes = UMT_MAX(object->largest_bytes, alloc->bytes);
    move_gauge(&object->usage.bytes, alloc->bytes);
    move_gauge(&group_of(scan, alloc)->bytes, alloc->bytes);
    move_gauge(&scan->immovable, immovable(alloc) ? alloc->bytes : 0);

    struct umt_totals *totals = &scan->process->totals;
    totals->peak_bytes = UMT_MAX(totals->peak_bytes, scan->live.bytes);
    totals->managed_requests += alloc->kind == UMT_MEMORY_MANAGED;
}

void umt_tally_end(void *context, const struct umt_alloc *alloc)
{
    struct umt_scan *scan = context;
    forget_page_sums(scan);
    struct touches *touches = umt_map_pointer(&scan->touches, alloc->id);
    struct umt_usage *usages[] = {&umt_scan_object(scan, alloc)->usage, group_of(scan, alloc)};
    for (size_t i = 0; i < UMT_COUNT(usages); i++) {
        usages[i]->bytes.now -= alloc->bytes;
        usages[i]->touched.now -= touches->bytes;
    }
    scan->immovable.now -= immovable(alloc) || touches->exported ? alloc->bytes : 0;
    umt_map_remove(&scan->touches, alloc->id);
    umt_map_free(&touches->pages);
    free(touches);
}

void umt_tally_export(struct umt_scan *scan, uint64_t id)
{
    const struct umt_alloc *alloc = umt_live_find(&scan->live, id);
    if (!alloc)
        return;
    struct touches *touches = umt_map_pointer(&scan->touches, id);
    move_gauge(&scan->immovable, immovable(alloc) || touches->exported ? 0 : alloc->bytes);
    touches->exported = umt_scan_object(scan, alloc)->exported = true;
}

static void touch_bytes(struct umt_scan *scan, const struct umt_alloc *alloc,
                        struct touches *touches, uint64_t bytes)
{
    bytes = UMT_MIN(bytes, alloc->bytes - touches->bytes);
    touches->bytes += bytes;
    move_gauge(&umt_scan_object(scan, alloc)->usage.touched, bytes);
    move_gauge(&group_of(scan, alloc)->touched, bytes);
    if (bytes)
        use_of(scan, alloc, scan->kernel);
}

static void touch_page(struct umt_scan *scan, const struct umt_stretch *stretch,
                       struct touches *touches)
{
    if (touches->bytes == stretch->alloc->bytes)
        return;
    uint64_t page = stretch->address >> UMT_PAGE_SHIFT;
    uint64_t *bits = umt_map_at(&touches->pages, page / 64), bit = UINT64_C(1) << page % 64;
    if (!(*bits & bit))
        touch_bytes(scan, stretch->alloc, touches, stretch->bytes);
    *bits |= bit;
}

static void add_portion(struct umt_stats *stats, const umt_stretches *stretches,
                        const struct umt_stretch *stretch, const struct umt_page_use *use)
{
    for (int kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        if (!use->accesses[kind] && !use->bytes[kind])
            continue;
        uint64_t accesses = umt_stretch_portion(stretches, stretch, use->accesses[kind]);
        uint64_t bytes = umt_stretch_portion(stretches, stretch, use->bytes[kind]);
        stats->of[UMT_STAT_ACCESSES] += accesses;
        stats->of[UMT_STAT_ATOMICS] += kind == UMT_ATOMIC ? accesses : 0;
        stats->of[UMT_STAT_READ_BYTES] += kind != UMT_WRITE ? bytes : 0;
        stats->of[UMT_STAT_WRITTEN_BYTES] += kind != UMT_READ ? bytes : 0;
        stats->of[UMT_STAT_SECTORS] += umt_stretch_portion(stretches, stretch, use->sectors[kind]);
    }
}

static bool observes_pages(const struct umt_scan *scan)
{
    return scan->options->observer && scan->options->observer->page;
}

static void show_page(const struct umt_scan *scan, const struct umt_stretch *stretch,
                      const struct umt_page_use *use)
{
    const struct umt_observer *observer = scan->options->observer;
    struct umt_stats stats = {0};
    add_portion(&stats, &scan->stretches, stretch, use);
    observer->page(observer->context, scan, stretch, &stats);
}

/* Marks the pages as touched, and appends their sums. Booking each page by itself would take most
 * of a scan's time. */
static void sum_pages(struct umt_scan *scan, const struct umt_launch *launch)
{
    struct umt_page_sum sum = {0};
    struct touches *touches = NULL;
    scan->stretches.count = 0;
    for (size_t i = 0; i < launch->page_count; i++) {
        umt_live_split_span(&scan->live, &launch->pages[i], &scan->stretches);
        umt_vec_each (stretch, &scan->stretches) {
            if (!touches || stretch->alloc != sum.alloc) {
                if (touches)
                    umt_vec_push(&scan->page_sums, sum);
                sum = (struct umt_page_sum){.alloc = stretch->alloc};
                touches = umt_map_pointer(&scan->touches, sum.alloc->id);
            }
            add_portion(&sum.stats, &scan->stretches, stretch, &launch->pages[i]);
            sum.bytes += stretch->bytes;
            touch_page(scan, stretch, touches);
            if (observes_pages(scan))
                show_page(scan, stretch, &launch->pages[i]);
        }
    }
    if (touches)
        umt_vec_push(&scan->page_sums, sum);
    umt_vec_push(&scan->page_sums, (struct umt_page_sum){0});
}

/* Returns the allocated bytes of the pages. */
static uint64_t count_pages(struct umt_scan *scan, const struct umt_launch *launch)
{
    const uint64_t *known = umt_map_find(&scan->first_page_sum, launch->pages_id);
    const size_t before = scan->page_sums.count, first = known ? *known : before;
    if (!known)
        sum_pages(scan, launch);
    uint64_t bytes = 0;
    scan->touched.count = 0;
    for (const struct umt_page_sum *sum = &scan->page_sums.items[first]; sum->alloc; sum++) {
        umt_tally_stats(scan, sum->alloc, scan->kernel, &sum->stats);
        umt_vec_push(&scan->touched, sum->alloc->id);
        bytes += sum->bytes;
    }
    if (launch->pages_id && !observes_pages(scan) && before < MOST_PAGE_SUMS)
        *umt_map_at(&scan->first_page_sum, launch->pages_id) = first;
    else
        scan->page_sums.count = before;
    return bytes;
}

/* Returns the allocation's bytes, all of which an untraced kernel may have touched; 0 if the
 * launch has pointed to it already. */
static uint64_t count_pointed(struct umt_scan *scan, uint64_t id)
{
    const struct umt_alloc *alloc = umt_live_find(&scan->live, id);
    struct touches *touches = umt_map_pointer(&scan->touches, id);
    if (!alloc || touches->pointed_by == scan->launches)
        return 0;
    touches->pointed_by = scan->launches;
    umt_scan_object(scan, alloc)->guessed = true;
    use_of(scan, alloc, scan->kernel);
    touch_bytes(scan, alloc, touches, alloc->bytes);
    return alloc->bytes;
}

/* A pointer into a pool's part adds only that part to the working set. */
static uint64_t count_pointer(struct umt_scan *scan, const struct umt_pointer *pointer)
{
    uint64_t bytes = count_pointed(scan, pointer->alloc);
    const struct umt_alloc *whole = umt_live_find(&scan->live, pointer->alloc);
    const struct umt_alloc *part =
        whole ? umt_live_at(&scan->live, whole->address + pointer->offset) : NULL;
    return part && part->kind == UMT_MEMORY_PART ? count_pointed(scan, part->id) : bytes;
}

void umt_tally_launch(struct umt_scan *scan, const struct umt_launch *launch)
{
    bool imported = umt_run_imported(&scan->process->run);
    bool traced = (launch->flags & (UMT_LAUNCH_PROBED | UMT_LAUNCH_REPEATED)) ||
                  launch->page_count || imported;
    bool fresh = !(launch->flags & UMT_LAUNCH_CONTINUED);
    uint64_t working_set = count_pages(scan, launch);
    for (size_t i = 0; i < launch->pointed_count && !traced; i++)
        working_set += count_pointer(scan, &launch->pointed[i]);

    scan->working_set_bytes = working_set;

    double seconds = (double)launch->duration_ns * 1e-9;
    struct umt_kernel_total *kernel = &scan->summary->kernels.items[scan->kernel];
    kernel->launches += fresh;
    kernel->graph_launches +=
        fresh && launch->flags & (UMT_LAUNCH_IN_GRAPH | UMT_LAUNCH_WHOLE_GRAPH);
    kernel->traced_launches += fresh && traced;
    kernel->seconds += seconds;
    kernel->working_set_bytes = UMT_MAX(kernel->working_set_bytes, working_set);

    struct umt_totals *totals = &scan->process->totals;
    totals->launches += fresh;
    totals->traced_launches += fresh && traced;
    totals->overflowed_launches += (launch->flags & UMT_LAUNCH_OVERFLOWED) != 0;
    totals->kernel_seconds += seconds;
    totals->traced_seconds += traced ? seconds : 0;
}

void umt_tally_range(struct umt_scan *scan, uint64_t address, uint64_t bytes, enum umt_stat stat)
{
    umt_live_split(&scan->live, address, bytes, &scan->stretches);
    umt_vec_each (stretch, &scan->stretches) {
        struct umt_stats stats = {0};
        stats.of[stat] = stretch->bytes;
        umt_tally_stats(scan, stretch->alloc, UMT_NO_KERNEL, &stats);
    }
}

void umt_tally_copy(struct umt_scan *scan, const struct umt_copy *copy)
{
    scan->process->totals.copies++;
    scan->process->totals.copy_seconds += (double)copy->duration_ns * 1e-9;
    umt_tally_range(scan, copy->destination, copy->bytes, UMT_STAT_COPIED_IN_BYTES);
    if (copy->source)
        umt_tally_range(scan, copy->source, copy->bytes, UMT_STAT_COPIED_OUT_BYTES);
}

void umt_tally_free(struct umt_scan *scan)
{
    for (size_t i = 0; i < scan->touches.capacity; i++) {
        if (!scan->touches.entries[i].used)
            continue;
        struct touches *touches = umt_map_pointer(&scan->touches, scan->touches.entries[i].key);
        umt_map_free(&touches->pages);
        free(touches);
    }
    umt_map_free(&scan->touches);
    umt_map_free(&scan->first_page_sum);
    umt_vec_free(&scan->page_sums);
}
