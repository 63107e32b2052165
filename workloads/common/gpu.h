/* gpu.h: checked CUDA calls, and the one allocator of the workloads. Only in builds with CUDA.
 *
 * Every array has a name and a group, by which umtune reports and places it. It is device or
 * managed memory, as --memory says. A failure ends the process with its cause and cure. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#include "workloads/common/messages.h"

UMT_BEGIN_C

#define UMT_CUDA(call) umt_gpu_check(call, #call, __FILE__, __LINE__)
/* Follows each kernel launch. */
#define UMT_CUDA_LAUNCHED() umt_gpu_check(cudaGetLastError(), "a launch", __FILE__, __LINE__)

void umt_gpu_check(cudaError_t status, const char *what, const char *file, int line);

/* umt_workload_start calls this. It makes no context, so that the program may choose its cards. */
void umt_gpu_start(bool managed);
int umt_gpu_count(void);
/* Makes the card current for this thread, and its context, which takes too long to be timed. */
void umt_gpu_use(int card);
/* Of the current card. */
int umt_gpu_attribute(enum cudaDeviceAttr attribute);

/* On the current card, and not cleared. Never NULL, even for no items. */
void *umt_gpu_alloc(const char *name, const char *group, size_t count, size_t size);
/* Waits for the default stream. Either side may be on the host. */
void umt_gpu_copy(void *to, const void *from, size_t count, size_t size);
/* Accepts NULL. */
void umt_gpu_free(void *array);

/* Hints do nothing unless the memory is managed. `card` is cudaCpuDeviceId for the host. */
bool umt_gpu_is_managed(void);
void umt_gpu_advise(const void *start, size_t bytes, enum cudaMemoryAdvise advice, int card);
void umt_gpu_prefetch(const void *start, size_t bytes, int card, cudaStream_t stream);

UMT_END_C

#ifdef __cplusplus
template <typename Item> Item *umt_gpu_new(const char *name, const char *group, size_t count)
{
    return static_cast<Item *>(umt_gpu_alloc(name, group, count, sizeof(Item)));
}
#endif
