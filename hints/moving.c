/* The `moving` back end: chunks follow the launches, at the quiet points that the policy asks for.
 * Memory from the driver could never leave the device, so all is mapped from the start. */
#include "hints/mapped_buffers.h"

static bool leaves_to_driver(const struct umt_heap *heap, enum umt_request_kind kind,
                             uint64_t bytes)
{
    (void)heap, (void)kind, (void)bytes;
    return false;
}

/* Pinning takes ten times as long as a move, and holds up the driver for other threads, so a chunk
 * should not have to wait for it on its way out. This is for a program that goes on allocating
 * once it is known to move, and no more is set aside than already lies on the host. */
static void set_host_memory_aside(struct umt_heap *heap)
{
    struct umt_handle_source *source = &heap->options.source;
    for (size_t i = 0; i < heap->mappings.capacity; i++) {
        const struct umt_map_entry *entry = &heap->mappings.entries[i];
        struct umt_mapping *mapping = entry->used ? (void *)(uintptr_t)entry->value : NULL;
        if (mapping)
            umt_vec_each (chunk, &mapping->chunks) {
                if (chunk->host)
                    continue;
                chunk->has_hash = false; /* the new place holds no copy yet */
                if (source->host->spare_bytes >= source->host->used_bytes ||
                    !umt_handle_set_aside(source, chunk->bytes, &chunk->host))
                    return;
            }
    }
}

static bool allocate(struct umt_heap *heap, enum umt_request_kind kind,
                     const struct umt_subject *subject, struct umt_buffer *buffer,
                     struct umt_error *err)
{
    if (!umt_mapped_allocate(heap, kind, subject, buffer, err))
        return false;
    if (!buffer->host_bytes)
        return true;
    /* Mapping host memory takes half as long as copying it, so it is not left to the first move. */
    umt_vec_each (chunk, &buffer->mapping->chunks)
        if (!chunk->device)
            umt_handle_map_alias(heap->options.source.cu, chunk->host);
    if (heap->moved.h2d_bytes > heap->options.policy.budget_bytes / 8)
        set_host_memory_aside(heap);
    return true;
}

const struct umt_backend_ops umt_moving_ops = {.leaves_to_driver = leaves_to_driver,
                                               .allocate = allocate};
