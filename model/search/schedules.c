#include "model/search/schedules.h"

#include <math.h>

#define NO_BLOCK UINT32_MAX

/* Operations are counted from 1 here, so that 0 is the time before all. */
struct block {
    uint32_t allocation;
    float bytes;
    bool is_movable;    /* else it lies on the host for life */
    uint32_t last;      /* the operation of its latest use */
    double on, off;     /* the least cost so far, by where it lies after that */
    uint32_t existing;  /* pages that hold data */
    uint32_t cpu_pages; /* that the CPU has written since the GPU's last use */
    /* On the way back: the chosen schedule has it on the device, up to that operation. */
    bool is_on;
    uint32_t held_until;
};

struct lifetime {
    uint32_t born, freed;
};

struct stored_use {
    uint32_t block;
    struct umt_guessed_use guessed;
    float load[UMT_PCIE_LIMITS];
};

/* How the cheapest ways to the two states after a use came about. */
enum choice {
    WAS_THERE = 1,      /* on the device: it lay there already */
    STAYED_AWAY = 2,    /* on the host: it was used there */
    MOVED_FREELY = 4,   /* it came to lie there outside the phase, where moves cost nothing */
    ON_WAS_CHEAPER = 8, /* before such a free move, in either direction */
    PARTLY_REMOTE = 16, /* it lay there, but the CPU's pages were used over PCIe */
};

struct umt_schedule_tables {
    UMT_VEC(struct block) blocks;
    struct stored_use *uses;    /* by the trace's use */
    struct lifetime *lifetimes; /* by allocation */
    uint32_t *last_free_move;   /* by operation: the latest before it outside the phase */
    double *price_sums;         /* by operation: up to and with it */
    uint8_t *choices;           /* for each use of each operation, in order */
    size_t choice_count;
    bool discards; /* the program does, so no page is sure to hold data */
};

/* Without moves, as many blocks in lasting use as the budget cannot hold are surely on the host,
 * and none is colder than the coldest. */
static struct umt_spread least_spread(const struct umt_schedules *schedules,
                                      const struct umt_trace_op *op)
{
    const struct umt_trace *trace = schedules->scenario->trace;
    double blocks = -(double)schedules->scenario->budget_bytes / UMT_BLOCK_BYTES, least = INFINITY;
    umt_each_use (use, trace, op)
        if (use->lasting &&
            trace->allocations.items[use->visit.allocation].bytes > UMT_LARGEST_SHARED_BYTES) {
            blocks++;
            least = fmin(least, use->traffic.lookups);
        }
    if (schedules->costs.pages || blocks <= 0)
        return (struct umt_spread){0};
    return (struct umt_spread){blocks, blocks * least};
}

static void store_uses(struct umt_schedules *schedules, const struct umt_trace_op *op,
                       struct umt_map *numbers)
{
    const struct umt_trace *trace = schedules->scenario->trace;
    struct umt_schedule_tables *tables = schedules->tables;
    struct umt_spread spread = least_spread(schedules, op);
    umt_each_use (use, trace, op) {
        const struct umt_trace_allocation *allocation =
            &trace->allocations.items[use->visit.allocation];
        struct stored_use *stored = &tables->uses[use - trace->uses.items];
        stored->block = NO_BLOCK;
        if (umt_is_fixed(allocation))
            continue;
        uint64_t *number = umt_map_at(numbers, umt_block_key(&use->visit));
        if (!*number) {
            umt_vec_push(
                &tables->blocks,
                (struct block){.allocation = use->visit.allocation,
                               .bytes = (float)umt_block_bytes(allocation, use->visit.block),
                               .is_movable =
                                   umt_is_movable(allocation, schedules->scenario->backend)});
            *number = tables->blocks.count;
        }
        stored->block = *number - 1;
        struct umt_pcie_load load = umt_pcie_load_of(schedules->scenario->machine, use, spread);
        stored->guessed = use->guessed;
        for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
            stored->load[limit] = (float)load.seconds[limit];
    }
}

