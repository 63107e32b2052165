#include "model/search/knapsack_items.h"

#include <math.h>

#include "model/replay/pcie.h"

/* These keep a plan short enough to read, and the search quick. */
#define MOST_TARGETS_OF_AN_OBJECT 8
#define MOST_SLICES_OF_A_TARGET 32
#define MOST_SLICES_TO_COMPARE 1024
#define MOST_PEAKS 128
/* A peak has a figure for every target. So that their cost follows the count of allocations, those
 * within an allocation or free for so many targets become one that covers them. */
#define TARGETS_PER_CHANGE 64
/* An allocation below this share of the budget is not worth a rule of its own. */
#define LEAST_OWN_SHARE (1.0 / 256)
/* Neighbours whose heat differs by less than this factor are one slice. */
#define EVEN_HEAT 1.25

/* A tilted target has about so many slices, whose heat falls by this share from front to back. */
#define TILTED_SLICES 32
#define TILT 0.8

#define NO_TARGET SIZE_MAX

typedef UMT_VEC(struct umt_slice) slice_list;

/* ---- Targets ---- */

static uint64_t target_key(uint32_t object, uint64_t nth)
{
    return nth << 32 | object;
}

/* The keys of the allocations that get a target of their own. An object's last never does, so that
 * its target stands for any further ones that another input brings. */
static struct umt_map choose_own(const struct umt_scenario *scenario)
{
    const struct umt_trace *trace = scenario->trace;
    double least = fmax(UMT_BLOCK_BYTES, LEAST_OWN_SHARE * (double)scenario->budget_bytes);
    uint64_t *last = umt_calloc(trace->objects.count, sizeof *last);
    uint64_t *large_count = umt_calloc(trace->objects.count, sizeof *large_count);
    struct umt_map large = {0}, own = {0};
    umt_vec_each (allocation, &trace->allocations) {
        last[allocation->object] = UMT_MAX(last[allocation->object], allocation->nth);
        if ((double)allocation->bytes > least &&
            !(*umt_map_at(&large, target_key(allocation->object, allocation->nth)))++)
            large_count[allocation->object]++;
    }
    umt_vec_each (allocation, &trace->allocations) {
        uint64_t key = target_key(allocation->object, allocation->nth);
        if (umt_map_find(&large, key) && allocation->nth < last[allocation->object] &&
            large_count[allocation->object] <= MOST_TARGETS_OF_AN_OBJECT)
            *umt_map_at(&own, key) = 1;
    }
    umt_map_free(&large);
    free(large_count);
    free(last);
    return own;
}

/* Returns the target of each allocation. */
static size_t *form_targets(struct umt_knapsack *knapsack, const struct umt_scenario *scenario)
{
    const struct umt_trace *trace = scenario->trace;
    size_t *target_of = umt_calloc(trace->allocations.count, sizeof *target_of);
    struct umt_map own = choose_own(scenario), numbers = {0};
    for (size_t i = 0; i < trace->allocations.count; i++) {
        const struct umt_trace_allocation *allocation = &trace->allocations.items[i];
        target_of[i] = NO_TARGET;
        if (!umt_is_movable(allocation, scenario->backend))
            continue;
        bool is_own = umt_map_find(&own, target_key(allocation->object, allocation->nth));
        struct umt_target named = {.object = allocation->object,
                                   .nth = is_own ? allocation->nth : 0};
        uint64_t *number = umt_map_at(&numbers, target_key(named.object, named.nth));
        if (!*number) {
            umt_vec_push(&knapsack->targets, named);
            *number = knapsack->targets.count;
        }
        target_of[i] = *number - 1;
        struct umt_target *target = &knapsack->targets.items[target_of[i]];
        target->bytes = UMT_MAX(target->bytes, allocation->bytes);
        target->blocks = umt_block_count(target->bytes);
    }
    knapsack->first_targets = umt_calloc(trace->objects.count, sizeof *knapsack->first_targets);
    for (size_t i = knapsack->targets.count; i-- > 0;) {
        struct umt_target *target = &knapsack->targets.items[i];
        target->next = knapsack->first_targets[target->object];
        knapsack->first_targets[target->object] = i + 1;
    }
    umt_map_free(&own);
    umt_map_free(&numbers);
    return target_of;
}

/* ---- Heat ---- */

