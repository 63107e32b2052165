#include "recording/usage/history.h"

#include "support/numbers.h"

#define MOST_MILESTONES 4096
#define NO_HOLDER UINT64_MAX

/* `work` is nanoseconds of GPU work; a launch without a duration counts as one. */
struct moment {
    uint64_t call, work;
};

struct allocation {
    size_t object;
    uint64_t bytes; /* 0 if it is not in GPU memory */
    uint64_t first_id, holder;
    size_t first_change;
    uint64_t renamed_as; /* a later id, or 0 */
    bool has_parts, is_later_piece;
    struct moment used; /* when its latest use ended */
};

struct gap {
    uint64_t alloc, first_call, end_call, end_launches, work;
};

/* The state of the process that is being read. */
struct umt_history_pass {
    struct umt_history history;
    size_t process; /* from 1 */
    struct umt_live live;
    UMT_VEC(struct allocation) allocations; /* by id */
    UMT_VEC(struct gap) gaps;
    umt_stretches stretches;
    struct moment now, blind; /* `blind`: after the latest launch that may have touched anything */
    uint64_t calls_per_milestone;
    bool has_pieces;
};

/* A gap that is short even for the run so far need not be kept. */
static void end_gap(struct umt_history_pass *pass, uint64_t id)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the reader has checked the id
    struct moment since = pass->allocations.items[id].used;
    since = since.call > pass->blind.call ? since : pass->blind;
    uint64_t work = pass->now.work - UMT_MIN(pass->now.work, since.work);
    if (work && (double)work >= UMT_UNUSED_SHARE * (double)pass->now.work)
        umt_vec_push(&pass->gaps, (struct gap){id, since.call, pass->now.call,
                                               pass->history.end.launches, work});
}

static struct umt_change change_now(const struct umt_history_pass *pass,
                                    const struct allocation *allocation, uint64_t bytes)
{
    return (struct umt_change){pass->now.call, pass->history.end.launches, allocation->first_id,
                               allocation->object, .bytes = bytes};
}

/* `sign` is 1 or -1. */
static void book(struct umt_history_pass *pass, const struct allocation *allocation, uint64_t sign)
{
    if (!allocation->bytes)
        return;
    struct umt_change change = change_now(pass, allocation, sign * allocation->bytes);
    change.allocations = allocation->is_later_piece ? 0 : sign;
    umt_vec_push(&pass->history.changes, change);
    if (allocation->holder != NO_HOLDER)
        umt_vec_push(&pass->history.changes,
                     change_now(pass, &pass->allocations.items[allocation->holder], -change.bytes));
}

static void take_end(void *context, const struct umt_alloc *alloc)
{
    struct umt_history_pass *pass = context;
    if (pass->allocations.items[alloc->id].renamed_as)
        return;
    end_gap(pass, alloc->id);
    book(pass, &pass->allocations.items[alloc->id], -1);
}

/* A tensor that spans several mappings, as in PyTorch's expandable segments, is recorded as a part
 * of each, one straight after the other. Two tensors in neighbouring segments may look the same,
 * but not in a new segment, whose first part follows its own allocation. So that case must come
 * first. */
static void join_pieces(struct umt_history_pass *pass, const struct umt_alloc *part,
                        struct allocation *allocation)
{
    const struct umt_alloc *below = umt_live_at(&pass->live, part->address - 1);
    if (!below || below->kind != UMT_MEMORY_PART || below->object != part->object)
        return;
    const struct allocation *piece = &pass->allocations.items[below->id];
    if (!piece->bytes ||
        pass->history.changes.items[piece->first_change].call + 1 != pass->now.call)
        return;
    pass->has_pieces |= !pass->allocations.items[allocation->holder].has_parts;
    if (!pass->has_pieces)
        return;
    allocation->first_id = piece->first_id;
    allocation->is_later_piece = true;
}

static void find_holder(struct umt_history_pass *pass, const struct umt_alloc *part,
                        struct allocation *allocation)
{
    umt_live_split(&pass->live, part->address, 1, &pass->stretches);
    const struct umt_alloc *holder = pass->stretches.count ? pass->stretches.items->holder : part;
    allocation->bytes = 0;
    if (holder->kind == UMT_MEMORY_PART || holder->kind == UMT_MEMORY_HOST)
        return;
    allocation->bytes = UMT_MIN(part->bytes, holder->address + holder->bytes - part->address);
    allocation->holder = holder->id;
    if (holder->address == part->address)
        join_pieces(pass, part, allocation);
    pass->allocations.items[holder->id].has_parts = true;
}