/* What the operation's stored loads are multiplied by. */
static double scale_of(const struct umt_schedules *schedules, const struct umt_trace_op *op)
{
    return op->counted && !umt_on_cpu(op) ? umt_traffic_scale(schedules->scenario, op) : 0;
}

static void add_load(struct umt_pcie_load *sum, const struct stored_use *use, double scale)
{
    for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
        sum->seconds[limit] += umt_use_scale(scale, &use->guessed) * use->load[limit];
}

void umt_schedules_open(struct umt_schedules *schedules, const struct umt_scenario *scenario,
                        struct umt_move_costs costs)
{
    const struct umt_trace *trace = scenario->trace;
    size_t count = trace->ops.count, stored_count = 0;
    struct umt_schedule_tables *tables = umt_calloc(1, sizeof *tables);
    *schedules = (struct umt_schedules){.scenario = scenario,
                                        .costs = costs,
                                        .prices = umt_calloc(count, sizeof(double)),
                                        .weights = umt_calloc(count, sizeof(struct umt_pcie_load)),
                                        .held_bytes = umt_calloc(count + 1, sizeof(double)),
                                        .loads = umt_calloc(count, sizeof(struct umt_pcie_load)),
                                        .tables = tables};
    tables->uses = umt_calloc(trace->uses.count, sizeof *tables->uses);
    tables->lifetimes = umt_calloc(trace->allocations.count, sizeof *tables->lifetimes);
    tables->last_free_move = umt_calloc(count + 2, sizeof *tables->last_free_move);
    tables->price_sums = umt_calloc(count + 1, sizeof *tables->price_sums);
    struct umt_map numbers = {0};
    double seconds = 0, bytes = 0;
    for (uint32_t t = 1; t <= count; t++) {
        const struct umt_trace_op *op = &trace->ops.items[t - 1];
        if (op->kind == UMT_OP_ALLOC)
            tables->lifetimes[op->subject].born = t;
        else if (op->kind == UMT_OP_FREE)
            tables->lifetimes[op->subject].freed = t;
        tables->last_free_move[t + 1] = costs.moves && !op->counted ? t : tables->last_free_move[t];
        if (op->first_use + op->use_count > stored_count) /* else it shares an earlier one's */
            store_uses(schedules, op, &numbers);
        stored_count = UMT_MAX(stored_count, op->first_use + op->use_count);
        double scale = scale_of(schedules, op);
        for (size_t i = 0; i < op->use_count; i++)
            add_load(&schedules->loads[t - 1], &tables->uses[op->first_use + i], scale);
        seconds += umt_pcie_seconds(schedules->loads[t - 1]);
        tables->choice_count += op->use_count;
    }
    umt_vec_each (block, &tables->blocks)
        bytes += block->bytes;
    schedules->mean_heat = seconds / fmax(bytes, 1);
    tables->choices = umt_calloc(tables->choice_count, 1);
    umt_vec_each (hint, &trace->hints)
        tables->discards |= hint->kind == UMT_HINT_DISCARD;
    umt_map_free(&numbers);
}

/* ---- Forwards: the least costs ---- */

static double holding(const struct umt_schedule_tables *tables, const struct block *block,
                      uint32_t after, uint32_t before)
{
    /* One copy may use a block twice. */
    return before <= after
               ? 0
               : block->bytes * (tables->price_sums[before - 1] - tables->price_sums[after]);
}

/* Brings both costs up to the start of operation `t`. */
static unsigned arrive(const struct umt_schedule_tables *tables, struct block *block, uint32_t t)
{
    uint32_t free_move = tables->last_free_move[t];
    double on = block->on;
    block->on += holding(tables, block, block->last, t);
    if (free_move <= block->last)
        return 0;
    unsigned choice = on < block->off ? ON_WAS_CHEAPER : 0;
    block->off = UMT_MIN(on, block->off);
    double moved = block->off + holding(tables, block, free_move, t);
    choice |= moved < block->on ? MOVED_FREELY : 0;
    block->on = UMT_MIN(moved, block->on);
    return choice;
}

