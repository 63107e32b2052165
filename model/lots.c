#include "model/lots.h"

#include <math.h>

#include "model/link.h"

/* These keep a plan short enough to read, and the search quick. */
#define MOST_LOTS_OF_AN_OBJECT 8
#define MOST_SLICES_OF_A_LOT 32
#define MOST_SLICES_TO_COMPARE 1024
#define MOST_PEAKS 128
/* An allocation below this share of the budget is not worth a rule of its own. */
#define LEAST_OWN_SHARE (1.0 / 256)
/* Neighbours whose heat differs by less than this factor are one slice. */
#define EVEN_HEAT 1.25

#define NO_LOT SIZE_MAX

typedef UMT_VEC(struct umt_slice) slice_list;

/* ---- Lots ---- */

static uint64_t lot_key(uint32_t object, uint64_t nth)
{
    return nth << 32 | object;
}

/* The keys of the allocations that get a lot of their own. An object's last never does, so that
 * its lot stands for any further ones that another input brings. */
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
            !(*umt_map_at(&large, lot_key(allocation->object, allocation->nth)))++)
            large_count[allocation->object]++;
    }
    umt_vec_each (allocation, &trace->allocations) {
        uint64_t key = lot_key(allocation->object, allocation->nth);
        if (umt_map_find(&large, key) && allocation->nth < last[allocation->object] &&
            large_count[allocation->object] <= MOST_LOTS_OF_AN_OBJECT)
            *umt_map_at(&own, key) = 1;
    }
    umt_map_free(&large);
    free(large_count);
    free(last);
    return own;
}

/* Returns the lot of each allocation. */
static size_t *form_lots(struct umt_lots *lots, const struct umt_scenario *scenario)
{
    const struct umt_trace *trace = scenario->trace;
    size_t *lot_of = umt_calloc(trace->allocations.count, sizeof *lot_of);
    struct umt_map own = choose_own(scenario), numbers = {0};
    for (size_t i = 0; i < trace->allocations.count; i++) {
        const struct umt_allocation *allocation = &trace->allocations.items[i];
        lot_of[i] = NO_LOT;
        if (!umt_is_movable(allocation, scenario->backend))
            continue;
        bool is_own = umt_map_find(&own, lot_key(allocation->object, allocation->nth));
        struct umt_lot named = {.object = allocation->object, .nth = is_own ? allocation->nth : 0};
        uint64_t *number = umt_map_at(&numbers, lot_key(named.object, named.nth));
        if (!*number) {
            umt_vec_push(&lots->lots, named);
            *number = lots->lots.count;
        }
        lot_of[i] = *number - 1;
        struct umt_lot *lot = &lots->lots.items[lot_of[i]];
        lot->bytes = UMT_MAX(lot->bytes, allocation->bytes);
        lot->blocks = umt_block_count(lot->bytes);
    }
    umt_map_free(&own);
    umt_map_free(&numbers);
    return lot_of;
}

/* ---- Heat ---- */

