/* advice.h: the advice and prefetches that a plan calls for, under the `managed` back end.
 *
 * Pure bookkeeping: the back end makes these calls, a dry run and --emit-code print them. What
 * `device` rules ask beyond the budget is treated as `host`, coldest first, as under `pinned`. */
#pragma once

#include "plans/plan.h"

enum umt_advice_kind {
    UMT_ADVICE_PREFER_HOST,
    UMT_ADVICE_PREFER_GPU,
    UMT_ADVICE_ACCESSED_BY_GPU,
    UMT_ADVICE_READ_MOSTLY,
    UMT_ADVICE_PREFETCH, /* to the GPU */
};

struct umt_advice {
    enum umt_advice_kind kind;
    enum umt_policy policy; /* that calls for it */
    const struct umt_subject *subject;
    uint64_t address;       /* of the allocation */
    uint64_t offset, bytes; /* within it */
};

typedef void umt_advice_sink(void *receiver, const struct umt_advice *advice);

struct umt_adviser;

struct umt_adviser *umt_adviser_create(const struct umt_plan *plan, uint64_t budget_bytes);
void umt_adviser_destroy(struct umt_adviser *adviser);

/* What is due right after an allocation. The subject's strings must last until it is freed. */
void umt_adviser_allocate(struct umt_adviser *adviser, const struct umt_subject *subject,
                          uint64_t address, umt_advice_sink *sink, void *receiver);
/* Ignores an address that it does not know. */
void umt_adviser_free(struct umt_adviser *adviser, uint64_t address);

/* Counts device memory that cannot move against the budget of `device` rules, or gives it back. */
void umt_adviser_charge(struct umt_adviser *adviser, int64_t bytes);

/* What is due before a launch. The kernel uses the objects that the plan lists for it; where the
 * plan lists no user of an object, it uses the allocations that start at one of `pointed`. A NULL
 * kernel uses everything. One launch is never given more to prefetch than the budget holds. */
void umt_adviser_launch(struct umt_adviser *adviser, const char *kernel, const uint64_t *pointed,
                        size_t pointed_count, umt_advice_sink *sink, void *receiver);

/* The name of the allocation that holds this address, if a rule speaks of it; else NULL. */
const char *umt_adviser_governed(const struct umt_adviser *adviser, uint64_t address);
