/* The `moving` back end: chunks follow the launches, at the quiet points that the policy asks for.
 * Memory from the driver could never leave the device, so all is mapped from the start. */
#include "hints/mapped_buffers.h"

static bool leaves_to_driver(const struct umt_heap *heap, enum umt_request_kind kind,
                             uint64_t bytes)
{
    (void)heap, (void)kind, (void)bytes;
    return false;
}

static bool allocate(struct umt_heap *heap, enum umt_request_kind kind,
                     const struct umt_subject *subject, struct umt_buffer *buffer,
                     struct umt_error *err)
{
    if (!umt_mapped_allocate(heap, kind, subject, buffer, err))
        return false;
    /* Mapping host memory takes half as long as copying it, so it is not left to the first move. */
    if (buffer->host_bytes)
        umt_vec_each (chunk, &buffer->mapping->chunks)
            if (!chunk->device)
                umt_handle_map_alias(heap->options.source.cu, chunk->host);
    return true;
}

const struct umt_backend_ops umt_moving_ops = {.leaves_to_driver = leaves_to_driver,
                                               .allocate = allocate};
