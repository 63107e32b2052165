/* inspection.h: what a test program can ask of the fake driver, and of no real one. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(default)

/* How much of the range lies in host memory now. */
uint64_t fake_host_bytes_in(uint64_t address, uint64_t bytes);
/* From now on, another process holds so much of each card. */
void fake_set_neighbour(uint64_t bytes);
/* The signal comes while this thread holds the driver's mutex. */
void fake_raise_inside(int number);

#pragma GCC visibility pop
