/* batch.h: the PTX that probes a run of accesses within one basic block.
 *
 * An access only saves its address. The probes come together at the batch's end, so that the real
 * loads are all in flight by then. Accesses that differ only in a small constant offset form a
 * group, which lies on at most two pages: its lowest and its highest address stand for it.
 * Inside a loop a group also remembers its last page, and does nothing while it stays there. */
#pragma once

#include "ptxrewrite/access.h"
#include "support/text.h"

enum {
    UMT_BATCH_GROUPS = 8, /* each holds two registers until the batch ends */
    UMT_BATCH_SITES = 64,
    UMT_LOOP_MEMOS = 8, /* each holds one throughout its loop */
};

struct umt_site_group {
    struct umt_site first;
    int64_t lowest, highest; /* relative to the first's offset */
    bool open;               /* its registers still hold what they did at the first */
    int memo;                /* -1 if it has none */
};

struct umt_batched_site {
    unsigned group, bytes;
    int64_t offset; /* relative to its group's first */
};

struct umt_batch {
    struct umt_text *out;
    bool in_kernel;
    unsigned number; /* makes labels unique */
    unsigned memos_left;
    struct umt_site_group groups[UMT_BATCH_GROUPS];
    struct umt_batched_site sites[UMT_BATCH_SITES];
    unsigned group_count, site_count;
};

/* Declares and sets what the probes of one function need. */
void umt_batch_prologue(struct umt_batch *batch, bool calls_functions);

/* Call these at the text just before the statement concerned. */
void umt_batch_add(struct umt_batch *batch, const struct umt_site *site);
void umt_batch_flush(struct umt_batch *batch);
void umt_batch_enter_loop(struct umt_batch *batch);
void umt_batch_leave_loop(struct umt_batch *batch);

/* Tells that a register has a new value; NULL stands for all. */
void umt_batch_forget(struct umt_batch *batch, const struct umt_token *name);
