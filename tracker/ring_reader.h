/* ring_reader.h: the host's end of the two rings. It gathers messages and log entries by slot until
 * a launch is whole. It belongs to one thread, and never calls the driver. */
#pragma once

#include "support/vec.h"
#include "tracker/counts.h"
#include "tracker/drain.h"

/* Of one launch's log. Past it the launch is marked overflowed; its pages stay exact. */
#define UMT_MAX_LOGGED_ACCESSES (1u << 24)

struct umt_logged {
    uint64_t position;
    struct umt_log_entry entry;
};

/* Ascending spans from one piece of a leaf, as a block of the drain sends them. */
struct umt_span_run {
    uint64_t first_page;
    size_t start, count; /* in the slot's spans */
};

struct umt_ring_reader_slot {
    UMT_VEC(struct umt_page_use) spans;
    UMT_VEC(struct umt_span_run) runs;
    UMT_VEC(struct umt_logged) log;
    bool log_overflowed, mixed;
};

struct umt_ring_reader {
    struct umt_mailbox *mailbox;
    struct umt_log_entry *log; /* NULL unless exact */
    uint64_t taken, log_taken;
    _Atomic uint32_t spares_claimed; /* as last heard; any thread may read it */
    struct umt_ring_reader_slot slots[UMT_SLOTS];
};

bool umt_ring_reader_poll(struct umt_ring_reader *reader, struct umt_counts *counts);
void umt_ring_reader_free(struct umt_ring_reader *reader);
