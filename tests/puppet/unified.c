/* What only a Unified Memory program does, and a script for the fake CUPTI. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/puppet/puppet.h"
#include "tests/unified/fake_cupti.h"

enum { MAX_BATCH = 8, LIST_ROOM = 3 };

static CUresult read_on_cpu(char **words)
{
    struct buffer part = part_of(words);
    TRY(finish_stream());
    for (uint64_t i = 0; i < part.bytes; i++)
        (void)((volatile const char *)part.address)[i];
    return CUDA_SUCCESS;
}

static CUresult fill_by_system_call(char **words)
{
    struct buffer part = part_of(words);
    TRY(finish_stream());
    int zeros = open("/dev/zero", O_RDONLY);
    ssize_t got = read(zeros, (void *)part.address, part.bytes);
    close(zeros);
    return got == (ssize_t)part.bytes ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

static CUresult advise_as_of_old(char **words)
{
    struct buffer part = part_of(words + 2);
    return BY_NAME("cuMemAdvise", CUdeviceptr, size_t, int,
                   CUdevice)(part.address, part.bytes, atoi(words[0]), atoi(words[1]));
}

static CUresult prefetch_as_of_old(char **words)
{
    struct buffer part = part_of(words + 1);
    return BY_NAME("cuMemPrefetchAsync", CUdeviceptr, size_t, CUdevice,
                   CUstream)(part.address, part.bytes, atoi(words[0]), stream);
}

/* The first goes to the GPU, and the rest to the host. */
static CUresult submit_batch(char **words)
{
    CUdeviceptr addresses[MAX_BATCH];
    size_t sizes[MAX_BATCH], count = 0, starts[] = {0, 1};
    CUmemLocation places[] = {{CU_MEM_LOCATION_TYPE_DEVICE, .id = 0},
                              {CU_MEM_LOCATION_TYPE_HOST, .id = 0}};
    for (; words[count + 1] && count < MAX_BATCH; count++) {
        addresses[count] = buffer_named(words[count + 1])->address;
        sizes[count] = buffer_named(words[count + 1])->bytes;
    }
    char name[64];
    snprintf(name, sizeof name, "cuMem%sBatchAsync", words[0]);
    if (strcmp(words[0], "Discard") == 0)
        return BY_NAME(name, void *, void *, size_t, uint64_t, CUstream)(addresses, sizes, count, 0,
                                                                         stream);
    return BY_NAME(name, void *, void *, size_t, void *, void *, size_t, uint64_t,
                   CUstream)(addresses, sizes, count, places, starts, 2, 0, stream);
}

static CUresult attach(char **words)
{
    return DRIVER(cuStreamAttachMemAsync)(stream, buffer_named(words[0])->address, 0,
                                          CU_MEM_ATTACH_GLOBAL);
}

static CUresult print_advice(char **words)
{
    struct buffer part = part_of(words);
    int32_t mostly, preferred, prefetched, list[LIST_ROOM];
    CUresult result = DRIVER(cuMemRangeGetAttribute)(
        &mostly, sizeof mostly, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, part.address, part.bytes);
    if (!result)
        result = DRIVER(cuMemRangeGetAttributes)(
            (void *[]){&preferred, &prefetched, list},
            (size_t[]){sizeof preferred, sizeof prefetched, sizeof list},
            (CUmem_range_attribute[]){CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                                      CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION,
                                      CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY},
            3, part.address, part.bytes);
    if (!result)
        printf("read-mostly %d, preferred %d, prefetched %d, accessed by %d %d %d\n", mostly,
               preferred, prefetched, list[0], list[1], list[2]);
    return result;
}

static CUresult print_address(char **words)
{
    printf("%llx\n", buffer_named(words[0])->address);
    return CUDA_SUCCESS;
}

/* Times are kept as the addresses of buffers, so one that was never marked is 0. */
static CUresult mark_time(char **words)
{
    buffer_named(words[0])->address = fake_cupti_now();
    return CUDA_SUCCESS;
}

static CUresult report_paging(char **words)
{
    uint64_t time = words[5] ? buffer_named(words[5])->address : fake_cupti_now();
    fake_cupti_find()->page(&(CUpti_ActivityUnifiedMemoryCounter2){
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = atoi(words[0]),
        .address = buffer_named(words[1])->address + size_or(words[2], 0),
        .value = size_or(words[3], 0),
        .flags = atoi(words[4]),
        .start = time,
        .end = time,
    });
    return CUDA_SUCCESS;
}

static CUresult report_kernel(char **words)
{
    fake_cupti_find()->kernel(words[0], buffer_named(words[1])->address,
                              buffer_named(words[2])->address);
    return CUDA_SUCCESS;
}

static CUresult report_loss(char **words)
{
    if (words[0])
        fake_cupti_find()->drop(size_or(words[0], 0));
    else
        fake_cupti_find()->leave_incomplete();
    return CUDA_SUCCESS;
}

const struct verb unified_verbs[] = {
    {"cpu-read", read_on_cpu}, /* NAME [OFFSET [BYTES]], as the next two */
    {"syscall-write", fill_by_system_call},
    {"advice-of", print_advice},
    {"advise-v1", advise_as_of_old},     /* CUmem_advise DEVICE NAME [OFFSET [BYTES]] */
    {"prefetch-v1", prefetch_as_of_old}, /* DEVICE NAME [OFFSET [BYTES]] */
    {"batch", submit_batch},             /* Prefetch|Discard|DiscardAndPrefetch NAME NAME... */
    {"attach", attach},                  /* NAME, as the next */
    {"address", print_address},
    {"mark", mark_time},     /* TIME: a name for this moment */
    {"page", report_paging}, /* KIND NAME OFFSET VALUE FLAGS [TIME] */
    {"ran", report_kernel},  /* KERNEL TIME TIME */
    {"lose", report_loss},   /* [RECORDS]: without it, one record stays unfinished */
    {0},
};
