/* extents.h: how far a pointer in a launch's parameters is taken to reach: as far as the next
 * pointer that launches have shown. So a program that carves up one allocation is seen in parts.
 * The hooks and the model share it.
 *
 * That is wrong for a block of a matrix, or for a pass over all the parts. So the guess is open,
 * unless the same kernel or as many threads have had a neighbouring pointer, as in a loop over
 * layers or batches. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/vec.h"

/* Two Bloom filters. */
struct umt_launch_filter {
    uint64_t kernels, sizes;
};

struct umt_seen_pointer {
    uint64_t address, allocation, first_seen, last_seen;
    struct umt_launch_filter launches; /* that have had it */
};

struct umt_extents {
    /* Set by the owner: whether that allocation still holds the address. */
    bool (*holds)(const void *owner, uint64_t allocation, uint64_t address);
    const void *owner;

    UMT_VEC(struct umt_seen_pointer) seen; /* ascending */
    uint64_t launch_count;
    struct umt_launch_filter present;
};

struct umt_extent {
    uint64_t limit; /* an address; the caller cuts it off at the allocation's end */
    bool is_open;
};

/* Structs that are passed by value hold whatever lay on the stack: old pointers, often with a small
 * number written over their lower half. `start` is that of its allocation or tensor. */
bool umt_pointer_looks_stale(uint64_t word, uint64_t start);

/* `key` and `threads` are as in umt_policy_launch. */
void umt_extents_begin_launch(struct umt_extents *extents, uint64_t key, uint64_t threads);
/* Note all of a launch's pointers before asking about any. `base` is the allocation's address. */
void umt_extents_note(struct umt_extents *extents, uint64_t allocation, uint64_t base,
                      uint64_t address);
/* For a pointer that was noted. */
struct umt_extent umt_extents_guess(const struct umt_extents *extents, uint64_t address);
void umt_extents_free(struct umt_extents *extents);
