#include "plans/shared_blocks.h"

struct gap {
    uint64_t begin, end;
};

struct umt_shared_block {
    uint64_t number;
    bool on_device;
    size_t slot;
    UMT_VEC(struct gap) gaps; /* ascending, never adjacent */
};

static void sum_up(struct umt_shared_side *side, size_t node)
{
    side->widest_gaps[node] = UMT_MAX(side->widest_gaps[2 * node], side->widest_gaps[2 * node + 1]);
}

static void update_slot(struct umt_shared_side *side, size_t slot)
{
    uint32_t widest = 0;
    if (side->slots[slot])
        umt_vec_each (gap, &side->slots[slot]->gaps)
            widest = UMT_MAX(widest, (uint32_t)(gap->end - gap->begin));
    size_t node = side->capacity + slot;
    side->widest_gaps[node] = widest;
    while (node /= 2)
        sum_up(side, node);
}

static size_t vacant_slot(struct umt_shared_side *side)
{
    if (side->vacant.count)
        return side->vacant.items[--side->vacant.count];
    if (side->used == side->capacity) {
        side->capacity = UMT_MAX(1, 2 * side->capacity);
        side->slots = umt_realloc(side->slots, side->capacity, sizeof *side->slots);
        free(side->widest_gaps);
        side->widest_gaps = umt_calloc(2 * side->capacity, sizeof *side->widest_gaps);
        for (size_t slot = 0; slot < side->used; slot++)
            update_slot(side, slot);
    }
    return side->used++;
}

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
    struct umt_shared_side *side = &set->sides[on_device];
    if (!side->capacity || side->widest_gaps[1] < placement->shared_bytes)
        return false;
    size_t node = 1;
    while (node < side->capacity)
        node = 2 * node + (side->widest_gaps[2 * node] < placement->shared_bytes);
    bool taken = take_from(side->slots[node - side->capacity], placement);
    update_slot(side, node - side->capacity);
    return taken;
}

void umt_shared_add_block(struct umt_shared_blocks *set, bool on_device)
{
    struct umt_shared_block *block = umt_calloc(1, sizeof *block);
    block->number = ++set->last_number;
    block->on_device = on_device;
    umt_vec_push(&block->gaps, (struct gap){0, UMT_BLOCK_BYTES});
    umt_map_put_pointer(&set->by_number, block->number, block);
    struct umt_shared_side *side = &set->sides[on_device];
    block->slot = vacant_slot(side);
    side->slots[block->slot] = block;
    update_slot(side, block->slot);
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
    struct umt_shared_block *block = umt_map_pointer(&set->by_number, placement->shared_block);
    struct umt_shared_side *side = &set->sides[block->on_device];
    size_t slot = block->slot;
    bool is_empty = add_gap(block, gap) == UMT_BLOCK_BYTES;
    if (is_empty) {
        umt_map_remove(&set->by_number, block->number);
        free_block(block);
        side->slots[slot] = NULL;
        umt_vec_push(&side->vacant, slot);
    }
    update_slot(side, slot);
    return is_empty;
}

void umt_shared_free(struct umt_shared_blocks *set)
{
    for (struct umt_shared_side *side = set->sides; side < set->sides + 2; side++) {
        for (size_t slot = 0; slot < side->used; slot++)
            if (side->slots[slot])
                free_block(side->slots[slot]);
        free(side->slots);
        free(side->widest_gaps);
        umt_vec_free(&side->vacant);
    }
    umt_map_free(&set->by_number);
    *set = (struct umt_shared_blocks){0};
}
