#include "model/replay/mapped.h"

#include "model/replay/pcie_marks.h"

void umt_mapped_open(struct umt_mapped_memory *memory, struct umt_cost_accumulator *costs,
                     const struct umt_plan *plan, uint64_t budget_bytes)
{
    const struct umt_scenario *scenario = &costs->prediction->scenario;
    *memory = (struct umt_mapped_memory){
        .costs = costs,
        .region_of = umt_calloc(scenario->trace->allocations.count, sizeof *memory->region_of)};
    umt_feed_open(&memory->feed, scenario, plan, budget_bytes);
}

static void place(struct umt_mapped_memory *memory, uint32_t allocation,
                  const struct umt_action *action)
{
    while (memory->regions.count <= action->region)
        umt_vec_push(&memory->regions, (struct umt_replayed_region){0});
    struct umt_replayed_region *region = &memory->regions.items[action->region];
    region->allocation = allocation;
    umt_vec_push(&region->chunks, (struct umt_replayed_chunk){.end = action->offset + action->bytes,
                                                              .on_device = action->on_device});
}

void umt_mapped_feed(struct umt_mapped_memory *memory, const struct umt_trace_op *op)
{
    umt_feed_op(&memory->feed, op);
    umt_vec_each (action, &memory->feed.actions) {
        if (action->type == UMT_DO_PLACE)
            place(memory, op->subject, action);
        else if (action->type == UMT_DO_ASSIGN)
            memory->region_of[op->subject] = action->region + 1;
        else if (action->type == UMT_DO_RELEASE)
            umt_vec_free(&memory->regions.items[action->region].chunks);
    }
    uint64_t *peak = &memory->costs->prediction->device_peak_bytes;
    *peak = UMT_MAX(*peak, umt_policy_device_bytes(memory->feed.policy));
}

/* NULL if the allocation is not the policy's. One that shares a block lies in its first chunk. */
static struct umt_replayed_chunk *chunk_at(const struct umt_mapped_memory *memory,
                                           uint32_t allocation, uint64_t offset)
{
    uint32_t number = memory->region_of[allocation];
    if (!number)
        return NULL;
    const struct umt_replayed_region *region = &memory->regions.items[number - 1];
    struct umt_replayed_chunk *chunk = region->chunks.items;
    for (size_t count = region->chunks.count; count > 1; count -= count / 2)
        if (chunk[count / 2 - 1].end <= offset)
            chunk += count / 2;
    return chunk;
}

/* Of all that the range may reach. */
static double share_on_host(const struct umt_mapped_memory *memory,
                            const struct umt_trace_range *range)
{
    const struct umt_replayed_chunk *chunk = chunk_at(memory, range->allocation, range->offset);
    if (!chunk)
        return !memory->feed.is_charged[range->allocation];
    uint64_t host_bytes = 0, end = range->offset + range->most_bytes;
    for (uint64_t offset = range->offset; offset < end; offset = chunk++->end)
        host_bytes += chunk->on_device ? 0 : UMT_MIN(chunk->end, end) - offset;
    return (double)host_bytes / (double)range->most_bytes;
}

/* The uses of an untraced launch are the blocks of its ranges, in order. */
static void use_furthest(struct umt_mapped_memory *memory, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = memory->feed.scenario->trace;
    const struct umt_block_use *use = trace->uses.items + op->first_use;
    umt_each_range (range, trace, op) {
        double share = share_on_host(memory, range);
        for (uint64_t blocks = umt_range_blocks(range); blocks; blocks--)
            umt_costs_remote(memory->costs, use++, share);
    }
}

static void charge_copy(struct umt_cost_accumulator *costs, const struct umt_block_use *use)
{
    struct umt_cost cost = {0};
    *(use->visit.written ? &cost.h2d_bytes : &cost.d2h_bytes) = use->bytes;
    umt_costs_charge(costs, use->visit.allocation, &cost);
}

void umt_mapped_use(struct umt_mapped_memory *memory)
{
    const struct umt_scenario *scenario = memory->feed.scenario;
    const struct umt_trace_op *op = memory->costs->op;
    if (!umt_is_gpu_work(scenario->trace, op, scenario->backend))
        return;
    if (op->untraced && scenario->guess == UMT_GUESS_FURTHEST) {
        use_furthest(memory, op);
        return;
    }
    struct umt_replayed_chunk *chunk = NULL;
    umt_each_use (use, scenario->trace, op) {
        uint64_t offset = use->visit.block * UMT_BLOCK_BYTES;
        /* Most uses follow the one before, in its chunk or the next. */
        if (chunk && umt_block_key(&use->visit) == umt_block_key(&use[-1].visit) + 1)
            chunk += chunk->end <= offset;
        else
            chunk = chunk_at(memory, use->visit.allocation, offset);
        bool on_device = chunk ? chunk->on_device : memory->feed.is_charged[use->visit.allocation];
        if (chunk && use->visit.written)
            chunk->is_clean = false;
        if (on_device && umt_on_cpu(op))
            charge_copy(memory->costs, use);
        else if (!on_device && !umt_on_cpu(op))
            umt_costs_remote(memory->costs, use, 1);
    }
}

static void mark_region(struct umt_pcie_maps *maps, const struct umt_replayed_region *region)
{
    const struct umt_trace_allocation *allocation =
        &maps->trace->allocations.items[region->allocation];
    struct umt_pcie_map *map = maps->by_object[allocation->object];
    uint64_t offset = 0;
    if (!map || allocation->bytes < UMT_BLOCK_BYTES)
        return;
    umt_vec_each (chunk, &region->chunks) {
        uint64_t *side = chunk->on_device ? map->device_bytes : map->host_bytes;
        side[maps->periods_placed] += chunk->end - offset;
        offset = chunk->end;
    }
}

void umt_mapped_mark_places(const struct umt_mapped_memory *memory)
{
    struct umt_pcie_maps *maps = memory->feed.scenario->maps;
    if (!maps)
        return;
    double periods = memory->costs->prediction->total.seconds / maps->seconds * UMT_MAP_PERIODS;
    for (; maps->periods_placed < UMT_MAP_PERIODS && (double)maps->periods_placed + 0.5 <= periods;
         maps->periods_placed++)
        umt_vec_each (region, &memory->regions)
            mark_region(maps, region);
}

void umt_mapped_close(struct umt_mapped_memory *memory)
{
    umt_feed_close(&memory->feed);
    umt_vec_each (region, &memory->regions)
        umt_vec_free(&region->chunks);
    umt_vec_free(&memory->regions);
    umt_map_free(&memory->spare_chunks);
    free(memory->region_of);
}
