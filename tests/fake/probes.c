#include "tests/fake/probes.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "support/numbers.h"
#include "tracker/drain_messages.h"
#include "tracker/drain_spans.h"

enum { ACCESS_BYTES = 4, SECTOR_BYTES = 32, WARP_BYTES = 128, WARP_ACCESS_NS = 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each slot's launch runs on a clock of its own, so that results repeat. */
static uint64_t elapsed_ns[UMT_SLOTS];

void (*fake_probe_pause)(void);

static void enter(void)
{
    if (!fake_probe_pause)
        pthread_mutex_lock(&lock);
}

static void leave(void)
{
    if (!fake_probe_pause)
        pthread_mutex_unlock(&lock);
}

static bool await_room(const uint64_t *taken, uint64_t position, uint64_t capacity)
{
    uint64_t deadline = 0;
    while (position - __atomic_load_n(taken, __ATOMIC_ACQUIRE) >= capacity) {
        deadline = deadline ? deadline : umt_monotonic_ns() + UMT_PATIENCE_NS;
        if (umt_monotonic_ns() > deadline)
            return false;
        if (fake_probe_pause)
            fake_probe_pause();
        else
            sched_yield();
    }
    return true;
}

static struct umt_leaf *find_leaf(struct umt_probe_state *state, uint64_t page)
{
    uint32_t region = page / UMT_LEAF_PAGES;
    for (uint32_t i = 0; !state->directory[region] && i < state->leaf_count; i++) {
        if (!state->leaves[i].owner) {
            state->leaves[i].owner = region + 1;
            state->directory[region] = state->leaves[i].base;
            state->spares_claimed++;
        }
    }
    return umt_leaf_at(state->directory[region]);
}

static uint64_t units_touched(uint64_t begin, uint64_t end, uint64_t unit)
{
    return umt_ceil_div(end, unit) - begin / unit;
}

static void log_warp_accesses(struct umt_probe_state *state, unsigned slot, uint64_t begin,
                              uint64_t end, enum umt_access_kind kind)
{
    uint64_t now = state->slots[slot].start_ns + elapsed_ns[slot];
    for (uint64_t next; begin < end && !state->log_abandoned; begin = next, now += WARP_ACCESS_NS) {
        next = UMT_MIN(umt_round_down(begin, WARP_BYTES) + WARP_BYTES, end);
        if (state->log_warp_accesses++ % state->log_period)
            continue;
        if (!await_room((uint64_t *)state->log_taken, state->log_head, UMT_LOG_ENTRIES)) {
            state->log_abandoned = true;
            return;
        }
        struct umt_log_entry *entry =
            (struct umt_log_entry *)state->log + state->log_head++ % UMT_LOG_ENTRIES;
        __atomic_store_n(&entry->where, begin << 16 | slot << 8 | kind, __ATOMIC_RELAXED);
        __atomic_store_n(&entry->when, (next - begin) << UMT_LOG_TIME_BITS | now, __ATOMIC_RELEASE);
    }
}

static void tally_warp_accesses(struct umt_tally *tally, unsigned slot, uint64_t begin,
                                uint64_t end, enum umt_access_kind kind)
{
    uint64_t warp_accesses = units_touched(begin, end, WARP_BYTES);
    tally->accesses[kind] += umt_ceil_div(end - begin, ACCESS_BYTES);
    tally->bytes[kind] += end - begin;
    tally->sectors[kind] += units_touched(begin, end, SECTOR_BYTES);
    tally->lines += warp_accesses;
    tally->warp_accesses += warp_accesses;
    tally->later_accesses += tally->first_warp;
    tally->first_warp = 1;
    unsigned bin = 0;
    while (bin + 1 < UMT_TIME_BINS && umt_time_bin_start(bin + 1) <= elapsed_ns[slot])
        bin++;
    tally->times[bin / 32] |= 1u << bin % 32;
    elapsed_ns[slot] += warp_accesses * WARP_ACCESS_NS;
}

void fake_probe_range(const struct umt_probe_args *args, uint64_t address, uint64_t bytes,
                      enum umt_access_kind kind)
{
    struct umt_probe_state *state =
        (struct umt_probe_state *)umt_round_down(args->view, UMT_STATE_ALIGNMENT);
    unsigned slot = UMT_VIEW_SLOT(args->view);
    enter();
    state->slots[slot].start_ns = 1;
    for (uint64_t begin = address, end; begin < address + bytes; begin = end) {
        uint64_t page = begin >> UMT_PAGE_SHIFT;
        end = UMT_MIN((page + 1) << UMT_PAGE_SHIFT, address + bytes);
        if (args->exponent == UMT_EXPONENT_EXACT)
            log_warp_accesses(state, slot, begin, end, kind);
        struct umt_leaf *leaf = find_leaf(state, page);
        if (!leaf) {
            state->slots[slot].overflowed = true;
            continue;
        }
        *umt_leaf_flag(leaf, slot, kind, page) = 1;
        tally_warp_accesses(umt_leaf_tally(leaf, slot, page), slot, begin, end, kind);
    }
    leave();
}

static void post(const struct umt_drain_args *args, const union umt_message_words *message,
                 uint64_t position)
{
    uint64_t *target =
        ((struct umt_mailbox *)args->mailbox)->ring[position % UMT_RING_MESSAGES].words;
    for (unsigned i = 0; i < UMT_MESSAGE_WORDS; i++)
        __atomic_store_n(&target[i], message->words[i], __ATOMIC_RELEASE);
}

/* The drain's own wait for room would keep the fake's lock from the thread that reads the ring. */
static void let_host_read(const struct umt_drain_args *args)
{
    const struct umt_device_state *state = (struct umt_device_state *)args->state;
    if (fake_probe_pause && !state->stuck_at)
        await_room(&((struct umt_mailbox *)args->mailbox)->taken, state->head,
                   UMT_RING_MESSAGES - UMT_RING_KEPT_FOR_ENDS);
}

struct span {
    uint64_t page, last_steps;
    unsigned pages, kinds;
    struct umt_tally tally;
};

static void post_span(const struct umt_drain_args *args, const struct span *span)
{
    if (!span->kinds)
        return;
    let_host_read(args);
    uint64_t position = umt_ring_reserve_pages(args, 1);
    union umt_message_words message;
    umt_span_message(span->page, span->pages - 1, span->kinds, &span->tally, elapsed_ns[args->slot],
                     &message);
    message.words[UMT_SEAL] = umt_message_seal(&message, position, args->slot);
    if (position == UMT_NO_ROOM)
        ((struct umt_probe_state *)args->state)->slots[args->slot].overflowed = true;
    else
        post(args, &message, position);
}

static bool is_boundary(const struct umt_drain_args *args, uint64_t page)
{
    const uint32_t *word = umt_boundaries_of((struct umt_mailbox *)args->mailbox, page);
    return (UMT_FRESH(*word) | 1) >> page % UMT_BLOCK_PAGES & 1;
}

static void drain_leaf(const struct umt_drain_args *args, struct umt_leaf_ref ref, bool may_join)
{
    struct umt_leaf *leaf = umt_leaf_at(ref.base);
    bool touched = false;
    for (unsigned kind = 0; ref.owner && kind < UMT_ACCESS_KINDS; kind++)
        touched |= memchr(leaf->flags[kind][args->slot], 1, UMT_LEAF_PAGES) != NULL;
    if (!touched)
        return;
    struct span span = {0};
    for (uint64_t i = 0; i < UMT_LEAF_PAGES; i++) {
        unsigned kinds = umt_leaf_take_flags(leaf, args->slot, i);
        if (!kinds)
            continue;
        uint64_t page = (uint64_t)(ref.owner - 1) * UMT_LEAF_PAGES + i;
        struct umt_tally *live = umt_leaf_tally(leaf, args->slot, i), tally = *live;
        *live = (struct umt_tally){0};
        kinds |= umt_tally_kinds(&tally);
        if (!may_join || page != span.page + span.pages || kinds != span.kinds ||
            is_boundary(args, page) || !umt_steps_are_alike(tally.warp_accesses, span.last_steps)) {
            post_span(args, &span);
            span = (struct span){page, .kinds = kinds};
        }
        umt_tally_add(&span.tally, &tally);
        span.last_steps = tally.warp_accesses;
        span.pages++;
    }
    post_span(args, &span);
}

bool fake_probe_kernel(const char *name, void **params)
{
    if (strcmp(name, UMT_DRAIN_KERNEL) != 0)
        return false;
    const struct umt_drain_args *args = params[0];
    struct umt_probe_state *state = (struct umt_probe_state *)args->state;
    struct umt_slot *slot = &state->slots[args->slot];
    enter();
    const bool may_join = ((struct umt_device_state *)args->state)->head >= args->joins_from;
    for (uint32_t i = 0; i < state->leaf_count; i++)
        drain_leaf(args, state->leaves[i], may_join);
    union umt_message_words message;
    uint64_t position =
        umt_end_message(args, slot->start_ns, slot->start_ns + elapsed_ns[args->slot], &message);
    if (position != UMT_NO_ROOM)
        post(args, &message, position);
    elapsed_ns[args->slot] = 0;
    leave();
    return true;
}
