/* Questions about an address, and CUDA IPC. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/numbers.h"
#include "tests/puppet/puppet.h"

static const struct attribute {
    const char *name;
    CUpointer_attribute attribute;
    bool is_address;
} attributes[] = {
    {"type", CU_POINTER_ATTRIBUTE_MEMORY_TYPE, false},
    {"managed", CU_POINTER_ATTRIBUTE_IS_MANAGED, false},
    {"device", CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, false},
    {"id", CU_POINTER_ATTRIBUTE_BUFFER_ID, false},
    {"start", CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, true},
    {"size", CU_POINTER_ATTRIBUTE_RANGE_SIZE, false},
    {"sync-memops", CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, false},
    {"ipc", CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, false},
    {"rdma", CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, false},
};

/* It asks in both ways, which must agree. An address is printed as an offset in the buffer. */
static CUresult print_attribute(char **words)
{
    const struct attribute *row = attributes;
    while (strcmp(row->name, words[0]) != 0)
        if (++row == attributes + UMT_COUNT(attributes))
            abort();
    CUdeviceptr address = part_of(words + 1).address;
    CUpointer_attribute attribute = row->attribute;
    uint64_t alone = 0, listed = 0;
    TRY(DRIVER(cuPointerGetAttribute)(&alone, attribute, address));
    TRY(DRIVER(cuPointerGetAttributes)(1, &attribute, (void *[]){&listed}, address));
    printf("%s %" PRId64 "\n", row->name,
           (int64_t)(alone - (row->is_address ? buffer_named(words[1])->address : 0)));
    return alone == listed ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

static CUresult print_range(char **words)
{
    CUdeviceptr start;
    size_t bytes;
    TRY(DRIVER(cuMemGetAddressRange)(&start, &bytes, part_of(words).address));
    printf("%zu at %lld\n", bytes, (long long)(start - buffer_named(words[0])->address));
    return CUDA_SUCCESS;
}

static CUresult sync_memops(char **words)
{
    return DRIVER(cuPointerSetAttribute)(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                                         buffer_named(words[0])->address);
}

static CUresult export(char **words)
{
    CUipcMemHandle handle;
    TRY(DRIVER(cuIpcGetMemHandle)(&handle, buffer_named(words[0])->address));
    FILE *file = words[1] ? fopen(words[1], "w") : NULL;
    if (words[1] && (!file || fwrite(&handle, sizeof handle, 1, file) != 1 || fclose(file)))
        abort();
    return CUDA_SUCCESS;
}

static CUresult import(char **words)
{
    struct buffer *buffer = buffer_named(words[0]);
    CUipcMemHandle handle;
    FILE *file = fopen(words[2], "r");
    if (!file || fread(&handle, sizeof handle, 1, file) != 1 || fclose(file))
        abort();
    buffer->bytes = size_or(words[1], 0);
    return DRIVER(cuIpcOpenMemHandle)(&buffer->address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

static CUresult close_import(char **words)
{
    return DRIVER(cuIpcCloseMemHandle)(buffer_named(words[0])->address);
}

const struct verb pointer_verbs[] = {
    {"attribute", print_attribute}, /* ATTRIBUTE NAME [OFFSET]: see the table above */
    {"range", print_range},         /* NAME [OFFSET] */
    {"sync-memops", sync_memops},   /* NAME */
    {"export", export},             /* NAME [FILE] */
    {"import", import},             /* NAME SIZE FILE */
    {"close", close_import},        /* NAME */
    {0},
};
