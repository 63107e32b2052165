#include "model/replay/cost_accumulator.h"

#include "model/replay/pcie.h"
#include "model/replay/pcie_marks.h"

#define TIMELINE_POINTS 128

static void add_cost(struct umt_cost *sum, const struct umt_cost *cost, double weight)
{
    sum->faults += weight * cost->faults;
    sum->cpu_faults += weight * cost->cpu_faults;
    sum->evictions += weight * cost->evictions;
    sum->h2d_bytes += weight * cost->h2d_bytes;
    sum->d2h_bytes += weight * cost->d2h_bytes;
    sum->remote_bytes += weight * cost->remote_bytes;
    sum->refetched_bytes += weight * cost->refetched_bytes;
    sum->bounced_bytes += weight * cost->bounced_bytes;
    sum->seconds += weight * cost->seconds;
}

static uint32_t object_of(const struct umt_cost_accumulator *costs, uint32_t allocation)
{
    return costs->prediction->scenario.trace->allocations.items[allocation].object;
}

static void note_cause(struct umt_cause *cause, const struct umt_trace_op *op,
                       const struct umt_cost *cost, double weight)
{
    if (cost->bounced_bytes && cause->last_bounce != op) {
        cause->bounces++;
        cause->last_bounce = op;
    }
    if (op->kind != UMT_OP_LAUNCH)
        return;
    double bytes = weight * (cost->refetched_bytes + cost->bounced_bytes);
    cause->lead_bytes += cause->kernel == op->subject ? bytes : -bytes;
    if (cause->lead_bytes < 0) {
        cause->kernel = op->subject;
        cause->lead_bytes = -cause->lead_bytes;
    }
}

void umt_costs_begin(struct umt_cost_accumulator *costs, const struct umt_trace_op *op)
{
    costs->op = op;
    costs->weight = op->counted;
    costs->traffic_scale = umt_traffic_scale(&costs->prediction->scenario, op);
    costs->op_cost = (struct umt_cost){0};
    costs->remote.count = 0;
}

void umt_costs_charge(struct umt_cost_accumulator *costs, uint32_t allocation,
                      const struct umt_cost *cost)
{
    if (!costs->weight)
        return;
    uint32_t object = object_of(costs, allocation);
    note_cause(&costs->prediction->causes[object], costs->op, cost, costs->weight);
    add_cost(&costs->prediction->objects[object], cost, costs->weight);
    add_cost(&costs->op_cost, cost, costs->weight);
}

void umt_costs_stall(struct umt_cost_accumulator *costs, double seconds)
{
    costs->op_cost.seconds += costs->weight * seconds;
}

void umt_costs_mark(struct umt_cost_accumulator *costs, uint32_t allocation, uint32_t block,
                    const struct umt_cost *cost)
{
    struct umt_pcie_maps *maps = costs->prediction->scenario.maps;
    if (!maps || !costs->weight)
        return;
    unsigned uses =
        (cost->h2d_bytes ? UMT_PCIE_FETCH : 0) | (cost->evictions ? UMT_PCIE_EVICTION : 0);
    double now = costs->prediction->total.seconds + costs->op_cost.seconds;
    umt_pcie_maps_mark(maps, (struct umt_pcie_mark){allocation, block, uses, now,
                                                    now + costs->weight * cost->seconds});
}

/* Once the operation's time is known. */
static void mark_remote(const struct umt_cost_accumulator *costs, const struct umt_block_use *use)
{
    double start = costs->prediction->total.seconds;
    double length = costs->op_cost.seconds / UMT_PROGRESS_BINS;
    for (unsigned i = 0; i < UMT_PROGRESS_BINS; i++)
        if (!use->bins || use->bins >> i & 1)
            umt_pcie_maps_mark(costs->prediction->scenario.maps,
                               (struct umt_pcie_mark){use->visit.allocation, use->visit.block,
                                                      UMT_PCIE_REMOTE, start + i * length,
                                                      start + (i + 1) * length});
}

void umt_costs_remote(struct umt_cost_accumulator *costs, const struct umt_block_use *use,
                      double share)
{
    umt_vec_push(
        &costs->remote,
        (struct umt_remote_use){use, share * umt_use_scale(costs->traffic_scale, &use->guessed)});
}