/* What it costs to use a block that is on the host, to fetch it, and to evict it at once. */
struct use_costs {
    double remote, fetch, evict;
    double refresh; /* for a block on the device: to bring back what the CPU has written */
};

static double bytes_of(const struct block *block, uint32_t pages)
{
    double absent = (double)(-(uint64_t)block->bytes % UMT_PAGE_BYTES);
    return pages ? UMT_MAX(0, (double)(umt_bit_count(pages) * UMT_PAGE_BYTES) - absent) : 0;
}

static void add_paging_costs(const struct umt_schedules *schedules, uint32_t t,
                             const struct umt_block_visit *visit, struct block *block,
                             struct use_costs *costs)
{
    const struct umt_trace_op *op = &schedules->scenario->trace->ops.items[t - 1];
    const struct umt_machine *machine = schedules->scenario->machine;
    uint32_t kept = schedules->tables->discards ? 0 : visit->pages;
    if (block->last <= schedules->tables->last_free_move[t])
        block->cpu_pages = 0;
    if (umt_on_cpu(op)) {
        costs->fetch = INFINITY;
    } else if (op->counted) {
        double chunk = schedules->costs.block_seconds * block->bytes / UMT_BLOCK_BYTES;
        costs->fetch = chunk + bytes_of(block, kept & block->existing) / machine->to_device_bytes;
        /* A duplicate is evicted without a copy, and a prefetch to the host only copies. */
        costs->evict =
            UMT_MIN(chunk + bytes_of(block, kept & visit->written) / machine->to_host_bytes,
                    bytes_of(block, kept) / machine->to_host_bytes);
        if (kept && !(kept & ~block->cpu_pages)) {
            costs->refresh = bytes_of(block, kept) / machine->to_device_bytes;
            costs->fetch += schedules->costs.unmap_seconds * block->bytes / UMT_BLOCK_BYTES;
        }
    }
    block->cpu_pages = umt_on_cpu(op) ? block->cpu_pages | visit->written : 0;
    block->existing |= visit->pages;
}

static unsigned use_block(const struct umt_schedules *schedules, struct block *block, uint32_t t,
                          struct use_costs costs)
{
    unsigned choice = arrive(schedules->tables, block, t);
    double there = block->on + UMT_MIN(costs.remote, costs.refresh);
    double present = UMT_MIN(there, block->off + costs.fetch), away = block->off + costs.remote;
    block->on = present + (block->last < t ? block->bytes * schedules->prices[t - 1] : 0);
    double left = (schedules->costs.pages ? present : block->on) + costs.evict;
    block->off = UMT_MIN(away, left);
    block->last = t;
    return choice | (there == present ? WAS_THERE : 0) | (away <= left ? STAYED_AWAY : 0) |
           (costs.remote < costs.refresh ? PARTLY_REMOTE : 0);
}

static void step_forwards(struct umt_schedules *schedules, uint32_t t, uint8_t *choices)
{
    const struct umt_trace *trace = schedules->scenario->trace;
    const struct umt_trace_op *op = &trace->ops.items[t - 1];
    const double *weights = schedules->weights[t - 1].seconds;
    double scale = scale_of(schedules, op);
    double per_byte = op->counted / schedules->scenario->machine->to_device_bytes;
    for (size_t i = 0; i < op->use_count; i++) {
        const struct stored_use *use = &schedules->tables->uses[op->first_use + i];
        if (use->block == NO_BLOCK)
            continue;
        struct block *block = &schedules->tables->blocks.items[use->block];
        struct use_costs costs = {0};
        for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
            costs.remote += umt_use_scale(scale, &use->guessed) * weights[limit] * use->load[limit];
        if (schedules->costs.pages)
            add_paging_costs(schedules, t, &trace->uses.items[op->first_use + i].visit, block,
                             &costs);
        else if (schedules->costs.moves && block->is_movable)
            costs.fetch = block->bytes * per_byte;
        else
            costs.fetch = costs.evict = INFINITY;
        choices[i] = use_block(schedules, block, t, costs);
    }
}

/* ---- Backwards: what the cheapest schedules hold and ask ---- */

