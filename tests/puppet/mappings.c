/* A program's own handles and mappings. A handle is kept as the address of a buffer. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "include/umtune.h"
#include "tests/puppet/puppet.h"

static CUresult create(char **words)
{
    struct buffer *handle = buffer_named(words[0]);
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type =
        has_word(words, "host") ? CU_MEM_LOCATION_TYPE_HOST_NUMA : CU_MEM_LOCATION_TYPE_DEVICE;
    if (has_word(words, "exportable"))
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    handle->bytes = size_or(words[1], 0);
    return DRIVER(cuMemCreate)(&handle->address, handle->bytes, &properties, 0);
}

static CUresult release(char **words)
{
    return DRIVER(cuMemRelease)(buffer_named(words[0])->address);
}

static CUresult retain(char **words)
{
    struct buffer *handle = buffer_named(words[0]), part = part_of(words + 1);
    handle->bytes = part.bytes;
    return DRIVER(cuMemRetainAllocationHandle)(&handle->address, (void *)part.address);
}

static CUresult print_location(char **words)
{
    CUmemAllocationProp properties;
    TRY(DRIVER(cuMemGetAllocationPropertiesFromHandle)(&properties,
                                                       buffer_named(words[0])->address));
    puts(properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? "device" : "host");
    return CUDA_SUCCESS;
}

static CUresult reserve(char **words)
{
    struct buffer *buffer = buffer_named(words[0]);
    buffer->bytes = size_or(words[1], 0);
    return DRIVER(cuMemAddressReserve)(&buffer->address, buffer->bytes, 0, 0, 0);
}

static CUresult unreserve(char **words)
{
    const struct buffer *buffer = buffer_named(words[0]);
    return DRIVER(cuMemAddressFree)(buffer->address, buffer->bytes);
}

static CUresult set_access(struct buffer part, CUmemAccess_flags flags)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}, flags};
    return DRIVER(cuMemSetAccess)(part.address, part.bytes, &access, 1);
}

static CUresult map(char **words)
{
    const struct buffer *handle = buffer_named(words[0]);
    struct buffer part = part_of((char *[]){words[1], words[2], NULL});
    part.bytes = handle->bytes;
    if (words[2] && words[3])
        umtune_name(words[3], NULL);
    TRY(DRIVER(cuMemMap)(part.address, part.bytes, 0, handle->address, 0));
    return set_access(part, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

static CUresult change_access(char **words)
{
    return set_access(part_of(words + 1), (CUmemAccess_flags)size_or(words[0], 0));
}

static CUresult print_access(char **words)
{
    unsigned long long flags;
    TRY(DRIVER(cuMemGetAccess)(&flags, &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, .id = 0},
                               part_of(words).address));
    printf("%llu\n", flags);
    return CUDA_SUCCESS;
}

static CUresult unmap(char **words)
{
    struct buffer part = part_of(words);
    return DRIVER(cuMemUnmap)(part.address, part.bytes);
}

static CUresult export_handle(char **words)
{
    int file;
    TRY(DRIVER(cuMemExportToShareableHandle)(&file, buffer_named(words[0])->address,
                                             CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    return dup2(file, (int)size_or(words[1], 0)) < 0 || close(file) ? CUDA_ERROR_UNKNOWN
                                                                    : CUDA_SUCCESS;
}

static CUresult import_handle(char **words)
{
    struct buffer *handle = buffer_named(words[0]);
    handle->bytes = size_or(words[1], 0);
    return DRIVER(cuMemImportFromShareableHandle)(&handle->address, (void *)size_or(words[2], 0),
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

const struct verb mapping_verbs[] = {
    {"create", create},   /* HANDLE SIZE [host] [exportable] */
    {"release", release}, /* HANDLE, as the next */
    {"location", print_location},
    {"retain", retain},               /* HANDLE NAME [OFFSET [BYTES]] */
    {"reserve", reserve},             /* NAME SIZE */
    {"unreserve", unreserve},         /* NAME */
    {"map", map},                     /* HANDLE NAME [OFFSET [OBJECT]]: with full access */
    {"access", change_access},        /* CUmemAccess_flags NAME [OFFSET [BYTES]] */
    {"access-of", print_access},      /* NAME [OFFSET] */
    {"unmap", unmap},                 /* NAME [OFFSET [BYTES]] */
    {"export-handle", export_handle}, /* HANDLE DESCRIPTOR: a number for a child to inherit */
    {"import-handle", import_handle}, /* HANDLE SIZE DESCRIPTOR */
    {0},
};
