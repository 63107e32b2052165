/* launch.h: what the policy is told of a launch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Launches with more pointers than this share the last slot. */
#define UMT_MAX_SLOTS 12

/* A range that a launch is expected to use. */
struct umt_use {
    uint64_t allocation, offset, bytes;
    /* Which of the launch's pointers leads here, from 0. Reuse is learned for each slot. */
    unsigned slot;
    bool is_open; /* it may go on, to anywhere before the end of the allocation */
};

struct umt_policy_launch {
    const char *kernel; /* NULL: a graph, or a copy */
    uint64_t key;       /* the same for all launches of one kernel or graph */
    uint64_t threads;   /* 0: unknown */
    uint64_t shared_bytes;
    bool is_copy; /* or a memset: it crosses the link once, so there is nothing to learn */
    const struct umt_use *uses;
    size_t use_count;
};
