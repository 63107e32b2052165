/* drain.h: the kernel that follows each instrumented one, and moves its counts to the host.
 *
 * Results travel as messages through a ring in host memory: one for each touched page or span,
 * then one for the launch's end. A message carries a checksum of its content and position, so the
 * GPU needs no fence, and the host knows a half-written or stale one. This header compiles for the
 * GPU and for the CPU, where tests stand in for the kernel. */
#pragma once

#include "ptxrewrite/probe_state.h"
#include "recording/events.h"
#include "support/numbers.h"

#ifdef __CUDACC__
#define UMT_ANYWHERE static __device__ inline
#define UMT_LOWEST_BIT(bits) (__ffsll(bits) - 1)
#else
#define UMT_ANYWHERE static inline
#define UMT_LOWEST_BIT(bits) __builtin_ctzll(bits)
#endif

#define UMT_DRAIN_KERNEL "umtune_drain"

enum {
    UMT_PIECE_PAGES = 128,                    /* a block drains a piece of a leaf at a time */
    UMT_DRAIN_THREADS = UMT_PIECE_PAGES + 32, /* one for each page, and a warp that finds room */
    UMT_RING_MESSAGES = 1 << 17,
    UMT_RING_KEPT_FOR_ENDS = 1 << 12,
    UMT_MESSAGE_WORDS = 16,
    UMT_ARRIVAL_COUNTERS = 1 << 13,
    UMT_BOUNDARY_PIECES = 1 << 13,
    UMT_PROGRESS_BINS = 32,
};

struct umt_launch_end {
    uint64_t launch_id, start_ns, end_ns, log_head;
    uint32_t overflowed, spares_claimed;
    uint64_t rivals; /* see umt_running_rivals */
};

/* The last word is the seal: checksum << 8 | UMT_SEAL_END, if it is one, | slot. */
union umt_message_words {
    struct umt_page_use page;
    struct umt_launch_end end;
    uint64_t words[UMT_MESSAGE_WORDS];
};

enum { UMT_SEAL = UMT_MESSAGE_WORDS - 1, UMT_SEAL_END = 0x80, UMT_SEAL_LABEL = 0xff };

/* In host memory. */
struct umt_mailbox {
    union umt_message_words ring[UMT_RING_MESSAGES];
    /* A bit for each page that never joins the one before it, since an allocation has begun or
     * ended there. None is cleared, as the GPU may be far behind. Distant pieces share a row. A row
     * fills a cache line, because the GPU's reads of one line take a microsecond each, in turn. */
    uint32_t boundaries[UMT_BOUNDARY_PIECES][32];
    uint64_t taken, log_taken;
};

/* In device memory. */
struct umt_device_state {
    struct umt_probe_state probes;
    uint64_t promised; /* messages that have room, or are asking for it */
    uint64_t head;     /* messages that have a position */
    uint64_t taken;    /* a copy of the mailbox's, perhaps old: that one is a link away */
    uint64_t stuck_at; /* `taken` plus 1, if patience ran out there */
    uint32_t arrivals[UMT_ARRIVAL_COUNTERS]; /* the blocks of a drain that are done */
};

struct umt_drain_args {
    uint64_t state, mailbox, launch_id;
    uint64_t joins_from; /* the position in the ring from which pages may be joined */
    uint32_t slot, arrival_counter;
};

UMT_ANYWHERE uint64_t umt_message_seal(const union umt_message_words *message, uint64_t position,
                                       unsigned label)
{
    uint64_t factor = UINT64_C(0x9e3779b97f4a7c15), sum = ~position * factor;
#ifndef __CUDACC__ /* nvcc unrolls it unasked */
#pragma GCC unroll 16
#endif
    for (unsigned i = 0; i < UMT_SEAL; i++) {
        factor = (factor ^ factor >> 31) * UINT64_C(0xbf58476d1ce4e5b9) | 1; /* a constant */
        sum += (message->words[i] ^ message->words[i] >> 29) * factor;
    }
    return (sum & ~(uint64_t)UMT_SEAL_LABEL) | label;
}

UMT_ANYWHERE struct umt_leaf *umt_leaf_at(uint32_t base)
{
    return (struct umt_leaf *)((uintptr_t)base * UMT_LEAF_ALIGNMENT);
}

UMT_ANYWHERE uint8_t *umt_leaf_flag(struct umt_leaf *leaf, unsigned slot, unsigned kind,
                                    uint64_t page)
{
    return &leaf->flags[kind][slot][page * UMT_FLAG_SCATTER % UMT_LEAF_PAGES];
}

UMT_ANYWHERE struct umt_tally *umt_leaf_tally(struct umt_leaf *leaf, unsigned slot, uint64_t page)
{
    return &leaf->tallies[slot % UMT_TALLY_BANKS][page % UMT_LEAF_PAGES];
}

