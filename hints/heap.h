/* heap.h: one GPU's memory under a back end: what all back ends share, and the table of operations
 * in which they differ. Decisions are the policy's (plans/policy.h); a back end executes them.
 *
 * One thread at a time. */
#pragma once

#include "hints/mover.h"
#include "plans/policy.h"
#include "support/map.h"

struct umt_heap;

enum umt_buffer_kind {
    UMT_BUFFER_PLAIN,   /* from cuMemAlloc, and for the caller to give to cuMemFree */
    UMT_BUFFER_MANAGED, /* likewise, from cuMemAllocManaged */
    UMT_BUFFER_MAPPED,
    UMT_BUFFER_GRAPH, /* only a charge, for what the driver keeps of a graph's memory */
};

struct umt_buffer {
    enum umt_buffer_kind kind;
    uint64_t number; /* never used again */
    CUdeviceptr address;
    uint64_t bytes, host_bytes; /* the latter as first placed */
    uint64_t charged_bytes;     /* if the policy did not place it */
    struct umt_mapping *mapping;
    uint64_t offset; /* in the mapping */
};

enum umt_request_kind {
    UMT_REQUEST_PLAIN,
    UMT_REQUEST_STREAM_ORDERED, /* it must outlive the context, and be freed without a wait */
    UMT_REQUEST_HANDLE,         /* the program gives it addresses itself */
};

struct umt_backend_ops {
    /* Optional. Fails, with the cure, where the back end cannot work. */
    bool (*check)(const struct umt_driver *cu, CUdevice device, struct umt_error *err);
    /* Whether the driver should serve this request itself. */
    bool (*leaves_to_driver)(const struct umt_heap *heap, enum umt_request_kind kind,
                             uint64_t bytes);
    /* Fills in a buffer that has its number and size. */
    bool (*allocate)(struct umt_heap *heap, enum umt_request_kind kind,
                     const struct umt_subject *subject, struct umt_buffer *buffer,
                     struct umt_error *err);
    /* Optional. For managed memory that the program asked for itself. */
    void (*adopt)(struct umt_heap *heap, const struct umt_subject *subject,
                  const struct umt_buffer *buffer);
    /* Optional, as a pair. The first copies the advice and prefetches out of the last event's
     * actions. The second may block on a full queue, so it is safe beside other threads' calls. It
     * returns NULL, or a warning for the caller to free. */
    umt_actions (*take_hints)(const struct umt_heap *heap);
    char *(*give_hints)(const struct umt_heap *heap, const umt_actions *hints, CUstream stream);
};

struct umt_heap_options {
    const struct umt_backend_ops *ops;
    struct umt_policy_options policy;
    struct umt_handle_source source;
    bool is_budget_given; /* or else it is what the card had free */
    uint64_t page_bytes;  /* that no two managed allocations may share */
    FILE *dry_run;        /* NULL, or where advice is printed in place of being given */
    void *listener;
    void (*warn)(void *listener, const char *message);
    /* Whether nothing will ever read what the range holds now. */
    bool (*is_dead)(void *listener, CUdeviceptr address, uint64_t bytes);
};

struct umt_move_totals {
    uint64_t h2d_bytes, d2h_bytes, uncopied_bytes, batches;
    struct umt_names objects;
    UMT_VEC(uint64_t) object_bytes; /* fetched */
};

struct umt_heap {
    struct umt_heap_options options;
    struct umt_policy_state *policy;
    umt_actions actions; /* for the last event */
    uint64_t buffer_count, peak_bytes;
    uint64_t shortage_bytes; /* of the budget, which the card turned out not to have */
    struct umt_map mappings; /* by region */
    struct umt_mover *mover; /* NULL until it is needed */
    struct umt_move_totals moved;
};

struct umt_heap *umt_heap_create(const struct umt_heap_options *options);
/* Gives the policy an event, and leaves its answer in `actions`. */
void umt_heap_step(struct umt_heap *heap, struct umt_policy_event event);

struct umt_buffer *umt_heap_allocate(struct umt_heap *heap, enum umt_request_kind kind,
                                     const struct umt_subject *subject, struct umt_error *err);
/* NULL if the back end has no say over the program's own managed memory. */
struct umt_buffer *umt_heap_adopt(struct umt_heap *heap, const struct umt_subject *subject,
                                  CUdeviceptr address);
/* If it is mapped, the GPU must be done with it. */
void umt_heap_release(struct umt_heap *heap, struct umt_buffer *buffer);

/* For back ends: fills the buffer from cuMemAlloc, and charges it. */
bool umt_heap_take_plain(struct umt_heap *heap, struct umt_buffer *buffer, struct umt_error *err);
/* Counts device memory that cannot move against the budget, or gives it back. */
void umt_heap_charge(struct umt_heap *heap, int64_t bytes);
/* Gives back what a shortage took of the budget, if the current context finds it free again. */
void umt_heap_check_shortage(struct umt_heap *heap);
/* What is left of the budget; negative if it is overdrawn. */
int64_t umt_heap_room(const struct umt_heap *heap);
void umt_heap_note_peak(struct umt_heap *heap);
