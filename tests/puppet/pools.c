/* Pools. Each is kept as the address of a buffer; "default" and "current" are the first GPU's. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/puppet/puppet.h"

static CUmemoryPool pool_named(const char *name)
{
    CUmemoryPool pool = (CUmemoryPool)buffer_named(name)->address;
    if (strcmp(name, "default") == 0)
        DRIVER(cuDeviceGetDefaultMemPool)(&pool, 0);
    else if (strcmp(name, "current") == 0)
        DRIVER(cuDeviceGetMemPool)(&pool, 0);
    return pool;
}

static CUresult create(char **words)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                 .maxSize = size_or(words[1], 0)};
    if (has_word(words, "exportable"))
        properties.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    return DRIVER(cuMemPoolCreate)((CUmemoryPool *)&buffer_named(words[0])->address, &properties);
}

static CUresult destroy(char **words)
{
    return DRIVER(cuMemPoolDestroy)(pool_named(words[0]));
}

static CUresult make_current(char **words)
{
    return DRIVER(cuDeviceSetMemPool)(0, pool_named(words[0]));
}

static CUresult allocate(char **words)
{
    struct buffer *buffer = declare(words + 1);
    return DRIVER(cuMemAllocFromPoolAsync)(&buffer->address, buffer->bytes, pool_named(words[0]),
                                           stream);
}

static CUresult set_threshold(char **words)
{
    cuuint64_t bytes = size_or(words[1], 0);
    return DRIVER(cuMemPoolSetAttribute)(pool_named(words[0]), CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                         &bytes);
}

static CUresult trim(char **words)
{
    return DRIVER(cuMemPoolTrimTo)(pool_named(words[0]), size_or(words[1], 0));
}

static CUresult print_use(char **words)
{
    CUmemoryPool pool = pool_named(words[0]);
    uint64_t used, most, reserved;
    TRY(DRIVER(cuMemPoolGetAttribute)(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    TRY(DRIVER(cuMemPoolGetAttribute)(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &most));
    TRY(DRIVER(cuMemPoolGetAttribute)(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
    printf("used %" PRIu64 ", at most %" PRIu64 ", reserved %" PRIu64 "\n", used, most, reserved);
    return CUDA_SUCCESS;
}

static CUresult print_membership(char **words)
{
    CUmemoryPool pool;
    TRY(DRIVER(cuPointerGetAttribute)(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                      buffer_named(words[1])->address));
    puts(pool == pool_named(words[0]) ? "yes" : "no");
    return CUDA_SUCCESS;
}

static CUresult export_pointer(char **words)
{
    CUmemPoolPtrExportData data;
    return DRIVER(cuMemPoolExportPointer)(&data, buffer_named(words[0])->address);
}

const struct verb pool_verbs[] = {
    {"pool", create},          /* POOL [LIMIT [exportable]] */
    {"pool-destroy", destroy}, /* POOL, as the next two */
    {"pool-choose", make_current},
    {"pool-use", print_use},
    {"pool-alloc", allocate},     /* POOL NAME SIZE [GROUP] */
    {"pool-keep", set_threshold}, /* POOL SIZE, as the next */
    {"pool-trim", trim},
    {"pool-holds", print_membership}, /* POOL NAME */
    {"pool-export", export_pointer},  /* NAME */
    {0},
};
