/* The `pinned` back end: chunks stay where they were placed, unless memory that must lie on the
 * device needs their room, and kernels read those on the host across the link.
 * Until a budget or a rule has a say, memory is the driver's own. */
#include "hints/mapped_buffers.h"

static bool leaves_to_driver(const struct umt_heap *heap, enum umt_request_kind kind,
                             uint64_t bytes)
{
    (void)kind;
    return !heap->options.is_budget_given && !heap->options.policy.plan->rules.count &&
           umt_heap_room(heap) >= (int64_t)umt_round_up(bytes, UMT_BLOCK_BYTES);
}

static bool allocate(struct umt_heap *heap, enum umt_request_kind kind,
                     const struct umt_subject *subject, struct umt_buffer *buffer,
                     struct umt_error *err)
{
    return (kind == UMT_REQUEST_PLAIN && leaves_to_driver(heap, kind, subject->bytes) &&
            umt_heap_take_plain(heap, buffer, NULL)) ||
           umt_mapped_allocate(heap, kind, subject, buffer, err);
}

const struct umt_backend_ops umt_pinned_ops = {.leaves_to_driver = leaves_to_driver,
                                               .allocate = allocate};
