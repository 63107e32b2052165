#include "recording/attribution.h"

#include "support/numbers.h"

/* How far a sound time may lie outside the run: GPU times are interpolated onto the host's. */
#define CLOCK_SLACK_NS UINT64_C(60000000000)

/* Something that happened at one time. At equal times paging comes last; the rest keep their order.
 */
struct umt_moment {
    enum { MOMENT_FREE, MOMENT_ALLOC, MOMENT_PHASE, MOMENT_PAGING } type;
    bool timed, in_phase;
    uint64_t time_ns, position;
    union {
        struct umt_alloc alloc;
        struct umt_paging paging;
    };
};

struct umt_running {
    uint64_t start_ns, end_ns;
    size_t kernel;
    bool in_phase;
};

struct replay {
    struct umt_attribution *attribution;
    void (*visit)(void *context, const struct umt_attributed *paging);
    void *context;
    struct umt_live holders;
    umt_stretches stretches;
    size_t next_span;
    UMT_VEC(const struct umt_running *) started; /* by start; those below the top may have ended */
    struct umt_map evicted;                      /* the set of blocks that have not come back */
    bool in_phase;
};

static uint64_t launch_key(size_t kernel, uint64_t nth)
{
    return umt_mix(kernel) + nth;
}

static bool time_sound(const struct umt_attribution *attribution, const struct umt_event *event)
{
    uint64_t start = event->paging.start_ns;
    return start && start + CLOCK_SLACK_NS >= attribution->first_ns &&
           start <= event->time_ns + CLOCK_SLACK_NS;
}

void umt_attribution_add(struct umt_attribution *attribution, const struct umt_event *event,
                         size_t kernel, bool in_phase)
{
    struct umt_moment moment = {.time_ns = event->time_ns,
                                .position = attribution->moments.count,
                                .in_phase = in_phase,
                                .type = MOMENT_PHASE};
    const struct umt_kernel_span *span = &event->kernel_span;
    switch (event->type) {
    case UMT_EVENT_RUN:
        attribution->first_ns = event->time_ns;
        moment.time_ns = 0;
        break;
    case UMT_EVENT_PHASE_BEGIN:
    case UMT_EVENT_PHASE_END:
        break;
    case UMT_EVENT_ALLOC:
        moment.type = MOMENT_ALLOC;
        moment.alloc = event->alloc;
        break;
    case UMT_EVENT_FREE:
        moment.type = MOMENT_FREE;
        moment.alloc.id = event->ref.id;
        break;
    case UMT_EVENT_PAGING:
        moment.type = MOMENT_PAGING;
        moment.paging = event->paging;
        moment.timed = time_sound(attribution, event);
        moment.time_ns = moment.timed ? event->paging.start_ns : event->time_ns;
        break;
    case UMT_EVENT_LAUNCH: {
        uint64_t nth = (*umt_map_at(&attribution->launch_counts, kernel))++;
        if (!in_phase)
            umt_map_at(&attribution->other_launches, launch_key(kernel, nth));
        return;
    }
    case UMT_EVENT_KERNEL_SPAN:
        if (span->start_ns && span->end_ns >= span->start_ns)
            umt_vec_push(&attribution->spans,
                         (struct umt_running){span->start_ns, span->end_ns, kernel, true});
        return;
    default:
        return;
    }
    umt_vec_push(&attribution->moments, moment);
}

static int compare_moments(const void *left, const void *right)
{
    const struct umt_moment *a = left, *b = right;
    bool a_pages = a->type == MOMENT_PAGING, b_pages = b->type == MOMENT_PAGING;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    if (a_pages != b_pages)
        return a_pages - b_pages;
    return a->position < b->position ? -1 : 1;
}

