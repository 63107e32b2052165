#include "hints/mapping.h"

static CUresult create_chunk(const struct umt_mapper *mapper, struct umt_mapped_chunk *chunk)
{
    if (!chunk->on_device)
        return umt_host_pool_take(mapper->host, &chunk->memory);
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, mapper->device}};
    return mapper->cu->cuMemCreate(&chunk->memory.handle, chunk->memory.bytes, &properties, 0);
}

static void release_chunk(const struct umt_mapper *mapper, const struct umt_mapped_chunk *chunk)
{
    if (chunk->on_device)
        mapper->cu->cuMemRelease(chunk->memory.handle);
    else
        umt_host_pool_give_back(mapper->host, chunk->memory);
}

static CUresult map_piece(const struct umt_mapper *mapper, struct umt_mapping *mapping,
                          struct umt_piece piece)
{
    while (piece.bytes) {
        uint64_t bytes = piece.on_device ? piece.bytes : UMT_MIN(piece.bytes, UMT_HOST_CHUNK_BYTES);
        struct umt_mapped_chunk chunk = {{.bytes = bytes, .numa_node = mapper->numa_node},
                                         piece.on_device};
        CUresult result = create_chunk(mapper, &chunk);
        if (result != CUDA_SUCCESS)
            return result;
        result =
            mapper->cu->cuMemMap(mapping->address + piece.offset, bytes, 0, chunk.memory.handle, 0);
        if (result != CUDA_SUCCESS) {
            release_chunk(mapper, &chunk);
            return result;
        }
        umt_vec_push(&mapping->chunks, chunk);
        piece.offset += bytes;
        piece.bytes -= bytes;
    }
    return CUDA_SUCCESS;
}

/* Enabling peer access does not reach this kind of memory, so each GPU that could is let in. */
static CUresult grant_access(const struct umt_mapper *mapper, const struct umt_mapping *mapping)
{
    const struct umt_driver *cu = mapper->cu;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, mapper->device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUresult result = cu->cuMemSetAccess(mapping->address, mapping->bytes, &access, 1);
    int count = 0, can;
    cu->cuDeviceGetCount(&count);
    for (access.location.id = 0; access.location.id < count; access.location.id++)
        if (access.location.id != mapper->device &&
            cu->cuDeviceCanAccessPeer(&can, access.location.id, mapper->device) == CUDA_SUCCESS &&
            can)
            cu->cuMemSetAccess(mapping->address, mapping->bytes, &access, 1);
    return result;
}

enum umt_map_result umt_mapping_create(const struct umt_mapper *mapper,
                                       const struct umt_piece *pieces, size_t count,
                                       struct umt_mapping *mapping, struct umt_error *err)
{
    *mapping = (struct umt_mapping){0};
    for (size_t i = 0; i < count; i++) {
        mapping->bytes += pieces[i].bytes;
        mapping->host_bytes += pieces[i].on_device ? 0 : pieces[i].bytes;
    }
    if (!umt_host_pool_charge(mapper->host, mapping->host_bytes, err)) {
        *mapping = (struct umt_mapping){0};
        return UMT_MAP_FAILED;
    }
    CUresult result =
        mapper->cu->cuMemAddressReserve(&mapping->address, mapping->bytes, UMT_BLOCK_BYTES, 0, 0);
    bool device_full = false;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        result = map_piece(mapper, mapping, pieces[i]);
        device_full = pieces[i].on_device && result == CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (result == CUDA_SUCCESS)
        result = grant_access(mapper, mapping);
    if (result == CUDA_SUCCESS)
        return UMT_MAPPED;
    umt_mapping_destroy(mapper, mapping);
    umt_error_set(err, "the driver could not map it (%s); `umtune doctor` checks this machine",
                  umt_driver_error_name(mapper->cu, result));
    return device_full ? UMT_DEVICE_FULL : UMT_MAP_FAILED;
}

void umt_mapping_destroy(const struct umt_mapper *mapper, struct umt_mapping *mapping)
{
    CUdeviceptr address = mapping->address;
    umt_vec_each (chunk, &mapping->chunks) {
        mapper->cu->cuMemUnmap(address, chunk->memory.bytes);
        release_chunk(mapper, chunk);
        address += chunk->memory.bytes;
    }
    if (mapping->address)
        mapper->cu->cuMemAddressFree(mapping->address, mapping->bytes);
    umt_host_pool_refund(mapper->host, mapping->host_bytes);
    umt_vec_free(&mapping->chunks);
    *mapping = (struct umt_mapping){0};
}