static struct umt_spread spread_of(const struct umt_cost_accumulator *costs)
{
    struct umt_spread spread = {0};
    umt_vec_each (remote, &costs->remote)
        umt_spread_add(&spread, remote->use);
    return spread;
}

double umt_costs_work_seconds(const struct umt_cost_accumulator *costs)
{
    const struct umt_scenario *scenario = &costs->prediction->scenario;
    struct umt_pcie_load all = {0};
    struct umt_spread spread = spread_of(costs);
    umt_vec_each (remote, &costs->remote)
        umt_pcie_load_add(&all, umt_pcie_load_of(scenario->machine, remote->use, spread),
                          remote->share);
    return umt_overlap(umt_base_seconds(scenario->machine, scenario->trace, costs->op),
                       umt_pcie_seconds(all));
}

/* Returns how long the operation's remote uses hold PCIe. Each object is charged what its own would
 * take alone. */
static double settle_remote(struct umt_cost_accumulator *costs)
{
    const struct umt_machine *machine = costs->prediction->scenario.machine;
    struct umt_pcie_load all = {0};
    struct umt_spread spread = spread_of(costs);
    umt_vec_each (remote, &costs->remote) {
        const struct umt_block_use *use = remote->use;
        struct umt_pcie_load load = umt_pcie_load_of(machine, use, spread);
        struct umt_cost *cost =
            &costs->prediction->objects[object_of(costs, use->visit.allocation)];
        cost->remote_bytes += remote->share * use->bytes;
        cost->seconds += remote->share * umt_pcie_seconds(load);
        costs->op_cost.remote_bytes += remote->share * use->bytes;
        umt_pcie_load_add(&all, load, remote->share);
    }
    return umt_pcie_seconds(all);
}

/* When the timeline is full, every other point goes, and later ones lie as far apart. */
static void extend_timeline(struct umt_cost_accumulator *costs)
{
    struct umt_prediction *prediction = costs->prediction;
    size_t count = prediction->timeline.count;
    double last = count ? prediction->timeline.items[count - 1].seconds : 0;
    if (prediction->total.seconds <= last + costs->timeline_spacing)
        return;
    umt_vec_push(&prediction->timeline, prediction->total);
    if (count + 1 < TIMELINE_POINTS)
        return;
    prediction->timeline.count = TIMELINE_POINTS / 2;
    for (size_t i = 0; i < prediction->timeline.count; i++)
        prediction->timeline.items[i] = prediction->timeline.items[2 * i + 1];
    costs->timeline_spacing = prediction->total.seconds / TIMELINE_POINTS;
}

void umt_costs_end(struct umt_cost_accumulator *costs)
{
    struct umt_prediction *prediction = costs->prediction;
    const struct umt_scenario *scenario = &prediction->scenario;
    const struct umt_trace_op *op = costs->op;
    if (!op->counted)
        return;
    prediction->elapsed_seconds += costs->op_cost.seconds;
    if (umt_is_gpu_work(scenario->trace, op, scenario->backend)) {
        double base = umt_base_seconds(scenario->machine, scenario->trace, op);
        double pcie = settle_remote(costs);
        costs->op_cost.seconds += umt_overlap(base, pcie);
        /* Streams overlap as they did when recorded, but all share one link. */
        prediction->elapsed_seconds += umt_overlap((1 - op->overlapped) * base, pcie);
    }
    for (size_t i = 0; scenario->maps && i < costs->remote.count; i++)
        mark_remote(costs, costs->remote.items[i].use);
    add_cost(&prediction->total, &costs->op_cost, 1);
    if (op->kind == UMT_OP_LAUNCH)
        add_cost(&prediction->kernels[op->subject], &costs->op_cost, 1);
    extend_timeline(costs);
}

void umt_costs_close(struct umt_cost_accumulator *costs)
{
    struct umt_prediction *prediction = costs->prediction;
    const struct umt_trace *trace = prediction->scenario.trace;
    for (size_t i = 0; i < trace->objects.count; i++)
        add_cost(&prediction->groups[trace->objects.items[i].group], &prediction->objects[i], 1);
    size_t count = prediction->timeline.count;
    if (count && prediction->timeline.items[count - 1].seconds == prediction->total.seconds)
        prediction->timeline.count--;
    umt_vec_push(&prediction->timeline, prediction->total);
    umt_vec_free(&costs->remote);
}