static int compare_spans(const void *left, const void *right)
{
    const struct umt_running *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* A kernel may run long after the host has left the phase that launched it, so a kernel's nth
 * span takes the phase of its nth launch. */
static void give_spans_their_phase(struct umt_attribution *attribution)
{
    struct umt_map counts = {0};
    umt_vec_each (span, &attribution->spans) {
        uint64_t nth = (*umt_map_at(&counts, span->kernel))++;
        span->in_phase = !umt_map_find(&attribution->other_launches, launch_key(span->kernel, nth));
    }
    umt_map_free(&counts);
}

/* Of the kernels that run at this time, the one that started last. Times only rise. */
static const struct umt_running *running_at(struct replay *replay, uint64_t time_ns)
{
    const struct umt_attribution *attribution = replay->attribution;
    while (replay->next_span < attribution->spans.count &&
           attribution->spans.items[replay->next_span].start_ns <= time_ns)
        umt_vec_push(&replay->started, &attribution->spans.items[replay->next_span++]);
    for (; replay->started.count; replay->started.count--) {
        const struct umt_running *latest = replay->started.items[replay->started.count - 1];
        if (latest->end_ns >= time_ns)
            return latest;
    }
    return NULL;
}

/* The driver evicts a whole 2 MiB chunk, and reports each run of pages that it copies out. */
static bool starts_eviction(struct replay *replay, const struct umt_paging *record)
{
    uint64_t block = record->address / UMT_BLOCK_BYTES;
    if (record->kind == UMT_PAGING_TO_DEVICE || record->kind == UMT_PAGING_GPU_FAULT)
        umt_map_remove(&replay->evicted, block);
    if (record->kind != UMT_PAGING_TO_HOST || record->flags != UMT_CAUSE_EVICTION)
        return false;
    return (*umt_map_at(&replay->evicted, block))++ == 0;
}

static struct umt_stats occurrences(struct replay *replay, const struct umt_paging *record)
{
    struct umt_stats stats = {0};
    if (record->kind == UMT_PAGING_GPU_FAULT)
        stats.of[UMT_STAT_FAULTS] = UMT_MAX(record->value, 1);
    stats.of[UMT_STAT_CPU_FAULTS] = record->kind == UMT_PAGING_CPU_FAULT;
    stats.of[UMT_STAT_THRASHING] = record->kind == UMT_PAGING_THRASHING;
    stats.of[UMT_STAT_THROTTLES] = record->kind == UMT_PAGING_THROTTLING;
    stats.of[UMT_STAT_EVICTIONS] = starts_eviction(replay, record);
    stats.of[UMT_STAT_COHERENCE_MIGRATIONS] =
        record->kind == UMT_PAGING_TO_DEVICE && record->flags == UMT_CAUSE_COHERENCE;
    return stats;
}

/* Where a record's `value` is counted, or UMT_STATS if it is no number of bytes. */
static enum umt_stat bytes_stat(enum umt_paging_kind kind)
{
    switch (kind) {
    case UMT_PAGING_TO_DEVICE:
        return UMT_STAT_H2D_BYTES;
    case UMT_PAGING_TO_HOST:
        return UMT_STAT_D2H_BYTES;
    case UMT_PAGING_BETWEEN_DEVICES:
        return UMT_STAT_D2D_BYTES;
    case UMT_PAGING_REMOTE_MAP:
        return UMT_STAT_REMOTE_BYTES;
    default:
        return UMT_STATS;
    }
}

/* Bytes are shared out among the allocations in the range; the rest goes to the lowest. */
static void visit_parts(struct replay *replay, struct umt_attributed part)
{
    const struct umt_paging *record = part.record;
    enum umt_stat stat = bytes_stat(record->kind);
    uint64_t bytes = stat == UMT_STATS ? 0 : record->value;
    /* A fault names the base of a page, which a small allocation may begin above. */
    umt_live_split(&replay->holders, record->address, bytes ? bytes : 4 * UMT_KIB,
                   &replay->stretches);
    size_t parts = bytes ? UMT_MAX(replay->stretches.count, 1) : 1;
    for (size_t i = 0; i < parts; i++) {
        const struct umt_stretch *stretch =
            replay->stretches.count ? &replay->stretches.items[i] : NULL;
        part.alloc = stretch ? stretch->alloc : NULL;
        part.address = stretch ? stretch->address : record->address;
        part.bytes = stretch ? umt_stretch_portion(&replay->stretches, stretch, bytes) : bytes;
        if (bytes)
            part.stats.of[stat] = part.bytes;
        replay->visit(replay->context, &part);
        part.first = false;
        part.stats = (struct umt_stats){0};
    }
}

static void attribute(struct replay *replay, const struct umt_moment *moment)
{
    const struct umt_running *span = running_at(replay, moment->time_ns);
    if (!moment->timed || moment->paging.kind == UMT_PAGING_CPU_FAULT)
        span = NULL;
    struct umt_attributed whole = {.record = &moment->paging,
                                   .kernel = span ? span->kernel : UMT_NO_KERNEL,
                                   .time_ns = moment->time_ns,
                                   .timed = moment->timed,
                                   .first = true,
                                   .stats = occurrences(replay, &moment->paging)};
    if (span ? span->in_phase : replay->in_phase)
        visit_parts(replay, whole);
}

static void free_if_part(struct umt_live *holders, uint64_t id)
{
    const struct umt_alloc *alloc = umt_live_find(holders, id);
    if (alloc && alloc->kind == UMT_MEMORY_PART)
        umt_live_remove(holders, id);
}

void umt_attribution_replay(struct umt_attribution *attribution,
                            void (*visit)(void *context, const struct umt_attributed *paging),
                            void *context)
{
    struct replay replay = {.attribution = attribution, .visit = visit, .context = context};
    umt_vec_sort(&attribution->moments, compare_moments);
    umt_vec_sort(&attribution->spans, compare_spans);
    give_spans_their_phase(attribution);
    umt_vec_each (moment, &attribution->moments) {
        if (moment->type == MOMENT_ALLOC)
            umt_live_add(&replay.holders, &moment->alloc);
        else if (moment->type == MOMENT_FREE)
            free_if_part(&replay.holders, moment->alloc.id);
        else if (moment->type == MOMENT_PHASE)
            replay.in_phase = moment->in_phase;
        else
            attribute(&replay, moment);
    }
    umt_live_free(&replay.holders);
    umt_vec_free(&replay.stretches);
    umt_vec_free(&replay.started);
    umt_map_free(&replay.evicted);
}

void umt_attribution_free(struct umt_attribution *attribution)
{
    umt_vec_free(&attribution->moments);
    umt_vec_free(&attribution->spans);
    umt_map_free(&attribution->launch_counts);
    umt_map_free(&attribution->other_launches);
}
