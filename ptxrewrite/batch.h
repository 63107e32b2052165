/* batch.h: the PTX that probes a run of accesses within one basic block.
 *
 * Accesses that differ only in a small constant offset form a group, which lies on at most two
 * pages. Before its first access a group saves its address and looks it up in the filter, so that
 * load is in flight along with the real ones. One branch at the batch's end leads to all that is
 * rare: a page without its flag, and a sample. */
#pragma once

#include "ptxrewrite/access.h"
#include "support/text.h"

enum {
    UMT_BATCH_GROUPS = 8, /* each holds two registers until the batch ends */
    UMT_BATCH_SITES = 64,
};

struct umt_ptx_site_group {
    struct umt_ptx_site first;
    const char *position;    /* of the first, in the source */
    int64_t lowest, highest; /* relative to the first's offset */
    bool open;               /* its registers still hold what they did at the first */
};

struct umt_batched_site {
    unsigned group;
    uint32_t word;  /* see UMT_SITE_KIND_BITS */
    int64_t offset; /* relative to its group's first */
};

struct umt_batch {
    struct umt_text *out;
    const char *copied; /* the source before this is in the output */
    bool in_kernel;
    bool in_step;    /* no probed loop comes before, so all lanes have the same tick */
    unsigned number; /* makes labels unique */
    uint32_t ticks;  /* how far the batches in step have got; they leave the tick as it is */
    struct umt_ptx_site_group groups[UMT_BATCH_GROUPS];
    struct umt_batched_site sites[UMT_BATCH_SITES];
    unsigned group_count, site_count;
    unsigned most_groups; /* of any batch so far */
};

/* Declares and sets what the probes of one function need. */
void umt_batch_prologue(struct umt_batch *batch, bool calls_functions);

/* `position` is where the statement concerned begins. A flush copies the source up to there. */
void umt_batch_add(struct umt_batch *batch, const struct umt_ptx_site *site, const char *position);
void umt_batch_flush(struct umt_batch *batch, const char *position);

/* Tells that a register has a new value; NULL stands for all. */
void umt_batch_forget(struct umt_batch *batch, const struct umt_token *name);
