#include "preload/blocks.h"

#include <stdlib.h>

#include "preload/gate.h"
#include "support/memory.h"
#include "support/mutex.h"
#include "support/numbers.h"
#include "support/range_index.h"

struct block {
    struct umt_range_node range;
    uint64_t changed; /* gate_unbounded_submissions when it was allocated or freed */
    bool is_free, is_kept, is_in_graph;
};

static struct umt_mutex mutex = UMT_MUTEX(UMT_RANK_LEAF);
static struct umt_range_index blocks;
static bool capturing;

static void add(struct block like, uint64_t begin, uint64_t end)
{
    if (begin >= end)
        return;
    struct block *block = umt_calloc(1, sizeof *block);
    *block = like;
    umt_range_insert(&blocks, &block->range, begin, end - begin, block);
}

/* Returns whether a graph uses any of what it removed. */
static bool cut_out(uint64_t address, uint64_t bytes)
{
    bool is_in_graph = false;
    for (struct block *old; (old = umt_range_find(&blocks, address, bytes)); free(old)) {
        is_in_graph |= old->is_in_graph;
        umt_range_remove(&blocks, &old->range);
        add(*old, old->range.address, address);
        add(*old, address + bytes, old->range.address + old->range.bytes);
    }
    return is_in_graph;
}

void blocks_allocated(uint64_t address, uint64_t bytes)
{
    umt_mutex_lock(&mutex);
    struct block *same = umt_range_find(&blocks, address, 1);
    if (same && same->range.address == address && same->range.bytes == bytes) {
        same->changed = gate_unbounded_submissions();
        same->is_free = same->is_kept = false;
        same->is_in_graph |= capturing;
    } else {
        bool is_in_graph = cut_out(address, bytes) || capturing;
        add((struct block){.changed = gate_unbounded_submissions(), .is_in_graph = is_in_graph},
            address, address + bytes);
    }
    umt_mutex_unlock(&mutex);
}

void blocks_freed(uint64_t address)
{
    umt_mutex_lock(&mutex);
    struct block *block = umt_range_find(&blocks, address, 1);
    if (block && block->range.address == address) {
        block->is_free = true;
        block->is_kept = false;
        block->changed = gate_unbounded_submissions();
        block->is_in_graph |= capturing;
    }
    umt_mutex_unlock(&mutex);
}

void blocks_forget(uint64_t address, uint64_t bytes)
{
    umt_mutex_lock(&mutex);
    cut_out(address, bytes);
    umt_mutex_unlock(&mutex);
}

void blocks_set_capturing(bool is_capturing)
{
    umt_mutex_lock(&mutex);
    capturing = is_capturing;
    umt_mutex_unlock(&mutex);
}

struct block_span blocks_find(uint64_t address)
{
    struct block_span span = {0};
    umt_mutex_lock(&mutex);
    const struct block *block = umt_range_find(&blocks, address, 1);
    /* A graph uses what was freed in its capture, where tensors of other sizes may have lain since.
     */
    if (block && !(block->is_free && block->is_in_graph))
        span = (struct block_span){
            block->range.address, block->range.address + block->range.bytes, block->is_free,
            block->is_free && block->changed != gate_unbounded_submissions()};
    umt_mutex_unlock(&mutex);
    return span;
}

void blocks_keep(uint64_t address, uint64_t bytes)
{
    umt_mutex_lock(&mutex);
    uint64_t end = address + bytes;
    for (struct block *block;
         address < end && (block = umt_range_find(&blocks, address, end - address));
         address = block->range.address + block->range.bytes)
        block->is_kept = true;
    umt_mutex_unlock(&mutex);
}

bool blocks_are_dead(uint64_t address, uint64_t bytes)
{
    uint64_t end = address + bytes, submissions = gate_unbounded_submissions();
    umt_mutex_lock(&mutex);
    for (const struct block *block; address < end;
         address = block->range.address + block->range.bytes) {
        block = umt_range_find(&blocks, address, 1);
        if (!block || block->is_in_graph || block->is_kept ||
            (!block->is_free && block->changed != submissions))
            break;
    }
    umt_mutex_unlock(&mutex);
    return address >= end;
}

static void unlock_in_child(void)
{
    umt_mutex_init(&mutex, UMT_RANK_LEAF);
    blocks = (struct umt_range_index){0};
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}
