/* knapsack.c: a knapsack with one constraint for each peak. Each peak gets a price for its bytes,
 * and slices are taken by heat for their price, so a short life at a quiet time comes cheap. */
#include "model/search/knapsack.h"

#include <math.h>

#define PRICING_ROUNDS 6

struct offer {
    size_t slice;
    double merit;
};

struct market {
    const struct umt_knapsack *knapsack;
    const struct umt_packing *packing;
    UMT_VEC(struct offer) offers, at_peak;
    double *prices; /* of a byte, by peak */
    double *costs;  /* at those prices, by slice */
};

static double bytes_at(const struct umt_knapsack *knapsack, size_t number, size_t peak)
{
    const struct umt_slice *slice = &knapsack->slices.items[number];
    return knapsack->peaks.items[peak][slice->target] * (double)(slice->end - slice->begin) /
           (double)knapsack->targets.items[slice->target].blocks;
}

static double room_at(const struct market *market, size_t peak)
{
    return market->packing->budget_bytes -
           market->knapsack->peaks.items[peak][market->knapsack->targets.count];
}

static int by_merit(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    if (a->merit != b->merit)
        return a->merit > b->merit ? -1 : 1;
    return (a->slice > b->slice) - (a->slice < b->slice);
}

/* Follows clearing_price for the same peak. */
static void set_price(struct market *market, size_t peak, double price)
{
    umt_vec_each (offer, &market->at_peak)
        market->costs[offer->slice] +=
            (price - market->prices[peak]) * bytes_at(market->knapsack, offer->slice, peak);
    market->prices[peak] = price;
}

/* The price at which the slices that are still worth their cost just fill this peak. */
static double clearing_price(struct market *market, size_t peak)
{
    const struct umt_knapsack *knapsack = market->knapsack;
    market->at_peak.count = 0;
    umt_vec_each (offer, &market->offers) {
        double bytes = bytes_at(knapsack, offer->slice, peak);
        double surplus = knapsack->slices.items[offer->slice].heat - market->costs[offer->slice];
        if (bytes > 0)
            umt_vec_push(&market->at_peak,
                         (struct offer){offer->slice, surplus / bytes + market->prices[peak]});
    }
    umt_vec_sort(&market->at_peak, by_merit);
    double room = room_at(market, peak);
    umt_vec_each (offer, &market->at_peak) {
        room -= bytes_at(knapsack, offer->slice, peak);
        if (room < 0)
            return fmax(0, offer->merit);
    }
    return 0;
}

/* Takes what fits, in the order of the offers. Returns the heat that stays. */
static double take_offers(const struct market *market, uint64_t *kept)
{
    const struct umt_knapsack *knapsack = market->knapsack;
    double *used = umt_calloc(knapsack->peaks.count, sizeof *used), heat = 0;
    umt_vec_each (offer, &market->offers) {
        const struct umt_slice *slice = &knapsack->slices.items[offer->slice];
        double length = (double)(slice->end - slice->begin), blocks = length;
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++) {
            double bytes = bytes_at(knapsack, offer->slice, peak);
            double room = room_at(market, peak) - used[peak];
            if (bytes > 0)
                blocks = fmax(0, fmin(blocks, floor(length * room / bytes + 1e-6)));
        }
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
            used[peak] += bytes_at(knapsack, offer->slice, peak) * blocks / length;
        kept[offer->slice] = (uint64_t)blocks;
        heat += slice->heat * blocks / length;
    }
    free(used);
    return heat;
}

/* Before any price is set, the merit is the heat of a byte. */
static void rank_offers(struct market *market)
{
    const struct umt_knapsack *knapsack = market->knapsack;
    double dearest = 0;
    for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
        dearest = fmax(dearest, market->prices[peak]);
    umt_vec_each (offer, &market->offers) {
        double largest = 1;
        for (size_t peak = 0; peak < knapsack->peaks.count; peak++)
            largest = fmax(largest, bytes_at(knapsack, offer->slice, peak));
        double cost = dearest ? market->costs[offer->slice] + 1e-6 * dearest * largest : largest;
        offer->merit = knapsack->slices.items[offer->slice].heat / cost;
    }
    umt_vec_sort(&market->offers, by_merit);
}

uint64_t *umt_pack(const struct umt_knapsack *knapsack, const struct umt_packing *packing)
{
    size_t count = knapsack->slices.count;
    struct market market = {.knapsack = knapsack,
                            .packing = packing,
                            .prices = umt_calloc(knapsack->peaks.count, sizeof *market.prices),
                            .costs = umt_calloc(count, sizeof *market.costs)};
    for (size_t i = 0; i < count; i++) {
        const struct umt_slice *slice = &knapsack->slices.items[i];
        const struct umt_target *target = &knapsack->targets.items[slice->target];
        bool left_out = (packing->left_out && packing->left_out[target->object]) ||
                        (packing->excludes_small && umt_target_is_small(target));
        if (!left_out && (slice->heat > 0 || packing->fills_up))
            umt_vec_push(&market.offers, (struct offer){.slice = i});
    }
    uint64_t *best = umt_calloc(count, sizeof *best), *kept = umt_calloc(count, sizeof *kept);
    double best_heat = -1;
    for (int round = 0; round <= PRICING_ROUNDS; round++) {
        for (size_t peak = 0; round && peak < knapsack->peaks.count; peak++)
            set_price(&market, peak, clearing_price(&market, peak));
        rank_offers(&market);
        double heat = take_offers(&market, kept);
        if (heat > best_heat * (1 + 1e-9)) {
            best_heat = heat;
            memcpy(best, kept, count * sizeof *best);
        }
    }
    free(kept);
    free(market.costs);
    free(market.prices);
    umt_vec_free(&market.offers);
    umt_vec_free(&market.at_peak);
    return best;
}
