/* mapped_buffers.h: buffers whose chunks lie where the policy says, under a hard budget. */
#pragma once

#include "hints/heap.h"

/* As umt_backend_ops.allocate. */
bool umt_mapped_allocate(struct umt_heap *heap, enum umt_request_kind kind,
                         const struct umt_subject *subject, struct umt_buffer *buffer,
                         struct umt_error *err);

/* These two are for a quiet point, with a context of the heap's GPU current. */
bool umt_mapped_prepare(struct umt_heap *heap);
/* Executes the moves among the heap's actions; false if some could not be made. `submissions` is
 * what umt_mapping.blank_at is compared with. Ends the process rather than let it run on lost data.
 */
bool umt_mapped_move(struct umt_heap *heap, uint64_t submissions);