/* A bit for each other slot with the same tallies whose launch is under way. */
UMT_ANYWHERE uint64_t umt_running_rivals(const volatile struct umt_probe_state *state,
                                         unsigned slot)
{
    uint64_t rivals = 0;
    for (unsigned first = 0; first < UMT_SLOTS; first += UMT_TALLY_BANKS) {
        unsigned other = first + slot % UMT_TALLY_BANKS;
        if (other != slot && other < UMT_SLOTS)
            rivals |= (uint64_t)(state->slots[other].start_ns != 0) << other;
    }
    return rivals;
}

/* Clears a page's flags, and returns them as `umt_page_use.kinds`. */
UMT_ANYWHERE unsigned umt_leaf_take_flags(struct umt_leaf *leaf, unsigned slot, uint64_t page)
{
    unsigned kinds = 0;
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        kinds |= (unsigned)*umt_leaf_flag(leaf, slot, kind, page) << kind;
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        if (kinds >> kind & 1)
            *umt_leaf_flag(leaf, slot, kind, page) = 0;
    return kinds;
}

UMT_ANYWHERE uint32_t *umt_filter_entry(struct umt_probe_state *state, unsigned slot, unsigned kind,
                                        uint64_t page)
{
    unsigned shift = slot * (UMT_SLOT_STRIDE / sizeof(uint32_t));
    return &state->filter[kind][page * UMT_FILTER_SCATTER % UMT_FILTER_PAGES + shift];
}

/* Follows the taking of flags, so that the filter never keeps a page that has none. */
UMT_ANYWHERE void umt_filter_forget(struct umt_probe_state *state, unsigned slot, unsigned kinds,
                                    uint64_t page)
{
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        if (kinds >> kind & 1)
            *umt_filter_entry(state, slot, kind, page) = 0;
}

/* The nanosecond of a launch at which a time bin begins. */
UMT_ANYWHERE uint64_t umt_time_bin_start(unsigned bin)
{
    const unsigned bins = 1u << UMT_OCTAVE_BITS;
    unsigned shift = bin / bins + UMT_FIRST_OCTAVE - UMT_OCTAVE_BITS;
    return ((uint64_t)(bins + bin % bins) << shift) - (1u << UMT_FIRST_OCTAVE);
}

/* The progress bins that the time bins from `begin` up to `end` overlap. */
UMT_ANYWHERE uint32_t umt_time_bin_progress(unsigned begin, unsigned end, float progress_per_ns)
{
    float first = (float)umt_time_bin_start(begin) * progress_per_ns;
    float last = (float)(umt_time_bin_start(end) - 1) * progress_per_ns;
    unsigned low = first < UMT_PROGRESS_BINS - 1 ? (unsigned)first : UMT_PROGRESS_BINS - 1;
    unsigned high = last < UMT_PROGRESS_BINS - 1 ? (unsigned)last : UMT_PROGRESS_BINS - 1;
    return (UINT32_MAX << low) & (UINT32_MAX >> (UMT_PROGRESS_BINS - 1 - high));
}

/* Takes each run of bins at once, since a page that is in use throughout has a hundred. */
UMT_ANYWHERE uint32_t umt_tally_progress(const struct umt_tally *tally, uint64_t duration_ns)
{
    float progress_per_ns = (float)UMT_PROGRESS_BINS / (float)(duration_ns + 1);
    uint32_t progress = 0;
    for (unsigned word = 0; word < UMT_TIME_BINS / 32; word++) {
        for (uint64_t bits = tally->times[word]; bits;) {
            uint64_t carried = bits + (bits & -bits); /* the lowest run becomes the bit above it */
            progress |= umt_time_bin_progress(word * 32 + UMT_LOWEST_BIT(bits),
                                              word * 32 + UMT_LOWEST_BIT(carried), progress_per_ns);
            bits &= carried;
        }
    }
    return progress;
}

/* There may be more than the page has flags for, from a launch in the same bank. */
UMT_ANYWHERE unsigned umt_tally_kinds(const struct umt_tally *tally)
{
    unsigned kinds = 0;
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        kinds |= (unsigned)(tally->accesses[kind] != 0) << kind;
    return kinds;
}

UMT_ANYWHERE void umt_tally_report(const struct umt_tally *tally, uint64_t duration_ns,
                                   struct umt_page_use *use)
{
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        use->accesses[kind] = tally->accesses[kind];
        use->bytes[kind] = tally->bytes[kind];
        use->sectors[kind] = tally->sectors[kind];
    }
    use->source = (uint32_t)tally->site >> UMT_SITE_SOURCE_SHIFT;
    use->lines = tally->lines;
    use->steps = tally->warp_accesses;
    use->serial_steps = (uint64_t)tally->later_accesses + (tally->warp_accesses != 0);
    use->progress_bins = umt_tally_progress(tally, duration_ns);
}