static void hold(struct umt_schedules *schedules, const struct block *block, uint32_t after,
                 uint32_t until)
{
    if (until <= after)
        return;
    schedules->held_bytes[after] += block->bytes;
    schedules->held_bytes[until] -= block->bytes;
}

/* Follows `arrive` back, from where the block lies at the start of operation `t`. */
static void depart(struct umt_schedules *schedules, struct block *block, uint32_t t,
                   unsigned choice)
{
    block->held_until = 0;
    if (block->is_on && !(choice & MOVED_FREELY)) {
        block->held_until = t - 1;
        return;
    }
    if (block->is_on)
        hold(schedules, block, schedules->tables->last_free_move[t], t - 1);
    block->is_on = choice & ON_WAS_CHEAPER;
}

static void step_backwards(struct umt_schedules *schedules, uint32_t t, const uint8_t *choices)
{
    const struct umt_trace_op *op = &schedules->scenario->trace->ops.items[t - 1];
    double scale = scale_of(schedules, op);
    schedules->loads[t - 1] = (struct umt_pcie_load){0};
    for (size_t i = op->use_count; i-- > 0;) {
        const struct stored_use *use = &schedules->tables->uses[op->first_use + i];
        if (use->block == NO_BLOCK)
            continue;
        struct block *block = &schedules->tables->blocks.items[use->block];
        bool is_present = block->is_on || !(choices[i] & STAYED_AWAY);
        if (block->is_on || (is_present && !schedules->costs.pages))
            hold(schedules, block, t - 1, UMT_MAX(t, block->held_until));
        block->is_on = is_present && choices[i] & WAS_THERE;
        if (!is_present || (block->is_on && choices[i] & PARTLY_REMOTE))
            add_load(&schedules->loads[t - 1], use, scale);
        depart(schedules, block, t, choices[i]);
    }
}

double umt_schedules_choose(struct umt_schedules *schedules)
{
    const struct umt_trace *trace = schedules->scenario->trace;
    struct umt_schedule_tables *tables = schedules->tables;
    uint32_t count = trace->ops.count;
    for (size_t i = 0; i < count; i++)
        tables->price_sums[i + 1] = tables->price_sums[i] + schedules->prices[i];
    umt_vec_each (block, &tables->blocks) {
        block->last = tables->lifetimes[block->allocation].born - 1;
        block->on = schedules->costs.pages || !block->is_movable ? INFINITY : 0;
        block->off = block->existing = block->cpu_pages = 0;
    }
    uint8_t *choices = tables->choices;
    for (uint32_t t = 1; t <= count; choices += trace->ops.items[t++ - 1].use_count)
        step_forwards(schedules, t, choices);

    double cost = 0;
    memset(schedules->held_bytes, 0, (count + 1) * sizeof *schedules->held_bytes);
    umt_vec_each (block, &tables->blocks) {
        uint32_t freed = tables->lifetimes[block->allocation].freed;
        unsigned choice = arrive(tables, block, freed);
        block->is_on = block->on < block->off;
        cost += UMT_MIN(block->on, block->off);
        depart(schedules, block, freed, choice);
    }
    for (uint32_t t = count; t; t--) {
        choices -= trace->ops.items[t - 1].use_count;
        step_backwards(schedules, t, choices);
    }
    umt_vec_each (block, &tables->blocks)
        hold(schedules, block, tables->lifetimes[block->allocation].born - 1, block->held_until);
    for (size_t i = 1; i < count; i++)
        schedules->held_bytes[i] += schedules->held_bytes[i - 1];
    return cost;
}

void umt_schedules_close(struct umt_schedules *schedules)
{
    struct umt_schedule_tables *tables = schedules->tables;
    umt_vec_free(&tables->blocks);
    free(tables->uses);
    free(tables->lifetimes);
    free(tables->last_free_move);
    free(tables->price_sums);
    free(tables->choices);
    free(tables);
    free(schedules->prices);
    free(schedules->weights);
    free(schedules->held_bytes);
    free(schedules->loads);
}
