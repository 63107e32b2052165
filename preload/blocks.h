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

/* For a pointer that is about to be used: the end of its block, or 0 if it lies in none. */
uint64_t blocks_use(uint64_t address);
/* Whether all of it is free, or was allocated after the last work was submitted. */
bool blocks_are_dead(uint64_t address, uint64_t bytes);
