#include "hints/mover.h"

#include <sys/random.h>

extern const char umt_hash_ptx[];

enum {
    MAX_BATCH = 256,
    /* Pinning costs what so many copies add to an exchange. Once as many were needless, it is done.
     */
    COPIES_PER_PINNING = 16,
};
#define SMALLEST_PARTED_BYTES (8 * UMT_MIB)

struct umt_mover {
    struct umt_handle_source *source;
    const struct umt_driver *cu;
    CUcontext context;
    CUstream in, out;
    CUmodule module;
    CUfunction hash;
    uint64_t seed;
    struct umt_hash (*sums)[UMT_HASH_BLOCKS]; /* pinned, a row for each move */
    UMT_VEC(CUevent) events;
    uint64_t needless_bytes; /* copied out though clean, for want of a second copy */
};

struct batch {
    struct umt_mover *mover;
    struct umt_move *moves;
    size_t count, used_events;
    int64_t room_bytes;
    CUresult result; /* the first failure */
    bool is_clean[MAX_BATCH], was_tried[MAX_BATCH];
    UMT_VEC(struct umt_handle *) vacated, touched;
    UMT_VEC(struct umt_move *) to_remap; /* their copies are queued */
    size_t unmapped_count;               /* of those */
};

struct umt_mover *umt_mover_create(struct umt_handle_source *source, struct umt_error *err)
{
    const struct umt_driver *cu = source->cu;
    struct umt_mover *mover = umt_calloc(1, sizeof *mover);
    *mover = (struct umt_mover){source, cu, .seed = umt_monotonic_ns()};
    (void)!getrandom(&mover->seed, sizeof mover->seed, GRND_NONBLOCK);
    CUresult result = cu->cuCtxGetCurrent(&mover->context);
    if (result == CUDA_SUCCESS)
        result = cu->cuStreamCreate(&mover->in, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS)
        result = cu->cuStreamCreate(&mover->out, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS)
        result = cu->cuModuleLoadData(&mover->module, umt_hash_ptx);
    if (result == CUDA_SUCCESS)
        result = cu->cuModuleGetFunction(&mover->hash, mover->module, UMT_HASH_KERNEL);
    if (result == CUDA_SUCCESS)
        result = cu->cuMemHostAlloc((void **)&mover->sums, MAX_BATCH * sizeof *mover->sums,
                                    CU_MEMHOSTALLOC_DEVICEMAP);
    if (umt_driver_check(cu, result, "prepare to move data", err))
        return mover;
    umt_mover_destroy(mover);
    return NULL;
}

CUcontext umt_mover_context(const struct umt_mover *mover)
{
    return mover->context;
}

void umt_mover_destroy(struct umt_mover *mover)
{
    const struct umt_driver *cu = mover->cu;
    umt_vec_each (event, &mover->events)
        cu->cuEventDestroy(*event);
    umt_vec_free(&mover->events);
    if (mover->sums)
        cu->cuMemFreeHost(mover->sums);
    if (mover->module)
        cu->cuModuleUnload(mover->module);
    if (mover->out)
        cu->cuStreamDestroy(mover->out);
    if (mover->in)
        cu->cuStreamDestroy(mover->in);
    free(mover);
}

static void check(struct batch *batch, CUresult result)
{
    if (batch->result == CUDA_SUCCESS)
        batch->result = result;
}

static bool is_dead(const struct umt_move *move)
{
    return move->dead_blocks == umt_all_blocks(move->chunk->bytes);
}

