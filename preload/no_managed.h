/* no_managed.h: the refusals of UMTUNE_NO_MANAGED. They work with or without a session.
 *
 * In no-managed mode no managed request reaches the driver. An allocation is served from pinned
 * memory (emulation.h); a pool or a module cannot be, so it is refused. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* CU_MEM_ALLOCATION_TYPE_MANAGED, which headers before CUDA 13 lack. */
enum { MANAGED_ALLOCATION_TYPE = 2 };

/* Both are true after saying why. An image is refused if it declares a __managed__ variable or
 * cannot be read; its `size` may be SIZE_MAX. */
bool no_managed_refuses_image(const void *image, size_t size);
bool no_managed_refuses_type(CUmemAllocationType type, const char *what);
