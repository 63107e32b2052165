/* random.h: seeded random numbers (SplitMix64), the same on every machine. `state` is the seed. */
#pragma once

#include <math.h>

#include "support/numbers.h"

struct umt_random {
    uint64_t state;
};

static inline uint64_t umt_random_bits(struct umt_random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return umt_mix(random->state);
}

/* From 0 to limit - 1. */
static inline uint64_t umt_random_below(struct umt_random *random, uint64_t limit)
{
    return (uint64_t)((__uint128_t)umt_random_bits(random) * limit >> 64);
}

/* In [0, 1). */
static inline double umt_random_uniform(struct umt_random *random)
{
    return (double)(umt_random_bits(random) >> 11) * 0x1p-53;
}

/* Mean 0 and variance 1, by Box and Muller's method. */
static inline double umt_random_normal(struct umt_random *random)
{
    double radius = sqrt(-2 * log(1 - umt_random_uniform(random)));
    return radius * cos(2 * M_PI * umt_random_uniform(random));
}
