/* managed.h: the fake's managed memory.
 *
 * With the quirk "pager" it is paged, by whole blocks and first in, first out, and the fake CUPTI
 * that UMTUNE_CUPTI names is told. That is a toy, written apart from umtune's model. */
#pragma once

#include "tests/fake/memory.h"
#include "tests/fake/queue.h"

/* Which managed allocation holds the address, counting from 1 in order of birth; 0 if none. */
size_t fake_managed_number(uint64_t address);
void fake_log_pool_call(const char *call, CUmemAllocationType type);

void fake_pager_advise(uint64_t address, uint64_t bytes, CUmem_advise advice, bool about_host);
void fake_pager_prefetch(uint64_t address, uint64_t bytes);
/* Returns how long the kernel is stalled, in nanoseconds. */
uint64_t fake_pager_run(const char *kernel, uint64_t address, uint64_t bytes);
