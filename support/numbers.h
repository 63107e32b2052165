/* numbers.h: small arithmetic that every folder needs. */
#pragma once

#include <stdint.h>
#include <time.h>

#define UMT_KIB (UINT64_C(1) << 10)
#define UMT_MIB (UINT64_C(1) << 20)
#define UMT_GIB (UINT64_C(1) << 30)

/* Accesses are counted by page; memory is placed by block. */
#define UMT_PAGE_SHIFT 16
#define UMT_PAGE_BYTES (UINT64_C(1) << UMT_PAGE_SHIFT)
#define UMT_BLOCK_PAGES 32
#define UMT_BLOCK_BYTES (UMT_BLOCK_PAGES * UMT_PAGE_BYTES)

#define UMT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* These two evaluate an argument twice. */
#define UMT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define UMT_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t umt_ceil_div(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t umt_round_up(uint64_t value, uint64_t unit)
{
    return umt_ceil_div(value, unit) * unit;
}

static inline uint64_t umt_round_down(uint64_t value, uint64_t unit)
{
    return value - value % unit;
}

/* A bijection that spreads every input bit over the result. */
static inline uint64_t umt_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t umt_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline double umt_monotonic_seconds(void)
{
    return (double)umt_monotonic_ns() * 1e-9;
}
