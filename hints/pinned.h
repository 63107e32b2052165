/* pinned.h: the `pinned` back end, for one GPU: memory where the placer says, under a hard budget.
 *
 * What lies wholly on the device is plain device memory, so that CUDA IPC and every other call
 * treat it as they would without umtune. One thread at a time, with a context of that GPU current.
 */
#pragma once

#include "hints/mapping.h"

struct umt_pinned;

struct umt_pinned_options {
    struct umt_mapper mapper;
    const struct umt_plan *plan; /* must last */
    uint64_t budget_bytes;       /* 0: what is free now, less room for the driver to grow */
    uint64_t sharers;            /* the processes among which that is divided */
    uint64_t alignment;          /* of small allocations */
};

struct umt_buffer {
    CUdeviceptr address;
    uint64_t host_bytes;
    bool is_plain; /* one cuMemAlloc of its own */
    struct umt_placement placement;
    struct umt_mapping mapping;
    uint64_t charged_bytes; /* if it went around the placer */
};

struct umt_pinned *umt_pinned_create(const struct umt_pinned_options *options);

struct umt_buffer *umt_pinned_allocate(struct umt_pinned *pinned, const struct umt_subject *subject,
                                       struct umt_error *err);
/* Unless the buffer is plain, the GPU must be done with it. */
void umt_pinned_free(struct umt_pinned *pinned, struct umt_buffer *buffer);

/* True if no rule and no budget stand in the way of leaving this allocation to the driver. */
bool umt_pinned_is_indifferent(const struct umt_pinned *pinned, uint64_t bytes);
/* Counts device memory that umtune did not place against the budget, or gives it back. */
void umt_pinned_charge(struct umt_pinned *pinned, int64_t bytes);

uint64_t umt_pinned_device_bytes(const struct umt_pinned *pinned);
uint64_t umt_pinned_peak_bytes(const struct umt_pinned *pinned);
