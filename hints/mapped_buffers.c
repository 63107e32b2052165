#include "hints/mapped_buffers.h"

#include <unistd.h>

#include "support/size.h"

typedef UMT_VEC(struct umt_policy_event) failures;

static void note_shortage(struct umt_heap *heap, uint64_t bytes)
{
    heap->options.warn(
        heap->options.listener,
        "the GPU has less memory free than the budget, so more data lie on the host; "
        "nvidia-smi shows what else uses it");
    heap->shortage_bytes += bytes;
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_CHARGE, .change_bytes = (int64_t)bytes});
}

static void report_failures(struct umt_heap *heap, failures *failed, uint64_t shortage_bytes)
{
    umt_vec_each (event, failed)
        umt_heap_step(heap, *event);
    umt_vec_free(failed);
    if (shortage_bytes)
        note_shortage(heap, shortage_bytes);
}

static void add_failure(failures *failed, const struct umt_action *action)
{
    umt_vec_push(failed, (struct umt_policy_event){UMT_ON_FAILED, .region = action->region,
                                                   .chunk = action->chunk});
}

static bool fail_to_map(const struct umt_heap *heap, CUresult result, struct umt_error *err)
{
    return umt_fail(err, "the driver could not map it (%s); `umtune doctor` checks this machine",
                    umt_driver_error_name(heap->options.source.cu, result));
}

/* What the device turns out not to hold goes to the host. */
static bool place_chunks(struct umt_heap *heap, struct umt_mapping *mapping, struct umt_error *err)
{
    struct umt_handle_source *source = &heap->options.source;
    uint64_t host_bytes = 0, shortage_bytes = 0;
    umt_vec_each (action, &heap->actions)
        host_bytes += action->on_device ? 0 : action->bytes;
    bool ok = umt_host_pool_admits(source->host, host_bytes, err);
    failures failed = {0};
    for (const struct umt_action *action = heap->actions.items; ok && action->type == UMT_DO_PLACE;
         action++) {
        CUresult result =
            action->on_device && shortage_bytes
                ? CUDA_ERROR_OUT_OF_MEMORY
                : umt_mapping_append(source, mapping, action->bytes, action->on_device);
        if (result == CUDA_ERROR_OUT_OF_MEMORY && action->on_device) {
            shortage_bytes += action->bytes;
            add_failure(&failed, action);
            ok = umt_host_pool_admits(source->host, action->bytes, err);
            result = ok ? umt_mapping_append(source, mapping, action->bytes, false) : CUDA_SUCCESS;
        }
        if (result != CUDA_SUCCESS)
            ok = fail_to_map(heap, result, err);
    }
    report_failures(heap, &failed, shortage_bytes);
    return ok;
}

static uint64_t host_bytes_of(const struct umt_buffer *buffer)
{
    uint64_t bytes = 0;
    umt_vec_each (chunk, &buffer->mapping->chunks)
        bytes += chunk->device ? 0 : UMT_MIN(chunk->bytes, buffer->bytes - chunk->offset);
    return bytes;
}

bool umt_mapped_allocate(struct umt_heap *heap, enum umt_request_kind kind,
                         const struct umt_subject *subject, struct umt_buffer *buffer,
                         struct umt_error *err)
{
    struct umt_handle_source *source = &heap->options.source;
    const struct umt_driver *cu = source->cu;
    uint64_t budget = heap->options.policy.budget_bytes;
    if (subject->bytes > budget &&
        !umt_host_pool_admits(source->host, subject->bytes - budget, err))
        return false;
    umt_heap_step(heap,
                  (struct umt_policy_event){UMT_ON_ALLOCATE, buffer->number, subject, .bytes = 0});
    struct umt_action last = heap->actions.items[heap->actions.count - 1];
    if (last.type == UMT_DO_REFUSE)
        return umt_fail(err,
                        "the plan has it exported, so it must lie on the device, where the budget "
                        "of %s has no room; raise --budget",
                        umt_size_label(budget).text);
    if (last.is_exported && kind == UMT_REQUEST_PLAIN) {
        uint64_t bytes = umt_round_up(subject->bytes, UMT_BLOCK_BYTES);
        return umt_driver_check(cu, cu->cuMemAlloc(&buffer->address, bytes), "take device memory",
                                err);
    }
    struct umt_mapping *mapping = umt_map_pointer(&heap->mappings, last.region);
    if (!mapping) {
        mapping = umt_calloc(1, sizeof *mapping);
        mapping->is_shared_block = subject->bytes <= UMT_BLOCK_BYTES / 2;
        mapping->name = mapping->is_shared_block ? "small allocations" : subject->name;
        umt_map_put_pointer(&heap->mappings, last.region, mapping);
        if (!place_chunks(heap, mapping, err))
            return false;
        CUresult result =
            kind == UMT_REQUEST_HANDLE ? CUDA_SUCCESS : umt_mapping_reserve(source, mapping);
        if (result != CUDA_SUCCESS)
            return fail_to_map(heap, result, err);
    }
    buffer->kind = UMT_BUFFER_MAPPED;
    buffer->mapping = mapping;
    buffer->offset = last.offset;
    buffer->address = mapping->reserved ? mapping->reserved + last.offset : 0;
    buffer->host_bytes = host_bytes_of(buffer);
    return true;
}

