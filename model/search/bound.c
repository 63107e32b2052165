#include "model/search/bound.h"

#include <math.h>

#define PASSES 40
/* Of a price's logarithm. A step grows while the price keeps its direction, and else shrinks. */
#define LARGEST_STEP 1.4
#define STEP_GROWTH 1.2
#define STEP_SHRINKAGE 0.6
#define LEAST_NEW_SHARE 0.15 /* of a pass, in the running mean of the loads */
#define LIMIT_SHARPNESS 6    /* how strongly the fullest of PCIe's limits outweighs the others */

struct term {
    double base_seconds, room_bytes;
    double step; /* the last; 0 where holding has no price */
    struct umt_pcie_load mean_load;
};

/* Where moves are possible only the GPU's work needs room, and else only the peaks do. */
static bool needs_room(const struct umt_schedules *schedules, const struct umt_trace_op *op,
                       bool is_rising)
{
    if (schedules->costs.moves)
        return op->counted && op->use_count && !umt_on_cpu(op);
    return op->kind == UMT_OP_FREE && is_rising;
}

static struct term *make_terms(struct umt_schedules *schedules)
{
    const struct umt_scenario *scenario = schedules->scenario;
    const struct umt_trace *trace = scenario->trace;
    struct term *terms = umt_calloc(trace->ops.count, sizeof *terms);
    double room = (double)scenario->budget_bytes / trace->sharers, live = 0, priced = 0;
    bool is_rising = false;
    for (size_t i = 0; i < trace->ops.count; i++) {
        const struct umt_trace_op *op = &trace->ops.items[i];
        /* A peak is priced at the operation before its first free. */
        size_t at = op->kind == UMT_OP_FREE ? i - 1 : i;
        if (needs_room(schedules, op, is_rising) && live > room) {
            terms[at].step = LARGEST_STEP;
            priced++;
        }
        if (op->kind == UMT_OP_ALLOC || op->kind == UMT_OP_FREE) {
            const struct umt_trace_allocation *allocation = &trace->allocations.items[op->subject];
            double bytes = (op->kind == UMT_OP_ALLOC ? 1 : -1) * (double)allocation->bytes;
            is_rising = op->kind == UMT_OP_ALLOC;
            room -= umt_is_fixed(allocation) && umt_taken_bytes(allocation) ? bytes : 0;
            live += umt_is_movable(allocation, scenario->backend) ? bytes : 0;
        }
        terms[i].room_bytes = fmax(room, 0);
        if (op->counted && umt_is_gpu_work(trace, op, scenario->backend))
            terms[i].base_seconds =
                (1 - op->overlapped) * umt_base_seconds(scenario->machine, trace, op);
    }
    for (size_t i = 0; i < trace->ops.count; i++)
        schedules->prices[i] = terms[i].step ? schedules->mean_heat / priced : 0;
    return terms;
}

/* umt_overlap is convex, so its tangent at the mean load lies below it everywhere. Returns the
 * tangent's value at no load. */
static double set_weights(const struct term *term, struct umt_pcie_load *weights)
{
    double fullest = umt_pcie_seconds(term->mean_load), sum = 0;
    for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++) {
        double share = fullest > 0 ? term->mean_load.seconds[limit] / fullest : 1;
        weights->seconds[limit] = __builtin_powi(share, LIMIT_SHARPNESS);
        sum += weights->seconds[limit];
    }
    double whole = umt_overlap(term->base_seconds, fullest);
    for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
        weights->seconds[limit] *= whole > 0 ? fullest / whole / sum : 0;
    return whole > 0 ? term->base_seconds * term->base_seconds / whole : 0;
}

static void adjust(struct term *term, double *price, double held_bytes, int pass)
{
    if (!term->step)
        return;
    double direction = held_bytes > term->room_bytes ? 1 : -1;
    double change = direction * term->step > 0 || !pass ? STEP_GROWTH : STEP_SHRINKAGE;
    term->step = direction * fmin(LARGEST_STEP, change * fabs(term->step));
    *price *= exp(term->step);
}

double umt_lower_bound(const struct umt_scenario *scenario, struct umt_move_costs costs)
{
    size_t count = scenario->trace->ops.count;
    struct umt_schedules schedules;
    umt_schedules_open(&schedules, scenario, costs);
    struct term *terms = make_terms(&schedules);
    double best = 0;
    for (size_t i = 0; i < count; i++) {
        best += terms[i].base_seconds;
        terms[i].mean_load = schedules.loads[i];
    }
    for (int pass = 0; pass < PASSES; pass++) {
        double bound = 0, share = fmax(LEAST_NEW_SHARE, 1.0 / (pass + 2));
        for (size_t i = 0; i < count; i++)
            bound += set_weights(&terms[i], &schedules.weights[i]) -
                     schedules.prices[i] * terms[i].room_bytes;
        best = fmax(best, bound + umt_schedules_choose(&schedules));
        for (size_t i = 0; i < count; i++) {
            adjust(&terms[i], &schedules.prices[i], schedules.held_bytes[i], pass);
            umt_pcie_load_add(&terms[i].mean_load, terms[i].mean_load, -share);
            umt_pcie_load_add(&terms[i].mean_load, schedules.loads[i], share);
        }
    }
    free(terms);
    umt_schedules_close(&schedules);
    return best / scenario->trace->gpus;
}
