/* Allocations, and what the CPU does with them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "include/umtune.h"
#include "tests/fake/inspection.h"
#include "tests/puppet/puppet.h"

enum { MANAGED_ALLOCATION_TYPE = 2 };

_Thread_local struct buffer buffers[MAX_BUFFERS];

struct buffer *buffer_named(const char *name)
{
    struct buffer *buffer = buffers;
    while (*buffer->name && strcmp(buffer->name, name) != 0)
        buffer++;
    snprintf(buffer->name, sizeof buffer->name, "%s", name);
    return buffer;
}

struct buffer part_of(char **words)
{
    struct buffer part = *buffer_named(words[0]);
    uint64_t offset = size_or(words[1], 0);
    part.address += offset;
    part.bytes = size_or(words[2], part.bytes - offset);
    return part;
}

CUresult finish_stream(void)
{
    return DRIVER(cuStreamSynchronize)(stream);
}

struct buffer *declare(char **words)
{
    struct buffer *buffer = buffer_named(words[0]);
    buffer->bytes = size_or(words[1], 0);
    if (words[0][0] != '_')
        umtune_name(words[0], words[2]);
    return buffer;
}

static CUresult allocate(char **words)
{
    struct buffer *buffer = declare(words);
    CUresult result = DRIVER(cuMemAlloc)(&buffer->address, buffer->bytes);
    buffer->bytes = result ? 0 : buffer->bytes;
    return result;
}

static CUresult allocate_in_stream(char **words)
{
    struct buffer *buffer = declare(words);
    return DRIVER(cuMemAllocAsync)(&buffer->address, buffer->bytes, stream);
}

static CUresult allocate_from_pool(char **words)
{
    struct buffer *buffer = declare(words);
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    if (strcmp(words[2], "host") == 0)
        properties.location.type = CU_MEM_LOCATION_TYPE_HOST_NUMA;
    else if (strcmp(words[2], "exportable") == 0)
        properties.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    else if (strcmp(words[2], "managed") == 0)
        properties.allocType = (CUmemAllocationType)MANAGED_ALLOCATION_TYPE;
    CUmemoryPool pool;
    CUresult result = DRIVER(cuMemPoolCreate)(&pool, &properties);
    return result ? result
                  : DRIVER(cuMemAllocFromPoolAsync)(&buffer->address, buffer->bytes, pool, stream);
}

static CUresult allocate_managed(char **words)
{
    struct buffer *buffer = declare(words);
    return DRIVER(cuMemAllocManaged)(&buffer->address, buffer->bytes, CU_MEM_ATTACH_GLOBAL);
}

static CUresult allocate_on_host(char **words)
{
    struct buffer *buffer = declare(words);
    return DRIVER(cuMemHostAlloc)((void **)&buffer->address, buffer->bytes, 0);
}

static CUresult allocate_mapped(char **words)
{
    struct buffer *buffer = declare(words);
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUresult result = DRIVER(cuMemAddressReserve)(&buffer->address, buffer->bytes, 0, 0, 0);
    result = result ? result : DRIVER(cuMemCreate)(&handle, buffer->bytes, &properties, 0);
    result = result ? result : DRIVER(cuMemMap)(buffer->address, buffer->bytes, 0, handle, 0);
    return result ? result : DRIVER(cuMemSetAccess)(buffer->address, buffer->bytes, &access, 1);
}

#if CUDA_VERSION < 13000
CUresult cuMemGetDefaultMemPool(CUmemoryPool *, CUmemLocation *, CUmemAllocationType);
CUresult cuMemGetMemPool(CUmemoryPool *, CUmemLocation *, CUmemAllocationType);
#endif

static CUresult ask_for_managed(char **words)
{
    const CUmemAllocationType type = (CUmemAllocationType)MANAGED_ALLOCATION_TYPE;
    CUmemoryPool pool;
    CUgraphNode node;
    CUmemGenericAllocationHandle handle;
    if (strcmp(words[0], "pool") == 0)
        return DRIVER(cuMemPoolCreate)(&pool, &(CUmemPoolProps){.allocType = type});
    if (strcmp(words[0], "graph-node") == 0)
        return DRIVER(cuGraphAddMemAllocNode)(
            &node, NULL, NULL, 0, &(CUDA_MEM_ALLOC_NODE_PARAMS){.poolProps.allocType = type});
    if (strcmp(words[0], "mapping") == 0)
        return DRIVER(cuMemCreate)(&handle, 1 << 21, &(CUmemAllocationProp){.type = type}, 0);
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
    if (strcmp(words[0], "default-pool") == 0)
        return DRIVER(cuMemGetDefaultMemPool)(&pool, &location, type);
    return DRIVER(cuMemGetMemPool)(&pool, &location, type);
}

static CUresult release(char **words)
{
    return DRIVER(cuMemFree)(buffer_named(words[0])->address);
}

static CUresult release_in_stream(char **words)
{
    return DRIVER(cuMemFreeAsync)(buffer_named(words[0])->address, stream);
}

static CUresult name_part(char **words)
{
    const char *start = (const char *)buffer_named(words[0])->address + size_or(words[1], 0);
    umtune_name_range(start, size_or(words[2], 0), words[3], NULL);
    return CUDA_SUCCESS;
}

static CUresult upload(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    TRY(finish_stream());
    void *zeros = calloc(buffer->bytes, 1);
    CUresult result = DRIVER(cuMemcpyHtoD)(buffer->address, zeros, buffer->bytes);
    free(zeros);
    return result ? result : cuStreamSynchronize(CU_STREAM_LEGACY);
}

static CUresult clear(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    return DRIVER(cuMemsetD8Async)(buffer->address, 0, buffer->bytes, stream);
}

/* Of a private copy, in which a sanitizer would find nothing, slowly. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static uint64_t
sum_of(const uint32_t *words, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint16_t)words[i]; /* new memory is poisoned in the other half */
    return sum;
}

