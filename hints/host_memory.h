/* host_memory.h: how much host memory may be pinned before the kernel kills the job. */
#pragma once

#include <stdint.h>

/* What RAM and the cgroup allow now, less a margin for the program's own heap.
 * `root` is the folder that holds /proc and /sys: "", except in tests. */
uint64_t umt_host_memory_allowed(const char *root);
