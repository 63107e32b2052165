/* placement.h: where the `pinned` back end puts each block of an allocation.
 *
 * Pure bookkeeping, shared by the back end and the model so that they cannot disagree. The budget
 * is hard, and counts the 2 MiB blocks that are live on the device. An allocation of up to half a
 * block shares one with others on the same side. */
#pragma once

#include "plans/pieces.h"
#include "plans/plan.h"

struct umt_placer;

/* The plan must outlive the placer. Small allocations start at multiples of `alignment`. */
struct umt_placer *umt_placer_create(const struct umt_plan *plan, uint64_t budget_bytes,
                                     uint64_t alignment);
void umt_placer_destroy(struct umt_placer *placer);

/* For where data can move in later: `prefer-host` ranges then start on the host. */
void umt_placer_heed_preferences(struct umt_placer *placer);

/* Fails only for an exported object that the budget cannot hold. */
bool umt_placer_place(struct umt_placer *placer, const struct umt_subject *subject,
                      struct umt_placement *placement);
/* The rules' spans of the allocation that was placed last. */
const umt_spans *umt_placer_spans(const struct umt_placer *placer);
/* Frees the placement. True if its memory is now unused: always, but for a block still shared. */
bool umt_placer_release(struct umt_placer *placer, struct umt_placement *placement);

/* Counts device memory that cannot move against the budget, or gives it back. */
void umt_placer_charge(struct umt_placer *placer, int64_t bytes);
/* For when the card turns out to hold less. What is placed stays. */
void umt_placer_set_budget(struct umt_placer *placer, uint64_t budget_bytes);
uint64_t umt_placer_device_bytes(const struct umt_placer *placer);
