#include "plans/shared_blocks.h"

struct gap {
    uint64_t begin, end;
};

struct umt_shared_block {
    uint64_t number;
    bool on_device;
    UMT_VEC(struct gap) gaps; /* ascending, never adjacent */
};

static bool take_from(struct umt_shared_block *block, struct umt_placement *placement)
{
    umt_vec_each (gap, &block->gaps) {
        if (gap->end - gap->begin < placement->shared_bytes)
            continue;
        placement->shared_block = block->number;
        placement->shared_offset = gap->begin;
        gap->begin += placement->shared_bytes;
        if (gap->begin == gap->end)
            umt_vec_remove(&block->gaps, (size_t)(gap - block->gaps.items));
        return true;
    }
    return false;
}

bool umt_shared_take(struct umt_shared_blocks *set, bool on_device, struct umt_placement *placement)
{
    umt_vec_each (block, &set->blocks)
        if ((*block)->on_device == on_device && take_from(*block, placement))
            return true;
    return false;
}

void umt_shared_add_block(struct umt_shared_blocks *set, bool on_device)
{
    struct umt_shared_block *block = umt_calloc(1, sizeof *block);
    block->number = ++set->last_number;
    block->on_device = on_device;
    umt_vec_push(&block->gaps, (struct gap){0, UMT_BLOCK_BYTES});
    umt_vec_push(&set->blocks, block);
}

/* Returns the bytes of the gap that it became part of. */
static uint64_t add_gap(struct umt_shared_block *block, struct gap gap)
{
    size_t at = 0;
    while (at < block->gaps.count && block->gaps.items[at].end < gap.begin)
        at++;
    while (at < block->gaps.count && block->gaps.items[at].begin <= gap.end) {
        gap.begin = UMT_MIN(gap.begin, block->gaps.items[at].begin);
        gap.end = UMT_MAX(gap.end, block->gaps.items[at].end);
        umt_vec_remove(&block->gaps, at);
    }
    umt_vec_insert(&block->gaps, at, gap);
    return gap.end - gap.begin;
}

static void free_block(struct umt_shared_block *block)
{
    umt_vec_free(&block->gaps);
    free(block);
}

bool umt_shared_give_back(struct umt_shared_blocks *set, const struct umt_placement *placement)
{
    struct gap gap = {placement->shared_offset, placement->shared_offset + placement->shared_bytes};
    for (size_t i = 0; i < set->blocks.count; i++) {
        struct umt_shared_block *block = set->blocks.items[i];
        if (block->number == placement->shared_block && add_gap(block, gap) == UMT_BLOCK_BYTES) {
            free_block(block);
            umt_vec_remove(&set->blocks, i);
            return true;
        }
    }
    return false;
}

void umt_shared_free(struct umt_shared_blocks *set)
{
    umt_vec_each (block, &set->blocks)
        free_block(*block);
    umt_vec_free(&set->blocks);
}