/* `changes` holds, by target, how much hotter each block is than the one before. */
static void add_heat(double **changes, const struct umt_knapsack *knapsack, const size_t *target_of,
                     const struct umt_scenario *scenario, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = scenario->trace;
    struct umt_spread spread = {.blocks = -(double)scenario->budget_bytes / UMT_BLOCK_BYTES};
    umt_each_use (use, trace, op)
        umt_spread_add(&spread, use);
    double scale = umt_traffic_scale(scenario, op);
    umt_each_use (use, trace, op) {
        size_t target = target_of[use->visit.allocation];
        if (target == NO_TARGET)
            continue;
        uint64_t blocks = umt_block_count(trace->allocations.items[use->visit.allocation].bytes);
        uint64_t begin = use->visit.block * knapsack->targets.items[target].blocks / blocks;
        uint64_t end =
            (use->visit.block + UINT64_C(1)) * knapsack->targets.items[target].blocks / blocks;
        double heat = umt_use_scale(scale, &use->guessed) *
                      umt_pcie_seconds(umt_pcie_load_of(scenario->machine, use, spread)) /
                      (double)(end - begin);
        changes[target][begin] += heat;
        changes[target][end] -= heat;
    }
}

static double density(const struct umt_slice *slice)
{
    return slice->heat / (double)(slice->end - slice->begin);
}

static bool are_even(const struct umt_slice *pair, double factor)
{
    return density(pair) <= factor * density(pair + 1) &&
           density(pair + 1) <= factor * density(pair);
}

static struct umt_slice joined(const struct umt_slice *pair)
{
    return (struct umt_slice){pair->target, pair->begin, pair[1].end, pair->heat + pair[1].heat};
}

/* How much is lost by taking two neighbours as even: their deviance from the common mean. */
static double joining_loss(const struct umt_slice *pair)
{
    struct umt_slice both = joined(pair);
    double loss = 0;
    for (int i = 0; i < 2; i++)
        if (pair[i].heat > 0)
            loss += pair[i].heat * log(density(&pair[i]) / density(&both));
    return loss;
}

static void join_even_neighbours(slice_list *list, double factor)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        list->items[kept++] = list->items[i];
        if (kept > 1 && are_even(&list->items[kept - 2], factor)) {
            kept--;
            list->items[kept - 1] = joined(&list->items[kept - 1]);
        }
    }
    list->count = kept;
}

static void join_in_pairs(slice_list *list)
{
    for (size_t i = 0; i < list->count; i += 2)
        list->items[i / 2] = i + 1 < list->count ? joined(&list->items[i]) : list->items[i];
    list->count = (list->count + 1) / 2;
}

static void join_cheapest_pair(slice_list *list)
{
    size_t cheapest = 0;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < list->count; i++) {
        double loss = joining_loss(&list->items[i]);
        if (loss < least) {
            least = loss;
            cheapest = i;
        }
    }
    list->items[cheapest] = joined(&list->items[cheapest]);
    umt_vec_remove(list, cheapest + 1);
}

static void cut_target(struct umt_knapsack *knapsack, size_t target, const double *changes)
{
    slice_list list = {0};
    double heat = 0;
    for (uint64_t block = 0; block < knapsack->targets.items[target].blocks; block++) {
        double before = heat;
        heat += changes[block];
        if (heat < 1e-9 * before)
            heat = 0; /* what is left is rounding */
        if (block && !changes[block]) {
            list.items[list.count - 1].end++;
            list.items[list.count - 1].heat += heat;
        } else {
            umt_vec_push(&list, (struct umt_slice){target, block, block + 1, heat});
        }
    }
    join_even_neighbours(&list, sqrt(EVEN_HEAT));
    while (list.count > MOST_SLICES_TO_COMPARE)
        join_in_pairs(&list);
    while (list.count > MOST_SLICES_OF_A_TARGET)
        join_cheapest_pair(&list);
    join_even_neighbours(&list, EVEN_HEAT);
    umt_vec_each (slice, &list)
        umt_vec_push(&knapsack->slices, *slice);
    umt_vec_free(&list);
}

static void cut_targets(struct umt_knapsack *knapsack, const size_t *target_of,
                        const struct umt_scenario *scenario)
{
    double **changes = umt_calloc(knapsack->targets.count, sizeof *changes);
    for (size_t i = 0; i < knapsack->targets.count; i++)
        changes[i] = umt_calloc(knapsack->targets.items[i].blocks + 1, sizeof **changes);
    umt_vec_each (op, &scenario->trace->ops)
        if (op->counted && !umt_on_cpu(op))
            add_heat(changes, knapsack, target_of, scenario, op);
    for (size_t i = 0; i < knapsack->targets.count; i++) {
        cut_target(knapsack, i, changes[i]);
        free(changes[i]);
    }
    free(changes);
}