static CUresult print_sum(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    TRY(finish_stream());
    uint32_t *copy = malloc(buffer->bytes);
    CUresult result = DRIVER(cuMemcpyDtoH)(copy, buffer->address, buffer->bytes);
    uint64_t sum = result ? 0 : sum_of(copy, buffer->bytes / sizeof *copy);
    free(copy);
    printf("%s: %" PRIu64 "\n", buffer->name, sum);
    return result;
}

static CUresult write_on_cpu(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    uint64_t offset = size_or(words[1], 0);
    TRY(finish_stream());
    memset((char *)buffer->address + offset, 0, size_or(words[2], buffer->bytes - offset));
    return CUDA_SUCCESS;
}

static CUresult advise(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    CUmemLocation location = {words[2] ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
                              .id = 0};
    return DRIVER(cuMemAdvise_v2)(buffer->address, buffer->bytes,
                                  (CUmem_advise)size_or(words[1], 0), location);
}

static CUresult prefetch(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    CUmemLocation location = {words[1] ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
                              .id = 0};
    return DRIVER(cuMemPrefetchAsync_v2)(buffer->address, buffer->bytes, location, 0, stream);
}

static CUresult print_word(char **words)
{
    uint32_t word;
    TRY(finish_stream());
    TRY(DRIVER(cuMemcpyDtoH)(&word, part_of(words).address, sizeof word));
    printf("%#x\n", word);
    return CUDA_SUCCESS;
}

static CUresult fill(char **words)
{
    struct buffer part = part_of(words + 1);
    return DRIVER(cuMemsetD32Async)(part.address, size_or(words[0], 0),
                                    part.bytes / sizeof(uint32_t), stream);
}

static CUresult copy(char **words)
{
    struct buffer from = part_of(words + 1);
    return DRIVER(cuMemcpyAsync)(buffer_named(words[0])->address, from.address, from.bytes, stream);
}

static CUresult clear_blocking(char **words)
{
    struct buffer part = part_of(words);
    return DRIVER(cuMemsetD8)(part.address, 0, part.bytes);
}

static CUresult copy_blocking(char **words)
{
    struct buffer from = part_of(words + 1);
    return DRIVER(cuMemcpyDtoD)(buffer_named(words[0])->address, from.address, from.bytes);
}

static CUresult copy_from_peer(char **words)
{
    const struct buffer *to = buffer_named(words[0]), *from = buffer_named(words[1]);
    CUcontext owners[2];
    TRY(DRIVER(cuPointerGetAttribute)(&owners[0], CU_POINTER_ATTRIBUTE_CONTEXT, to->address));
    TRY(DRIVER(cuPointerGetAttribute)(&owners[1], CU_POINTER_ATTRIBUTE_CONTEXT, from->address));
    return DRIVER(cuMemcpyPeer)(to->address, owners[0], from->address, owners[1], from->bytes);
}

static CUresult print_host_bytes(char **words)
{
    struct buffer part = part_of(words);
    printf("%s has %" PRIu64 " KiB on the host\n", part.name,
           fake_host_bytes_in(part.address, part.bytes) >> 10);
    return CUDA_SUCCESS;
}

static CUresult set_neighbour(char **words)
{
    fake_set_neighbour(size_or(words[0], 0));
    return CUDA_SUCCESS;
}

static CUresult print_card_size(char **words)
{
    (void)words;
    size_t bytes;
    TRY(DRIVER(cuDeviceTotalMem)(&bytes, 0));
    printf("%zu\n", bytes);
    return CUDA_SUCCESS;
}

static CUresult print_memory(char **words)
{
    (void)words;
    size_t free_bytes = 0, total_bytes = 0;
    CUresult result = DRIVER(cuMemGetInfo)(&free_bytes, &total_bytes);
    printf("%zu free of %zu\n", free_bytes, total_bytes);
    return result;
}

const struct verb memory_verbs[] = {
    {"alloc", allocate}, /* NAME SIZE [GROUP], as the next four */
    {"alloc-async", allocate_in_stream},
    {"alloc-managed", allocate_managed},
    {"alloc-host", allocate_on_host},
    {"alloc-mapped", allocate_mapped},
    {"alloc-pooled", allocate_from_pool}, /* NAME SIZE device|host|exportable|managed */
    {"ask-managed", ask_for_managed},     /* pool|default-pool|current-pool|graph-node|mapping */
    {"free", release},                    /* NAME, as the next four */
    {"free-async", release_in_stream},
    {"upload", upload},
    {"clear", clear},
    {"sum", print_sum},
    {"word", print_word},               /* NAME [OFFSET] */
    {"fill", fill},                     /* WORD NAME [OFFSET [BYTES]] */
    {"copy", copy},                     /* TO FROM [OFFSET [BYTES]] */
    {"name-part", name_part},           /* NAME OFFSET BYTES PART */
    {"cpu-write", write_on_cpu},        /* NAME [OFFSET [BYTES]] */
    {"advise", advise},                 /* NAME CUmem_advise [host] */
    {"prefetch", prefetch},             /* NAME [host] */
    {"clear-blocking", clear_blocking}, /* NAME [OFFSET [BYTES]], as the next */
    {"where", print_host_bytes},
    {"copy-blocking", copy_blocking}, /* TO FROM [OFFSET [BYTES]] */
    {"copy-peer", copy_from_peer},    /* TO FROM */
    {"neighbour", set_neighbour},     /* SIZE: what another process holds of each card */
    {"memory", print_memory},
    {"card-size", print_card_size},
    {0},
};
