/* blocks.h: the blocks that a framework's allocator hands out of its own pool, as far as it tells.
 *
 * A pointer then means its tensor, and what has been freed need not be copied. Any thread may call,
 * with or without the session's mutex. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void blocks_allocated(uint64_t address, uint64_t bytes);
void blocks_freed(uint64_t address);
/* When the pool's memory itself goes. */
void blocks_forget(uint64_t address, uint64_t bytes);
/* A graph's replays use what was allocated or freed during its capture, so that is never dead. */
void blocks_set_capturing(bool is_capturing);

struct block_span {
    uint64_t start, end; /* both 0 if the address lies in no block, or in a graph's temporary */
    bool is_free;
    bool was_dropped_long_ago; /* so a pointer into it is most likely a stale one */
};

struct block_span blocks_find(uint64_t address);
/* Keeps the blocks there from being dead until they are next freed or allocated: work is about to
 * write them, or programs do launch on a temporary that they have just dropped. */
void blocks_keep(uint64_t address, uint64_t bytes);
/* Whether all of it is free, or was allocated after the last work that may have touched it. */
bool blocks_are_dead(uint64_t address, uint64_t bytes);
