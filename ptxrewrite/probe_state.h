/* probe_state.h: the device memory that probes write, as the PTX, the drain and the host see it.
 *
 * Addresses fall into regions of 256 MiB. A directory leads from a region to its leaf, which holds
 * the flags and tallies of its pages. The host gives leaves to the regions that it knows of; a
 * probe that finds none claims a spare. Leaves never move, so a captured graph may outlive any
 * allocation.
 *
 * A flag says that a page was read, written or changed atomically. Flags are exact, and each slot
 * (one stream's launches) has its own. Tallies are sampled and 50 times as large, so slots share
 * three banks of them: of two launches that run at once on the same page and bank, the first to
 * end takes what both have counted so far.
 *
 * A filter spares most accesses the way to their flag. It is a direct-mapped cache of the pages
 * that have one, so a probe is one load and one comparison. Each slot sees it shifted by another
 * amount, and so never takes another slot's entry for its own. */
#pragma once

#include <stddef.h>

#include "ptxrewrite/probe_args.h"
#include "support/access_kind.h"

enum {
    UMT_LEAF_PAGE_BITS = 12,
    UMT_LEAF_PAGES = 1 << UMT_LEAF_PAGE_BITS,
    UMT_REGIONS = 1 << 20, /* of 48-bit addresses */
    UMT_MAX_LEAVES = 1 << 14,
    UMT_LEAF_ALIGNMENT = 1 << 16, /* a leaf's address over this is its 32-bit `base` */
    UMT_SLOT_BITS = 5,
    UMT_SLOTS = 1 << UMT_SLOT_BITS,
    UMT_SLOT_SHIFT = UMT_LEAF_PAGE_BITS,
    UMT_SLOT_STRIDE = 1 << UMT_SLOT_SHIFT, /* in bytes: in the flags, the filter and `slots` */
    UMT_STATE_ALIGNMENT = UMT_SLOTS * UMT_SLOT_STRIDE,
    UMT_TALLY_BANKS = 3,

    UMT_FILTER_PAGES = 1 << 16,
    UMT_FILTER_ENTRIES = UMT_FILTER_PAGES + UMT_STATE_ALIGNMENT / 4,

    /* Page p has flag, or entry, p times this, modulo their number. All warps of a sweep are on a
     * few neighbouring pages at once, and would queue at one cache line without it. */
    UMT_FLAG_SCATTER = 129,
    UMT_FILTER_SCATTER = 33,

    UMT_MAX_EXPONENT = 6, /* one warp access in 64, before any thinning */

    /* Time since the launch's start, plus 2^UMT_FIRST_OCTAVE ns, is kept in 16 bins an octave. */
    UMT_FIRST_OCTAVE = 12,
    UMT_OCTAVE_BITS = 4,
    UMT_TIME_BINS = 448,

    UMT_LOG_ENTRIES = 1 << 20,
    UMT_LOG_TIME_BITS = 40,
};

/* What a sample tells of its instruction, in one word. */
enum {
    UMT_SITE_KIND_BITS = 2,
    UMT_SITE_SIZE_SHIFT = 2, /* log2 of one lane's bytes */
    UMT_SITE_LOOPED = 1 << 5,
    UMT_SITE_THINNING_SHIFT = 6, /* two bits: how often a large launch may halve its odds */
    UMT_SITE_SOURCE_SHIFT = 8,   /* a key of source_lines.h, or 0 */
};

/* How long the GPU waits for a host that takes no results. */
#define UMT_PATIENCE_NS UINT64_C(5000000000)

/* Each sampled warp access adds its weight times what `struct umt_page_use` describes. */
struct umt_tally {
    uint64_t accesses[UMT_ACCESS_KINDS], bytes[UMT_ACCESS_KINDS], sectors[UMT_ACCESS_KINDS];
    uint64_t lines, warp_accesses;
    uint64_t site;           /* a lot << 32 | the site that drew it; the highest wins */
    uint32_t first_warp;     /* the first to be sampled in a loop; 0 if none was */
    uint32_t later_accesses; /* what that warp has made since */
    uint32_t times[UMT_TIME_BINS / 32];
};

struct umt_leaf {
    uint8_t flags[UMT_ACCESS_KINDS][UMT_SLOTS][UMT_LEAF_PAGES];
    struct umt_tally tallies[UMT_TALLY_BANKS][UMT_LEAF_PAGES];
};

struct umt_leaf_ref {
    uint32_t base;
    uint32_t owner; /* its region plus 1; 0 for a spare */
};

struct umt_slot {
    uint64_t start_ns; /* 0 between launches */
    uint64_t overflowed;
    uint8_t padding[UMT_SLOT_STRIDE - 16];
};

/* Written in one piece to a ring in host memory, and zeroed by the host when taken. */
struct umt_log_entry {
    uint64_t where; /* address << 16 | slot << 8 | kind */
    uint64_t when;  /* bytes << UMT_LOG_TIME_BITS | the clock's low bits */
};

struct umt_probe_state {
    uint64_t log, log_taken; /* addresses in host memory: the ring, and how much of it was read */
    uint64_t log_period;     /* one warp access in this many is logged */
    uint64_t log_warp_accesses, log_head, log_taken_copy;
    uint32_t log_abandoned; /* the host stopped reading, so the ring has a hole */
    uint32_t leaf_count, spares_claimed;
    uint32_t padding[17]; /* the slots begin a cache line */
    struct umt_slot slots[UMT_SLOTS];
    struct umt_leaf_ref leaves[UMT_MAX_LEAVES];
    uint32_t directory[UMT_REGIONS]; /* a leaf's base, or 0 */
    uint32_t filter[UMT_ACCESS_KINDS][UMT_FILTER_ENTRIES];
};

#define UMT_VIEW_SLOT(view) ((view) / UMT_SLOT_STRIDE % UMT_SLOTS)
