#include "hints/heap.h"

struct umt_heap *umt_heap_create(const struct umt_heap_options *options)
{
    struct umt_heap *heap = umt_calloc(1, sizeof *heap);
    heap->options = *options;
    heap->policy = umt_policy_create(&options->policy);
    return heap;
}

void umt_heap_step(struct umt_heap *heap, struct umt_policy_event event)
{
    umt_policy_step(heap->policy, &event, &heap->actions);
}

void umt_heap_note_peak(struct umt_heap *heap)
{
    heap->peak_bytes =
        UMT_MAX(heap->peak_bytes, umt_policy_device_bytes(heap->policy) - heap->shortage_bytes);
}

void umt_heap_charge(struct umt_heap *heap, int64_t bytes)
{
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_CHARGE, .change_bytes = bytes});
    umt_heap_note_peak(heap);
}

int64_t umt_heap_room(const struct umt_heap *heap)
{
    return (int64_t)heap->options.policy.budget_bytes -
           (int64_t)umt_policy_device_bytes(heap->policy);
}

bool umt_heap_take_plain(struct umt_heap *heap, struct umt_buffer *buffer, struct umt_error *err)
{
    const struct umt_driver *cu = heap->options.source.cu;
    uint64_t unit =
        buffer->bytes > UMT_BLOCK_BYTES / 2 ? UMT_BLOCK_BYTES : heap->options.policy.alignment;
    uint64_t bytes = umt_round_up(buffer->bytes, unit);
    if (!umt_driver_check(cu, cu->cuMemAlloc(&buffer->address, bytes), "take device memory", err))
        return false;
    buffer->kind = UMT_BUFFER_PLAIN;
    buffer->charged_bytes = bytes;
    umt_heap_charge(heap, (int64_t)bytes);
    return true;
}

static void forget_shortage(struct umt_heap *heap)
{
    int64_t shortage = (int64_t)heap->shortage_bytes;
    heap->shortage_bytes = 0;
    umt_heap_charge(heap, -shortage);
}

void umt_heap_check_shortage(struct umt_heap *heap)
{
    size_t free_bytes, total_bytes;
    if (heap->shortage_bytes &&
        heap->options.source.cu->cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS &&
        free_bytes >= heap->shortage_bytes)
        forget_shortage(heap);
}

static struct umt_buffer *new_buffer(struct umt_heap *heap, uint64_t bytes)
{
    struct umt_buffer *buffer = umt_calloc(1, sizeof *buffer);
    buffer->number = ++heap->buffer_count;
    buffer->bytes = bytes;
    return buffer;
}

struct umt_buffer *umt_heap_allocate(struct umt_heap *heap, enum umt_request_kind kind,
                                     const struct umt_subject *subject, struct umt_error *err)
{
    forget_shortage(heap); /* it may have passed */
    struct umt_buffer *buffer = new_buffer(heap, subject->bytes);
    if (!heap->options.ops->allocate(heap, kind, subject, buffer, err)) {
        umt_heap_release(heap, buffer);
        return NULL;
    }
    umt_heap_note_peak(heap);
    return buffer;
}

struct umt_buffer *umt_heap_adopt(struct umt_heap *heap, const struct umt_subject *subject,
                                  CUdeviceptr address)
{
    if (!heap->options.ops->adopt)
        return NULL;
    struct umt_buffer *buffer = new_buffer(heap, subject->bytes);
    buffer->kind = UMT_BUFFER_MANAGED;
    buffer->address = address;
    heap->options.ops->adopt(heap, subject, buffer);
    return buffer;
}

void umt_heap_release(struct umt_heap *heap, struct umt_buffer *buffer)
{
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_FREE, .allocation = buffer->number});
    umt_vec_each (action, &heap->actions) {
        struct umt_mapping *mapping = umt_map_pointer(&heap->mappings, action->region);
        if (mapping)
            umt_mapping_destroy(&heap->options.source, mapping);
        umt_map_remove(&heap->mappings, action->region);
    }
    if (buffer->charged_bytes)
        umt_heap_charge(heap, -(int64_t)buffer->charged_bytes);
    free(buffer);
}
