/* knapsack.c: a knapsack with one constraint for each peak. Each peak gets a price for its bytes,
 * and slices are taken by heat for their price, so a short life at a quiet time comes cheap. */
#include "model/search/knapsack.h"

#include <math.h>

#define PRICING_ROUNDS 6

struct item {
    size_t slice;
    double priority;
};

struct pricing {
    const struct umt_knapsack *knapsack;
    const struct umt_packing *packing;
    UMT_VEC(struct item) items, at_peak;
    double *prices; /* of a byte, by peak */
    double *costs;  /* at those prices, by slice */
};

static double bytes_at(const struct umt_knapsack *knapsack, size_t number, size_t peak)
{
    const struct umt_slice *slice = &knapsack->slices.items[number];
    return knapsack->peaks.items[peak][slice->target] * (double)(slice->end - slice->begin) /
           (double)knapsack->targets.items[slice->target].blocks;
}

static double room_at(const struct pricing *pricing, size_t peak)
{
    return pricing->packing->budget_bytes -
           pricing->knapsack->peaks.items[peak][pricing->knapsack->targets.count];
}

static int by_priority(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->slice > b->slice) - (a->slice < b->slice);
}

/* Follows clearing_price for the same peak. */
static void set_price(struct pricing *pricing, size_t peak, double price)
{
    umt_vec_each (item, &pricing->at_peak)
        pricing->costs[item->slice] +=
            (price - pricing->prices[peak]) * bytes_at(pricing->knapsack, item->slice, peak);
    pricing->prices[peak] = price;
}

/* The price at which the slices that are still worth their cost just fill this peak. */
static double clearing_price(struct pricing *pricing, size_t peak)
{
    const struct umt_knapsack *knapsack = pricing->knapsack;
    pricing->at_peak.count = 0;
    umt_vec_each (item, &pricing->items) {
        double bytes = bytes_at(knapsack, item->slice, peak);
        double surplus = knapsack->slices.items[item->slice].heat - pricing->costs[item->slice];
        if (bytes > 0)
            umt_vec_push(&pricing->at_peak,
                         (struct item){item->slice, surplus / bytes + pricing->prices[peak]});
    }
    umt_vec_sort(&pricing->at_peak, by_priority);
    double room = room_at(pricing, peak);
    umt_vec_each (item, &pricing->at_peak) {
        room -= bytes_at(knapsack, item->slice, peak);
        if (room < 0)
            return fmax(0, item->priority);
    }
    return 0;
}

/* Takes what fits, in the order of the items. Returns the heat that stays. */
static double take_items(const struct pricing *pricing, uint64_t *kept)
{
    const struct umt_knapsack *knapsack = pricing->knapsack;
    double *used = umt_calloc(knapsack->peaks.count, sizeof *used), heat = 0;
    umt_vec_each (item, &pricing->items) {
        const struct umt_slice *slice = &knapsack->slices.items[item->slice];
        double length = (double)(slice->end - slice->begin), blocks = length;
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++) {
            double bytes = bytes_at(knapsack, item->slice, peak);
            double room = room_at(pricing, peak) - used[peak];
            if (bytes > 0)
                blocks = fmax(0, fmin(blocks, floor(length * room / bytes + 1e-6)));
        }
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
            used[peak] += bytes_at(knapsack, item->slice, peak) * blocks / length;
        kept[item->slice] = (uint64_t)blocks;
        heat += slice->heat * blocks / length;
    }
    free(used);
    return heat;
}

/* Before any price is set, the priority is the heat of a byte. */
static void rank_items(struct pricing *pricing)
{
    const struct umt_knapsack *knapsack = pricing->knapsack;
    double dearest = 0;
    for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
        dearest = fmax(dearest, pricing->prices[peak]);
    umt_vec_each (item, &pricing->items) {
        double largest = 1;
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
            largest = fmax(largest, bytes_at(knapsack, item->slice, peak));
        double cost = dearest ? pricing->costs[item->slice] + 1e-6 * dearest * largest : largest;
        item->priority = knapsack->slices.items[item->slice].heat / cost;
    }
    umt_vec_sort(&pricing->items, by_priority);
}

uint64_t *umt_pack(const struct umt_knapsack *knapsack, const struct umt_packing *packing)
{
    size_t count = knapsack->slices.count;
    struct pricing pricing = {.knapsack = knapsack,
                              .packing = packing,
                              .prices = umt_calloc(knapsack->peaks.count, sizeof *pricing.prices),
                              .costs = umt_calloc(count, sizeof *pricing.costs)};
    for (size_t i = 0; i < count; i++) {
        const struct umt_slice *slice = &knapsack->slices.items[i];
        const struct umt_target *target = &knapsack->targets.items[slice->target];
        bool left_out = (packing->left_out && packing->left_out[target->object]) ||
                        (packing->excludes_small && umt_target_is_small(target));
        if (!left_out && (slice->heat > 0 || packing->fills_up))
            umt_vec_push(&pricing.items, (struct item){.slice = i});
    }
    uint64_t *best = umt_calloc(count, sizeof *best), *kept = umt_calloc(count, sizeof *kept);
    double best_heat = -1;
    for (int round = 0; round <= PRICING_ROUNDS; round++) {
        for (size_t peak = 0; round && peak < knapsack->peaks.count; peak++)
            set_price(&pricing, peak, clearing_price(&pricing, peak));
        rank_items(&pricing);
        double heat = take_items(&pricing, kept);
        if (heat > best_heat * (1 + 1e-9)) {
            best_heat = heat;
            memcpy(best, kept, count * sizeof *best);
        }
    }
    free(kept);
    free(pricing.costs);
    free(pricing.prices);
    umt_vec_free(&pricing.items);
    umt_vec_free(&pricing.at_peak);
    return best;
}
