#include "workloads/louvain/upload.h"

#include <string.h>

#include "support/numbers.h"
#include "workloads/common/gpu.h"

#define BUFFER_BYTES (4 * UMT_MIB)
#define SHARE_BYTES (256 * UMT_KIB)
/* Below this, pinning the buffers costs more than they save. */
#define LEAST_BUFFERED_BYTES (64 * UMT_MIB)

static void fill_buffer(char *buffer, const char *from, size_t bytes)
{
#pragma omp parallel for schedule(dynamic)
    for (size_t at = 0; at < bytes; at += SHARE_BYTES)
        memcpy(buffer + at, from + at, UMT_MIN(bytes - at, SHARE_BYTES));
}

void upload_bytes(void *to, const void *from, size_t bytes)
{
    if (bytes < LEAST_BUFFERED_BYTES) {
        umt_gpu_copy(to, from, bytes, 1);
        return;
    }
    void *buffers;
    UMT_CUDA(cudaMallocHost(&buffers, 2 * BUFFER_BYTES));
    for (size_t at = 0; at < bytes; at += BUFFER_BYTES) {
        char *buffer = (char *)buffers + at % (2 * BUFFER_BYTES);
        size_t count = UMT_MIN(bytes - at, BUFFER_BYTES);
        fill_buffer(buffer, (const char *)from + at, count);
        /* The other buffer, which is filled next, must have been sent. */
        UMT_CUDA(cudaStreamSynchronize(NULL));
        UMT_CUDA(cudaMemcpyAsync((char *)to + at, buffer, count, cudaMemcpyDefault, NULL));
    }
    UMT_CUDA(cudaStreamSynchronize(NULL));
    UMT_CUDA(cudaFreeHost(buffers));
}