bool umt_mapped_prepare(struct umt_heap *heap)
{
    struct umt_error err;
    if (!heap->mover)
        heap->mover = umt_mover_create(&heap->options.source, &err);
    if (heap->mover)
        return true;
    umt_error_set(&err, "%s, so they stay where they are", err.message);
    heap->options.warn(heap->options.listener, err.message);
    return false;
}

static uint64_t find_dead_blocks(const struct umt_heap *heap, const struct umt_move *move,
                                 uint64_t submissions)
{
    const struct umt_mapping *mapping = move->mapping;
    uint64_t dead = 0;
    if (mapping->is_shared_block)
        return 0;
    if (move->inward && mapping->blank_at == submissions)
        return umt_all_blocks(move->chunk->bytes);
    for (uint64_t i = 0; mapping->views.count == 1 && i < move->chunk->bytes / UMT_BLOCK_BYTES;
         i++) {
        CUdeviceptr block =
            mapping->views.items[0].address + move->chunk->offset + i * UMT_BLOCK_BYTES;
        dead |= (uint64_t)heap->options.is_dead(heap->options.listener, block, UMT_BLOCK_BYTES)
                << i;
    }
    return dead;
}

static void count_move(struct umt_move_totals *totals, const struct umt_move *move)
{
    uint64_t bytes = move->chunk->bytes;
    *(move->inward ? &totals->h2d_bytes : &totals->d2h_bytes) += move->copied_bytes;
    totals->uncopied_bytes += bytes - move->copied_bytes;
    size_t object = umt_names_intern(&totals->objects, move->mapping->name);
    if (object == totals->object_bytes.count)
        umt_vec_push(&totals->object_bytes, 0);
    totals->object_bytes.items[object] += move->inward ? bytes : 0;
}

bool umt_mapped_move(struct umt_heap *heap, uint64_t submissions)
{
    UMT_VEC(struct umt_move) moves = {0};
    int64_t room_bytes = umt_heap_room(heap); /* as it will be */
    umt_vec_each (action, &heap->actions) {
        if (action->type != UMT_DO_MOVE)
            break;
        struct umt_mapping *mapping = umt_map_pointer(&heap->mappings, action->region);
        struct umt_move move = {mapping, &mapping->chunks.items[action->chunk],
                                .inward = action->on_device};
        move.dead_blocks = find_dead_blocks(heap, &move, submissions);
        room_bytes += move.inward ? (int64_t)action->bytes : -(int64_t)action->bytes;
        umt_vec_push(&moves, move);
    }
    if (!moves.count)
        return true;
    struct umt_error err;
    if (umt_mapped_prepare(heap) &&
        !umt_mover_run(heap->mover, moves.items, moves.count, room_bytes, &err)) {
        umt_error_set(&err, "%s; the program cannot go on. --backend pinned moves nothing",
                      err.message);
        heap->options.warn(heap->options.listener, err.message);
        _Exit(UMT_EXIT_FAILURE);
    }
    failures failed = {0};
    uint64_t shortage_bytes = 0;
    umt_vec_each (move, &moves) {
        if (move->is_done)
            count_move(&heap->moved, move);
        else
            add_failure(&failed, &heap->actions.items[move - moves.items]);
        shortage_bytes += !move->is_done && move->met_full_device ? move->chunk->bytes : 0;
    }
    bool all_moved = !failed.count;
    heap->moved.batches++;
    report_failures(heap, &failed, shortage_bytes);
    umt_heap_note_peak(heap);
    umt_vec_free(&moves);
    return all_moved;
}
