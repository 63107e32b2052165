/* extents.h: how far a pointer in a launch's parameters is taken to reach: as far as the next
 * pointer that launches have shown. So a program that carves up one allocation is seen in parts.
 * The hooks and the model share it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/vec.h"

struct umt_seen_pointer {
    uint64_t address, allocation, first_seen, last_seen;
};

struct umt_extents {
    /* Set by the owner: whether that allocation still holds the address. */
    bool (*holds)(const void *owner, uint64_t allocation, uint64_t address);
    const void *owner;

    UMT_VEC(struct umt_seen_pointer) seen; /* ascending */
    uint64_t launch_count;
};

void umt_extents_begin_launch(struct umt_extents *extents);
/* Note all of a launch's pointers before asking about any. `base` is the allocation's address. */
void umt_extents_note(struct umt_extents *extents, uint64_t allocation, uint64_t base,
                      uint64_t address);
/* For a pointer that was noted. The caller cuts the result off at the allocation's end. */
uint64_t umt_extents_limit(const struct umt_extents *extents, uint64_t address);
void umt_extents_free(struct umt_extents *extents);
