/* precedents.h: the counts of probed launches, kept for later ones that make the same accesses.
 *
 * Such a repeat runs without probes. The program is far ahead of the GPU, so a repeat mostly takes
 * a precedent whose counts are still to come; the timeline writes in order, and has them by then.
 * Any thread may call. A precedent lasts until the table and all who took it have let go. */
#pragma once

#include "support/map.h"
#include "tracker/counters.h"

struct umt_precedent;

/* A zeroed one is empty. */
struct umt_precedents {
    struct umt_map by_key;
    uint64_t bytes, room; /* for their pages */
};

/* The precedent that a launch with this key may follow, or NULL. Where counts `may_mix`, it has to
 * be one whose counts have come, and proved to be its own. */
struct umt_precedent *umt_precedents_find(struct umt_precedents *table, uint64_t key, bool may_mix);

/* Makes a probed launch the precedent for its key; NULL if another is about to be. The table stays
 * in proportion to the program's `footprint`. */
struct umt_precedent *umt_precedents_add(struct umt_precedents *table, uint64_t key,
                                         uint64_t footprint);
void umt_precedents_clear(struct umt_precedents *table);

/* Copies the probed launch's counts. */
void umt_precedent_settle(struct umt_precedent *precedent, const struct umt_counts *counts);
/* For the thread that settled it. They last as long as the precedent. */
const struct umt_counts *umt_precedent_counts(const struct umt_precedent *precedent);
/* Accepts NULL. */
void umt_precedent_release(struct umt_precedent *precedent);
