/* rules.h: how a vertex chooses its community. The CPU and the GPU compile these same lines.
 *
 * A sweep visits a level's vertices in slices. All vertices of a slice choose from the state that
 * the slice began with, and then move together. Weights are integers, so their sums do not depend
 * on order, and ties have a fixed winner. So nothing depends on timing or on where the data lie. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define RULE static inline __host__ __device__
#else
#define RULE static inline
#endif

/* With fewer, heavy vertices too often rush into one community together, and modularity falls. */
#define SLICES 16
/* Gains in modularity are counted in units of 1 / GAIN_ONE. */
#define GAIN_ONE 0x1p40

struct sweep {
    uint32_t total;   /* the sum of all strengths */
    float gain_scale; /* from a difference of scores to a gain */
    uint32_t number;  /* counts the sweeps */
    double resolution;
};

struct mover {
    uint32_t community, strength;
};

/* The modularity that a vertex adds by joining a community, times total^2 / 4. `weight` is that of
 * its arcs into the community, and `others` the strength of the community without it. */
RULE float score(struct sweep sweep, uint32_t strength, uint32_t weight, uint32_t others)
{
    /* The one rounding is explicit, so that no compiler fuses it differently. */
    if (sweep.resolution != 1)
        return (float)fma((double)weight, 0.5 * sweep.total,
                          -0.5 * sweep.resolution * strength * others);
    return (float)((int64_t)((uint64_t)weight * sweep.total / 2) -
                   (int64_t)((uint64_t)strength * others / 2));
}

RULE uint32_t slice_of(uint32_t vertex, uint32_t slices)
{
    uint32_t bits = vertex * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return (uint32_t)((uint64_t)bits * slices >> 32);
}

/* Two neighbours of one slice could trade places for ever. Each starts in a community that bears
 * its own number, so between two such communities a sweep allows only one direction. */
RULE bool may_join(struct sweep sweep, struct mover mover, uint32_t community)
{
    return (community < mover.community) == (sweep.number % 2 == 0) ||
           slice_of(community, SLICES) != slice_of(mover.community, SLICES);
}

/* A bid holds a score and a community, such that the best is the largest; 0 is no bid. A bid never
 * falls as `weight` grows, so bids for partial sums may be made freely: the whole sum outbids them.
 * The odd factors undo each other, and keep ties from favouring low numbers. */
RULE uint64_t make_bid(struct sweep sweep, struct mover mover, uint32_t community, uint32_t weight,
                       uint32_t community_total)
{
    if (!may_join(sweep, mover, community))
        return 0;
    float value = score(sweep, mover.strength, weight, community_total);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = bits >> 31 ? ~bits : bits | 0x80000000u;
    return (uint64_t)bits << 32 | (uint32_t)(community * 0x9e3779b1u);
}

RULE uint32_t bid_community(uint64_t bid)
{
    return (uint32_t)bid * 0x0e8b2f51u;
}

RULE float bid_score(uint64_t bid)
{
    uint32_t bits = (uint32_t)(bid >> 32);
    bits = bits >> 31 ? bits & 0x7fffffffu : ~bits;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* What the vertex gains by taking its best bid, or 0 if it stays. `own_total` includes it. */
RULE uint64_t move_gain(struct sweep sweep, uint32_t strength, uint64_t bid, uint32_t own_weight,
                        uint32_t own_total)
{
    float stay = score(sweep, strength, own_weight, own_total - strength);
    if (!bid || bid_score(bid) <= stay)
        return 0;
    return 1 + (uint64_t)((bid_score(bid) - stay) * sweep.gain_scale);
}