/* ---- Peaks ---- */

static bool covers(const double *larger, const double *smaller, size_t columns)
{
    while (columns && larger[columns - 1] >= smaller[columns - 1])
        columns--;
    return !columns;
}

/* With too many peaks, neighbours become one that covers both. What fits that, fits them. */
static void halve_peaks(struct umt_knapsack *knapsack, size_t columns)
{
    knapsack->peaks.count /= 2;
    for (size_t i = 0; i < knapsack->peaks.count; i++) {
        double *first = knapsack->peaks.items[2 * i], *second = knapsack->peaks.items[2 * i + 1];
        for (size_t column = 0; column < columns; column++)
            first[column] = fmax(first[column], second[column]);
        free(second);
        knapsack->peaks.items[i] = first;
    }
}

static void add_peak(struct umt_knapsack *knapsack, const double *live, size_t columns)
{
    for (size_t i = knapsack->peaks.count; i-- > 0;) {
        if (covers(knapsack->peaks.items[i], live, columns))
            return;
        if (covers(live, knapsack->peaks.items[i], columns)) {
            free(knapsack->peaks.items[i]);
            umt_vec_remove(&knapsack->peaks, i);
        }
    }
    if (knapsack->peaks.count == MOST_PEAKS)
        halve_peaks(knapsack, columns);
    double *peak = umt_calloc(columns, sizeof *peak);
    umt_vec_push(&knapsack->peaks, memcpy(peak, live, columns * sizeof *peak));
}

static void find_peaks(struct umt_knapsack *knapsack, const size_t *target_of,
                       const struct umt_trace *trace)
{
    size_t columns = knapsack->targets.count + 1;
    double *live = umt_calloc(columns, sizeof *live);
    double *highest = umt_calloc(columns, sizeof *highest);
    size_t changes = 0;
    bool rising = false, has_risen = false;
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_ALLOC && op->kind != UMT_OP_FREE)
            continue;
        if (rising && op->kind == UMT_OP_FREE && changes * TARGETS_PER_CHANGE >= columns) {
            add_peak(knapsack, highest, columns);
            changes = 0;
            has_risen = false;
        }
        rising = op->kind == UMT_OP_ALLOC;
        if (rising && !has_risen)
            memcpy(highest, live, columns * sizeof *highest);
        has_risen |= rising;
        changes++;
        const struct umt_trace_allocation *allocation = &trace->allocations.items[op->subject];
        size_t column = umt_is_fixed(allocation) ? columns - 1 : target_of[op->subject];
        if (column == NO_TARGET)
            continue;
        live[column] += (rising ? 1 : -1) * (double)umt_taken_bytes(allocation);
        highest[column] = fmax(highest[column], live[column]);
    }
    if (has_risen)
        add_peak(knapsack, highest, columns);
    free(highest);
    free(live);
}

void umt_knapsack_build(struct umt_knapsack *knapsack, const struct umt_scenario *scenario)
{
    *knapsack = (struct umt_knapsack){0};
    size_t *target_of = form_targets(knapsack, scenario);
    cut_targets(knapsack, target_of, scenario);
    find_peaks(knapsack, target_of, scenario->trace);
    free(target_of);
}

void umt_knapsack_tilt(struct umt_knapsack *knapsack)
{
    slice_list tilted = {0};
    umt_vec_each (slice, &knapsack->slices) {
        uint64_t blocks = knapsack->targets.items[slice->target].blocks;
        for (uint64_t begin = slice->begin, end; begin < slice->end; begin = end) {
            end = UMT_MIN(slice->end, begin + umt_ceil_div(blocks, TILTED_SLICES));
            double tilt = 1 + TILT * (0.5 - (double)(begin + end) / 2 / (double)blocks);
            umt_vec_push(&tilted,
                         (struct umt_slice){slice->target, begin, end,
                                            tilt * density(slice) * (double)(end - begin)});
        }
    }
    free(knapsack->slices.items);
    knapsack->slices.items = tilted.items;
    knapsack->slices.count = tilted.count;
    knapsack->slices.capacity = tilted.capacity;
}

void umt_knapsack_free(struct umt_knapsack *knapsack)
{
    umt_vec_each (peak, &knapsack->peaks)
        free(*peak);
    umt_vec_free(&knapsack->peaks);
    umt_vec_free(&knapsack->slices);
    umt_vec_free(&knapsack->targets);
    free(knapsack->first_targets);
}
