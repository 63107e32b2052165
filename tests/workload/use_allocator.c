/* The least workload: it sends --words N through the shared allocator, with hints, and back. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/memory.h"
#include "workloads/common/gpu.h"
#include "workloads/common/workload.h"

int main(int argc, char **argv)
{
    uint64_t count = 1024, sum = 0;
    const struct umt_option options[] = {{"words", "N", "of 8 bytes", .count = &count}, {0}};
    const struct umt_command command = {.name = "use_allocator", .options = options};
    struct umt_workload work = umt_workload_parse(&command, argc, argv);
    umt_workload_start(&work);
    umt_gpu_use(0);

    uint64_t *array = umt_gpu_alloc("words", "texts", count, sizeof *array);
    uint64_t *words = umt_calloc(count, sizeof *words);
    for (uint64_t i = 0; i < count; i++)
        words[i] = i;
    umt_gpu_copy(array, words, count, sizeof *words);
    umt_gpu_advise(array, count * sizeof *array, cudaMemAdviseSetPreferredLocation,
                   cudaCpuDeviceId);
    umt_gpu_prefetch(array, count * sizeof *array, 0, NULL);
    for (uint64_t i = 0; i < count; i++)
        words[i] = 0;
    umt_gpu_copy(words, array, count, sizeof *words);
    for (uint64_t i = 0; i < count; i++)
        sum += words[i];
    printf("sum %" PRIu64 "\n", sum);

    umt_gpu_free(array);
    free(words);
    return umt_workload_finish();
}
