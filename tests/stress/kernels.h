/* kernels.h: what the stress program's kernels, their host versions in the fake driver, and its
 * model share.
 *
 * Data are tiles, in which word i is first + i * slope. Every step keeps that form, so two numbers
 * a tile say exactly what each word must be. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define STRESS_SHARED static inline __host__ __device__
#else
#define STRESS_SHARED static inline
#endif

enum { TILE_WORDS = 1024, TILE_BYTES = 4 * TILE_WORDS };

#define STRESS_PATIENCE_NS UINT64_C(20000000000)

struct tile {
    uint32_t first, slope;
};

/* stress_fill(to, words, salt) writes these. */
STRESS_SHARED struct tile tile_of(uint32_t salt, uint64_t number)
{
    uint64_t mixed = (number + ((uint64_t)salt << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    struct tile tile = {(uint32_t)(mixed >> 32), (uint32_t)(mixed >> 11) | 1};
    return tile;
}

/* In each pass, to[i] = 3 * to[i] + from[i] + add. As 3 is odd, a wrong word stays wrong.
 * stress_update takes one of these, and stress_indirect the address of one. */
struct update {
    uint64_t base, bias; /* `to` is their sum, so `base` may point to another allocation */
    uint64_t from;       /* 0 for none */
    uint64_t words;
    uint32_t add, passes;
};

/* All passes at once: to[i] = of_to * to[i] + of_rest * (from[i] + add). */
struct factors {
    uint32_t of_to, of_rest;
};

STRESS_SHARED struct factors factors_of(uint32_t passes)
{
    struct factors factors = {1, 0};
    for (; passes; passes--) {
        factors.of_to *= 3;
        factors.of_rest = 3 * factors.of_rest + 1;
    }
    return factors;
}

/* In pinned host memory. stress_resident(to, words, gate) adds 1 to each word again and again until
 * the gate opens, or its patience ends. Then it takes back all but 1. */
struct gate {
    uint32_t is_open, rounds, gave_up;
};