/* A part that repeats a live one renames it, from its birth. */
static bool take_new_name(struct umt_history_pass *pass, const struct umt_alloc *part,
                          size_t object)
{
    const struct umt_alloc *old = umt_live_at(&pass->live, part->address);
    if (!old || old->kind != UMT_MEMORY_PART || old->address != part->address ||
        old->bytes != part->bytes)
        return false;
    struct allocation allocation = pass->allocations.items[old->id];
    allocation.object = object;
    if (allocation.bytes)
        pass->history.changes.items[allocation.first_change].object = object;
    pass->allocations.items[old->id].renamed_as = part->id;
    umt_vec_push(&pass->allocations, allocation);
    umt_live_add(&pass->live, part);
    return true;
}

static void take_alloc(struct umt_history_pass *pass, const struct umt_alloc *alloc, size_t object)
{
    if (alloc->kind == UMT_MEMORY_PART && take_new_name(pass, alloc, object))
        return;
    struct allocation allocation = {.object = object,
                                    .bytes = alloc->kind == UMT_MEMORY_HOST ? 0 : alloc->bytes,
                                    .first_id = alloc->id,
                                    .holder = NO_HOLDER,
                                    .used = pass->now};
    if (alloc->kind == UMT_MEMORY_PART)
        find_holder(pass, alloc, &allocation);
    umt_vec_push(&pass->allocations, allocation);
    umt_live_add(&pass->live, alloc);
    pass->allocations.items[alloc->id].first_change = pass->history.changes.count;
    book(pass, &allocation, 1);
}

static void use(struct umt_history_pass *pass, uint64_t id, struct moment end)
{
    end_gap(pass, id);
    pass->allocations.items[id].used = end;
}

static void use_range(struct umt_history_pass *pass, uint64_t address, uint64_t bytes,
                      struct moment end)
{
    umt_live_split(&pass->live, address, bytes, &pass->stretches);
    umt_vec_each (stretch, &pass->stretches)
        use(pass, stretch->alloc->id, end);
}

/* A pointer into a part means that part, with its later pieces. */
static void use_pointed(struct umt_history_pass *pass, const struct umt_pointer *pointer,
                        struct moment end)
{
    const struct umt_alloc *whole = umt_live_find(&pass->live, pointer->alloc);
    if (!whole)
        return;
    const struct umt_alloc *part = umt_live_at(&pass->live, whole->address + pointer->offset);
    if (!part || part == whole) {
        use_range(pass, whole->address, whole->bytes, end);
        return;
    }
    do {
        use(pass, part->id, end);
        part = umt_live_at(&pass->live, part->address + part->bytes);
    } while (part && pass->allocations.items[part->id].is_later_piece);
}

static struct moment begin_work(struct umt_history_pass *pass, uint64_t duration_ns)
{
    pass->history.end.seconds += (double)duration_ns * 1e-9;
    return (struct moment){pass->now.call + 1, pass->now.work + UMT_MAX(duration_ns, 1)};
}

static void take_launch(struct umt_history_pass *pass, const struct umt_scan *scan,
                        const struct umt_launch *launch)
{
    struct moment end = begin_work(pass, launch->duration_ns);
    pass->history.end.launches += !(launch->flags & UMT_LAUNCH_CONTINUED);
    umt_vec_each (id, &scan->touched)
        use(pass, *id, end);
    bool is_traced = umt_run_imported(&scan->process->run) ||
                     (launch->flags & (UMT_LAUNCH_PROBED | UMT_LAUNCH_REPEATED));
    for (size_t i = 0; i < launch->pointed_count && !is_traced; i++)
        use_pointed(pass, &launch->pointed[i], end);
    if ((!is_traced && !launch->pointed_count) || (launch->flags & UMT_LAUNCH_OVERFLOWED))
        pass->blind = end;
    pass->now.work = end.work;
}

static void take_copy(struct umt_history_pass *pass, const struct umt_copy *copy)
{
    struct moment end = begin_work(pass, copy->duration_ns);
    use_range(pass, copy->destination, copy->bytes, end);
    if (copy->source)
        use_range(pass, copy->source, copy->bytes, end);
    pass->now.work = end.work;
}

static void keep_milestone(struct umt_history_pass *pass)
{
    struct umt_history *history = &pass->history;
    if (history->end.call % pass->calls_per_milestone)
        return;
    if (history->milestones.count == MOST_MILESTONES) {
        history->milestones.count /= 2;
        for (size_t i = 0; i < history->milestones.count; i++)
            history->milestones.items[i] = history->milestones.items[2 * i];
        pass->calls_per_milestone *= 2;
    }
    umt_vec_push(&history->milestones, history->end);
}

static int by_call(const void *left, const void *right)
{
    const struct umt_change *a = left, *b = right;
    return (a->call > b->call) - (a->call < b->call);
}

