/* PyTorch's caching allocator reports each block to its profiler through a function that one of its
 * libraries exports and another calls. A version that does not is only seen more coarsely. */
#include <stddef.h>

#include "preload/blocks.h"
#include "preload/hooks.h"
#include "preload/pool_names.h"

enum { TORCH_CUDA = 1 };

struct torch_device {
    int8_t type, index;
};

/* c10::reportMemoryUsageToProfiler. A free has a negative size. */
FOREIGN_HOOK(void, report_block, "libc10.so",
             "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
             (void *start, int64_t bytes, size_t allocated, size_t reserved,
              struct torch_device device))
{
    if (device.type == TORCH_CUDA && bytes > 0) {
        blocks_allocated((uintptr_t)start, (uint64_t)bytes);
        pool_names_tensor_allocated((uintptr_t)start, (uint64_t)bytes);
    } else if (device.type == TORCH_CUDA) {
        blocks_freed((uintptr_t)start);
        pool_names_freed((uintptr_t)start, (uint64_t)-bytes);
    }
    __typeof__(report_block) *real = hook_real(&report_block_row);
    if (real)
        real(start, bytes, allocated, reserved, device);
}