/* `changes` holds, by lot, how much hotter each block is than the one before. */
static void add_heat(double **changes, const struct umt_lots *lots, const size_t *lot_of,
                     const struct umt_scenario *scenario, const struct umt_step *step)
{
    const struct umt_trace *trace = scenario->trace;
    double lasting_blocks = -(double)scenario->budget_bytes / UMT_BLOCK_BYTES;
    umt_each_use (use, trace, step)
        lasting_blocks += use->lasting;
    umt_each_use (use, trace, step) {
        size_t lot = lot_of[use->visit.allocation];
        if (lot == NO_LOT)
            continue;
        uint64_t blocks = umt_block_count(trace->allocations.items[use->visit.allocation].bytes);
        uint64_t begin = use->visit.block * lots->lots.items[lot].blocks / blocks;
        uint64_t end = (use->visit.block + UINT64_C(1)) * lots->lots.items[lot].blocks / blocks;
        double heat = umt_link_seconds(umt_link_load_of(scenario->machine, use, lasting_blocks)) /
                      (double)(end - begin);
        changes[lot][begin] += heat;
        changes[lot][end] -= heat;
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
    return (struct umt_slice){pair->lot, pair->begin, pair[1].end, pair->heat + pair[1].heat};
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

static void cut_lot(struct umt_lots *lots, size_t lot, const double *changes)
{
    slice_list list = {0};
    double heat = 0;
    for (uint64_t block = 0; block < lots->lots.items[lot].blocks; block++) {
        double before = heat;
        heat += changes[block];
        if (heat < 1e-9 * before)
            heat = 0; /* what is left is rounding */
        if (block && !changes[block]) {
            list.items[list.count - 1].end++;
            list.items[list.count - 1].heat += heat;
        } else {
            umt_vec_push(&list, (struct umt_slice){lot, block, block + 1, heat});
        }
    }
    join_even_neighbours(&list, sqrt(EVEN_HEAT));
    while (list.count > MOST_SLICES_TO_COMPARE)
        join_in_pairs(&list);
    while (list.count > MOST_SLICES_OF_A_LOT)
        join_cheapest_pair(&list);
    join_even_neighbours(&list, EVEN_HEAT);
    umt_vec_each (slice, &list)
        umt_vec_push(&lots->slices, *slice);
    umt_vec_free(&list);
}

static void cut_lots(struct umt_lots *lots, const size_t *lot_of,
                     const struct umt_scenario *scenario)
{
    double **changes = umt_calloc(lots->lots.count, sizeof *changes);
    for (size_t i = 0; i < lots->lots.count; i++)
        changes[i] = umt_calloc(lots->lots.items[i].blocks + 1, sizeof **changes);
    umt_vec_each (step, &scenario->trace->steps)
        if (step->counted && !umt_on_cpu(step))
            add_heat(changes, lots, lot_of, scenario, step);
    for (size_t i = 0; i < lots->lots.count; i++) {
        cut_lot(lots, i, changes[i]);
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
static void halve_peaks(struct umt_lots *lots, size_t columns)
{
    lots->peaks.count /= 2;
    for (size_t i = 0; i < lots->peaks.count; i++) {
        double *first = lots->peaks.items[2 * i], *second = lots->peaks.items[2 * i + 1];
        for (size_t column = 0; column < columns; column++)
            first[column] = fmax(first[column], second[column]);
        free(second);
        lots->peaks.items[i] = first;
    }
}

static void add_peak(struct umt_lots *lots, const double *live, size_t columns)
{
    for (size_t i = lots->peaks.count; i-- > 0;) {
        if (covers(lots->peaks.items[i], live, columns))
            return;
        if (covers(live, lots->peaks.items[i], columns)) {
            free(lots->peaks.items[i]);
            umt_vec_remove(&lots->peaks, i);
        }
    }
    if (lots->peaks.count == MOST_PEAKS)
        halve_peaks(lots, columns);
    double *peak = umt_calloc(columns, sizeof *peak);
    umt_vec_push(&lots->peaks, memcpy(peak, live, columns * sizeof *peak));
}

static void find_peaks(struct umt_lots *lots, const size_t *lot_of, const struct umt_trace *trace)
{
    size_t columns = lots->lots.count + 1;
    double *live = umt_calloc(columns, sizeof *live);
    bool rising = false;
    umt_vec_each (step, &trace->steps) {
        if (step->kind != UMT_STEP_ALLOC && step->kind != UMT_STEP_FREE)
            continue;
        if (rising && step->kind == UMT_STEP_FREE)
            add_peak(lots, live, columns);
        rising = step->kind == UMT_STEP_ALLOC;
        const struct umt_allocation *allocation = &trace->allocations.items[step->subject];
        size_t column = umt_is_fixed(allocation) ? columns - 1 : lot_of[step->subject];
        if (column != NO_LOT)
            live[column] += (rising ? 1 : -1) * (double)umt_taken_bytes(allocation);
    }
    free(live);
}

void umt_lots_build(struct umt_lots *lots, const struct umt_scenario *scenario)
{
    *lots = (struct umt_lots){0};
    size_t *lot_of = form_lots(lots, scenario);
    cut_lots(lots, lot_of, scenario);
    find_peaks(lots, lot_of, scenario->trace);
    free(lot_of);
}

void umt_lots_free(struct umt_lots *lots)
{
    umt_vec_each (peak, &lots->peaks)
        free(*peak);
    umt_vec_free(&lots->peaks);
    umt_vec_free(&lots->slices);
    umt_vec_free(&lots->lots);
}