/* What is left of a pool beside its parts is free, not unused. */
static void book_gaps(struct umt_history_pass *pass)
{
    for (size_t id = 0; id < pass->allocations.count; id++)
        if (umt_live_find(&pass->live, id))
            end_gap(pass, id);
    umt_vec_each (gap, &pass->gaps) {
        const struct allocation *allocation = &pass->allocations.items[gap->alloc];
        while (allocation->renamed_as)
            allocation = &pass->allocations.items[allocation->renamed_as];
        if ((double)gap->work < UMT_UNUSED_SHARE * (double)pass->now.work || allocation->has_parts)
            continue;
        struct umt_change change = {gap->first_call, 0, allocation->first_id, allocation->object,
                                    .unused_bytes = allocation->bytes};
        umt_vec_push(&pass->history.changes, change);
        change.call = gap->end_call;
        change.launches = gap->end_launches;
        change.unused_bytes = -change.unused_bytes;
        umt_vec_push(&pass->history.changes, change);
    }
    umt_vec_sort(&pass->history.changes, by_call);
}

/* A peak may last. Of its moments this takes the one with the fullest pools, and then with the
 * least unused: only that much could be saved by freeing earlier or allocating later. */
static struct umt_peak find_peak(const struct umt_history *history, bool counts_rest)
{
    const struct umt_change *changes = history->changes.items;
    struct umt_peak now = {0}, peak = {0};
    uint64_t rest = 0, unused = 0, least_rest = 0, least_unused = 0;
    for (size_t i = 0; i < history->changes.count && changes[i].call < history->end.call; i++) {
        now.call = changes[i].call;
        now.launches = UMT_MAX(now.launches, changes[i].launches);
        unused += changes[i].unused_bytes;
        if (counts_rest || !changes[i].is_rest_of_pool) {
            now.bytes += changes[i].bytes;
            rest += changes[i].is_rest_of_pool ? changes[i].bytes : 0;
        }
        if (i + 1 < history->changes.count && changes[i + 1].call == now.call)
            continue;
        bool is_fuller = rest != least_rest ? rest < least_rest : unused < least_unused;
        if (now.bytes > peak.bytes || (now.bytes == peak.bytes && is_fuller)) {
            peak = now;
            least_rest = rest;
            least_unused = unused;
        }
    }
    return peak;
}

void umt_histories_finish(struct umt_histories *histories)
{
    struct umt_history_pass *pass = histories->pass;
    if (!pass)
        return;
    if (pass->history.knows_use)
        book_gaps(pass);
    umt_vec_each (change, &pass->history.changes)
        change->is_rest_of_pool = pass->allocations.items[change->alloc].has_parts;
    pass->history.peak = find_peak(&pass->history, true);
    pass->history.peak_without_rest = find_peak(&pass->history, false);
    umt_vec_push(&pass->history.milestones, pass->history.end);
    umt_vec_push(&histories->processes, pass->history);
    umt_live_free(&pass->live);
    umt_vec_free(&pass->allocations);
    umt_vec_free(&pass->gaps);
    umt_vec_free(&pass->stretches);
    free(pass);
    histories->pass = NULL;
}

static struct umt_history_pass *pass_for(struct umt_histories *histories,
                                         const struct umt_scan *scan)
{
    size_t process = scan->summary->processes.count;
    if (histories->pass && histories->pass->process == process)
        return histories->pass;
    umt_histories_finish(histories);
    struct umt_history_pass *pass = umt_calloc(1, sizeof *pass);
    *pass =
        (struct umt_history_pass){.history.knows_use = scan->process->run.probes != UMT_PROBES_OFF,
                                  .process = process,
                                  .live = {.on_end = take_end, .context = pass},
                                  .calls_per_milestone = 1};
    umt_vec_push(&pass->history.milestones, (struct umt_milestone){0});
    return histories->pass = pass;
}

static void take_event(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    struct umt_history_pass *pass = pass_for(context, scan);
    if (event->type == UMT_EVENT_ALLOC)
        take_alloc(pass, &event->alloc, scan->objects.items[event->alloc.object]);
    else if (event->type == UMT_EVENT_FREE)
        umt_live_remove(&pass->live, event->ref.id);
    else if (event->type == UMT_EVENT_LAUNCH)
        take_launch(pass, scan, &event->launch);
    else if (event->type == UMT_EVENT_COPY)
        take_copy(pass, &event->copy);
    else
        return;
    pass->history.end.call = ++pass->now.call;
    keep_milestone(pass);
}

struct umt_observer umt_histories_observer(struct umt_histories *histories)
{
    return (struct umt_observer){.context = histories, .event = take_event};
}

void umt_histories_free(struct umt_histories *histories)
{
    umt_histories_finish(histories);
    umt_vec_each (history, &histories->processes) {
        umt_vec_free(&history->changes);
        umt_vec_free(&history->milestones);
    }
    umt_vec_free(&histories->processes);
}