static CUevent record(struct batch *batch, CUstream stream)
{
    struct umt_mover *mover = batch->mover;
    if (batch->used_events == mover->events.count) {
        CUevent event = NULL;
        check(batch, mover->cu->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
        if (!event)
            return NULL;
        umt_vec_push(&mover->events, event);
    }
    CUevent event = mover->events.items[batch->used_events++];
    check(batch, mover->cu->cuEventRecord(event, stream));
    return event;
}

/* Returns the bytes copied. On the device dead blocks get zeros, like new memory. */
static uint64_t copy_live(struct batch *batch, CUstream stream, const struct umt_handle *to,
                          const struct umt_handle *from, uint64_t dead_blocks, uint64_t offset,
                          uint64_t end)
{
    const struct umt_driver *cu = batch->mover->cu;
    uint64_t copied = 0;
    for (uint64_t bytes; offset < end; offset += bytes) {
        uint64_t first = offset / UMT_BLOCK_BYTES, block = first;
        bool skips = dead_blocks >> first & 1;
        while (block * UMT_BLOCK_BYTES < end && (dead_blocks >> block & 1) == skips)
            block++;
        bytes = UMT_MIN(block * UMT_BLOCK_BYTES, end) - offset;
        if (!skips)
            check(batch,
                  cu->cuMemcpyAsync(to->alias + offset, from->alias + offset, bytes, stream));
        else if (to->on_device)
            check(batch, cu->cuMemsetD8Async(to->alias + offset, 0, bytes, stream));
        copied += skips ? 0 : bytes;
    }
    return copied;
}

/* Each part waits until what was in its place has been copied away. */
static void copy(struct batch *batch, CUstream stream, struct umt_move *move, struct umt_handle *to,
                 struct umt_handle *from)
{
    unsigned parts = to->bytes < SMALLEST_PARTED_BYTES ? 1 : UMT_COPY_PARTS;
    uint64_t bytes = to->bytes / parts;
    for (unsigned part = 0; part < parts; part++) {
        if (to->ready[part])
            check(batch, batch->mover->cu->cuStreamWaitEvent(stream, to->ready[part], 0));
        move->copied_bytes +=
            copy_live(batch, stream, to, from, move->dead_blocks, part * bytes, (part + 1) * bytes);
        if (!is_dead(move))
            from->ready[part] = record(batch, stream);
    }
    if (!from->on_device && !is_dead(move))
        umt_vec_push(&batch->touched, from);
    if (to->on_device)
        memset(to->ready, 0, sizeof to->ready);
}

static void start_hash(struct batch *batch, size_t index, CUstream stream)
{
    struct umt_mover *mover = batch->mover;
    const struct umt_handle *handle = batch->moves[index].chunk->device;
    CUdeviceptr words = handle->alias;
    uint64_t count = handle->bytes / sizeof(struct umt_hash);
    struct umt_hash *sums = mover->sums[index];
    void *parameters[] = {&words, &count, &mover->seed, &sums};
    check(batch, mover->cu->cuLaunchKernel(mover->hash, UMT_HASH_BLOCKS, 1, 1, UMT_HASH_THREADS, 1,
                                           1, 0, stream, parameters, NULL));
}

static struct umt_hash read_hash(const struct batch *batch, size_t index)
{
    struct umt_hash hash = {0, 0};
    for (size_t block = 0; block < UMT_HASH_BLOCKS; block++) {
        hash.low += batch->mover->sums[index][block].low;
        hash.high += batch->mover->sums[index][block].high;
    }
    return hash;
}

static bool may_be_clean(const struct umt_move *move)
{
    return !move->inward && !is_dead(move) && move->chunk->has_hash;
}

static void find_clean(struct batch *batch)
{
    size_t hashed = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (may_be_clean(&batch->moves[i])) {
            start_hash(batch, i, batch->mover->out);
            hashed++;
        }
    if (hashed)
        check(batch, batch->mover->cu->cuStreamSynchronize(batch->mover->out));
    for (size_t i = 0; i < batch->count && batch->result == CUDA_SUCCESS; i++)
        if (may_be_clean(&batch->moves[i])) {
            struct umt_hash now = read_hash(batch, i), then = batch->moves[i].chunk->hash;
            batch->is_clean[i] = now.low == then.low && now.high == then.high;
        }
}

static bool take_host_handle(struct umt_mover *mover, struct umt_mapped_chunk *chunk)
{
    struct umt_handle *handle;
    uint64_t price = COPIES_PER_PINNING * chunk->bytes;
    if (mover->needless_bytes >= price &&
        umt_handle_set_aside(mover->source, chunk->bytes, &chunk->host)) {
        mover->needless_bytes -= price;
        umt_handle_reclaim(mover->source, chunk->host);
        return true;
    }
    if (umt_handle_take(mover->source, chunk->bytes, false, &handle) != CUDA_SUCCESS)
        return false;
    if (umt_handle_map_alias(mover->cu, handle) != CUDA_SUCCESS) {
        umt_handle_give_back(mover->source, handle, NULL);
        return false;
    }
    chunk->host = handle;
    return true;
}

static void evict(struct batch *batch, size_t index)
{
    struct umt_mover *mover = batch->mover;
    struct umt_move *move = &batch->moves[index];
    struct umt_mapped_chunk *chunk = move->chunk;
    bool has_copy = chunk->host, is_clean = batch->is_clean[index];
    batch->was_tried[index] = true;
    if (has_copy)
        check(batch, umt_handle_map_alias(mover->cu, chunk->device));
    else if (umt_handle_map_alias(mover->cu, chunk->device) != CUDA_SUCCESS ||
             !take_host_handle(mover, chunk))
        return;
    if (!is_dead(move) && !(has_copy && is_clean))
        copy(batch, mover->out, move, chunk->host, chunk->device);
    mover->needless_bytes += is_clean ? move->copied_bytes : 0;
    if (chunk->has_hash)
        chunk->was_dirty = !is_clean;
    umt_vec_push(&batch->vacated, chunk->device);
    chunk->device = NULL;
    chunk->has_hash = false;
    chunk->was_clean = is_clean;
    move->is_done = true;
    umt_vec_push(&batch->to_remap, move);
}

static void unmap(struct batch *batch)
{
    while (batch->unmapped_count < batch->to_remap.count) {
        const struct umt_move *move = batch->to_remap.items[batch->unmapped_count++];
        check(batch, umt_mapping_unmap(batch->mover->cu, move->mapping, move->chunk->offset,
                                       move->chunk->bytes));
    }
}

/* The driver writes page tables through the engine that copies to the host, and waits for half a
 * millisecond each time that is busy. So one exchange is remapped before the next is queued. */
static void remap(struct batch *batch)
{
    unmap(batch);
    umt_vec_each (move, &batch->to_remap) {
        const struct umt_mapped_chunk *chunk = (*move)->chunk;
        check(batch, umt_mapping_map(batch->mover->cu, (*move)->mapping, chunk->offset,
                                     chunk->bytes, umt_chunk_handle(chunk)->handle));
    }
    batch->to_remap.count = batch->unmapped_count = 0;
}

/* Mapping host memory takes long, so that is left until the next chunk is on its way in. */
static void free_vacated(struct batch *batch)
{
    if (batch->vacated.count)
        check(batch, batch->mover->cu->cuStreamSynchronize(batch->mover->out));
    unmap(batch);
    umt_vec_each (handle, &batch->vacated) {
        batch->room_bytes += (int64_t)(*handle)->bytes;
        umt_handle_destroy(batch->mover->source, *handle);
    }
    batch->vacated.count = 0;
}

static bool is_leaving(const struct batch *batch, size_t index)
{
    return !batch->moves[index].inward && !batch->was_tried[index];
}

/* That of a chunk of this size which leaves; else a new one, for which others leave. */
static struct umt_handle *take_device_handle(struct batch *batch, struct umt_move *move)
{
    uint64_t bytes = move->chunk->bytes;
    for (size_t i = 0; i < batch->count && !batch->vacated.count; i++)
        if (is_leaving(batch, i) && batch->moves[i].chunk->bytes == bytes)
            evict(batch, i);
    if (batch->vacated.count)
        return batch->vacated.items[--batch->vacated.count];
    for (size_t i = 0; i < batch->count && batch->room_bytes < (int64_t)bytes; i++)
        if (is_leaving(batch, i)) {
            evict(batch, i);
            free_vacated(batch);
        }
    if (batch->room_bytes < (int64_t)bytes)
        return NULL;
    struct umt_handle *handle;
    move->met_full_device =
        umt_handle_take(batch->mover->source, bytes, true, &handle) != CUDA_SUCCESS;
    if (move->met_full_device)
        return NULL;
    if (umt_handle_map_alias(batch->mover->cu, handle) != CUDA_SUCCESS) {
        umt_handle_destroy(batch->mover->source, handle);
        return NULL;
    }
    batch->room_bytes -= (int64_t)bytes;
    return handle;
}

static void fetch(struct batch *batch, size_t index)
{
    struct umt_mover *mover = batch->mover;
    struct umt_move *move = &batch->moves[index];
    struct umt_mapped_chunk *chunk = move->chunk;
    if (umt_handle_map_alias(mover->cu, chunk->host) != CUDA_SUCCESS)
        return;
    chunk->device = take_device_handle(batch, move);
    if (!chunk->device)
        return;
    /* Only a whole copy can leave clean, which may save more than skipping a few blocks does. */
    uint64_t dead_bytes = (uint64_t)__builtin_popcountll(move->dead_blocks) * UMT_BLOCK_BYTES;
    if (2 * dead_bytes < chunk->bytes && !chunk->was_dirty)
        move->dead_blocks = 0;
    chunk->has_hash = !move->dead_blocks;
    copy(batch, mover->in, move, chunk->device, chunk->host);
    if (chunk->has_hash)
        start_hash(batch, index, mover->in);
    chunk->host->is_worth_keeping = chunk->was_clean && chunk->has_hash;
    umt_handle_give_back(mover->source, chunk->host, &chunk->host);
    move->is_done = true;
    umt_vec_push(&batch->to_remap, move);
}

static void finish(struct batch *batch)
{
    free_vacated(batch);
    remap(batch);
    check(batch, batch->mover->cu->cuStreamSynchronize(batch->mover->out));
    check(batch, batch->mover->cu->cuStreamSynchronize(batch->mover->in));
    for (size_t i = 0; i < batch->count; i++)
        if (batch->moves[i].inward && batch->moves[i].chunk->has_hash)
            batch->moves[i].chunk->hash = read_hash(batch, i);
    umt_vec_each (handle, &batch->touched)
        memset((*handle)->ready, 0, sizeof(*handle)->ready);
    batch->touched.count = batch->used_events = 0;
}

static void run_batch(struct batch *batch)
{
    find_clean(batch);
    /* No other chunk may take the second copy of one that is about to leave. */
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->moves[i].inward && batch->moves[i].chunk->host)
            umt_handle_reclaim(batch->mover->source, batch->moves[i].chunk->host);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->moves[i].inward) {
            fetch(batch, i);
            remap(batch);
        }
    for (size_t i = 0; i < batch->count; i++)
        if (is_leaving(batch, i)) {
            evict(batch, i);
            remap(batch);
        }
    finish(batch);
}

bool umt_mover_run(struct umt_mover *mover, struct umt_move *moves, size_t count,
                   int64_t room_bytes, struct umt_error *err)
{
    struct batch batch = {mover, .room_bytes = room_bytes};
    CUcontext popped;
    mover->cu->cuCtxPushCurrent(mover->context);
    for (size_t first = 0; first < count && batch.result == CUDA_SUCCESS; first += MAX_BATCH) {
        batch.moves = moves + first;
        batch.count = UMT_MIN(count - first, MAX_BATCH);
        memset(batch.is_clean, 0, sizeof batch.is_clean);
        memset(batch.was_tried, 0, sizeof batch.was_tried);
        run_batch(&batch);
    }
    mover->cu->cuCtxPopCurrent(&popped);
    umt_vec_free(&batch.vacated);
    umt_vec_free(&batch.touched);
    umt_vec_free(&batch.to_remap);
    return umt_driver_check(mover->cu, batch.result, "move data", err);
}
