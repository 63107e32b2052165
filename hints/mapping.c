#include "hints/mapping.h"

CUresult umt_mapping_append(struct umt_handle_source *source, struct umt_mapping *mapping,
                            uint64_t bytes, bool on_device)
{
    struct umt_mapped_chunk chunk = {.offset = mapping->bytes, .bytes = bytes};
    CUresult result =
        umt_handle_take(source, bytes, on_device, on_device ? &chunk.device : &chunk.host);
    if (result == CUDA_SUCCESS) {
        umt_vec_push(&mapping->chunks, chunk);
        mapping->bytes += bytes;
    }
    return result;
}

CUresult umt_mapping_add_view(const struct umt_driver *cu, struct umt_mapping *mapping,
                              CUdeviceptr address)
{
    umt_vec_each (chunk, &mapping->chunks) {
        CUresult result = cu->cuMemMap(address + chunk->offset, chunk->bytes, 0,
                                       umt_chunk_handle(chunk)->handle, 0);
        if (result == CUDA_SUCCESS)
            continue;
        if (chunk->offset)
            cu->cuMemUnmap(address, chunk->offset);
        return result;
    }
    umt_vec_push(&mapping->views, (struct umt_view){.address = address});
    return CUDA_SUCCESS;
}

void umt_mapping_note_access(struct umt_mapping *mapping, CUdeviceptr address,
                             const CUmemAccessDesc *access, size_t count)
{
    umt_vec_each (view, &mapping->views)
        for (size_t i = 0; view->address == address && i < count; i++) {
            for (size_t known = view->access.count; known--;) {
                const CUmemLocation *location = &view->access.items[known].location;
                if (location->type == access[i].location.type &&
                    location->id == access[i].location.id)
                    umt_vec_remove(&view->access, known);
            }
            if (access[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
                umt_vec_push(&view->access, access[i]);
        }
}

void umt_mapping_forget_view(struct umt_mapping *mapping, CUdeviceptr address)
{
    for (size_t i = mapping->views.count; i--;)
        if (mapping->views.items[i].address == address) {
            umt_vec_free(&mapping->views.items[i].access);
            umt_vec_remove(&mapping->views, i);
        }
}

static CUresult grant_access(const struct umt_driver *cu, struct umt_mapping *mapping,
                             CUdevice device)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUresult result = cu->cuMemSetAccess(mapping->reserved, mapping->bytes, &access, 1);
    if (result == CUDA_SUCCESS)
        umt_mapping_note_access(mapping, mapping->reserved, &access, 1);
    return result;
}

CUresult umt_mapping_reserve(const struct umt_handle_source *source, struct umt_mapping *mapping)
{
    const struct umt_driver *cu = source->cu;
    CUresult result =
        cu->cuMemAddressReserve(&mapping->reserved, mapping->bytes, UMT_BLOCK_BYTES, 0, 0);
    if (result == CUDA_SUCCESS)
        result = umt_mapping_add_view(cu, mapping, mapping->reserved);
    if (result != CUDA_SUCCESS)
        return result;
    /* Enabling peer access does not reach this kind of memory, so each GPU that could is let in. */
    int count = 0, can;
    cu->cuDeviceGetCount(&count);
    for (CUdevice peer = 0; peer < count; peer++)
        if (peer != source->device &&
            cu->cuDeviceCanAccessPeer(&can, peer, source->device) == CUDA_SUCCESS && can)
            grant_access(cu, mapping, peer);
    return grant_access(cu, mapping, source->device);
}

CUresult umt_mapping_unmap(const struct umt_driver *cu, const struct umt_mapping *mapping,
                           uint64_t offset, uint64_t bytes)
{
    CUresult result = CUDA_SUCCESS;
    umt_vec_each (view, &mapping->views)
        if (result == CUDA_SUCCESS)
            result = cu->cuMemUnmap(view->address + offset, bytes);
    return result;
}

CUresult umt_mapping_map(const struct umt_driver *cu, const struct umt_mapping *mapping,
                         uint64_t offset, uint64_t bytes, CUmemGenericAllocationHandle handle)
{
    umt_vec_each (view, &mapping->views) {
        CUdeviceptr address = view->address + offset;
        CUresult result = cu->cuMemMap(address, bytes, 0, handle, 0);
        if (result == CUDA_SUCCESS && view->access.count)
            result = cu->cuMemSetAccess(address, bytes, view->access.items, view->access.count);
        if (result != CUDA_SUCCESS)
            return result;
    }
    return CUDA_SUCCESS;
}

void umt_mapping_destroy(struct umt_handle_source *source, struct umt_mapping *mapping)
{
    umt_vec_each (view, &mapping->views) {
        source->cu->cuMemUnmap(view->address, mapping->bytes);
        umt_vec_free(&view->access);
    }
    if (mapping->reserved)
        source->cu->cuMemAddressFree(mapping->reserved, mapping->bytes);
    umt_vec_each (chunk, &mapping->chunks) {
        if (chunk->device && chunk->host)
            chunk->host->copy_of = NULL;
        if (mapping->is_exported)
            umt_handle_destroy(source, umt_chunk_handle(chunk));
        else
            umt_handle_give_back(source, umt_chunk_handle(chunk), NULL);
    }
    umt_vec_free(&mapping->views);
    umt_vec_free(&mapping->chunks);
    free(mapping);
}

CUresult umt_mapping_hand_over(const struct umt_driver *cu, struct umt_mapping *mapping,
                               CUmemGenericAllocationHandle heir, CUdevice device)
{
    struct umt_handle whole = {heir, mapping->bytes, device, .on_device = true};
    CUresult result = umt_handle_map_alias(cu, &whole);
    umt_vec_each (chunk, &mapping->chunks) {
        struct umt_handle *part = umt_chunk_handle(chunk);
        if (result == CUDA_SUCCESS)
            result = umt_handle_map_alias(cu, part);
        if (result == CUDA_SUCCESS)
            result =
                cu->cuMemcpyAsync(whole.alias + chunk->offset, part->alias, chunk->bytes, NULL);
    }
    if (result == CUDA_SUCCESS)
        result = cu->cuStreamSynchronize(NULL);
    if (whole.alias) {
        cu->cuMemUnmap(whole.alias, whole.bytes);
        cu->cuMemAddressFree(whole.alias, whole.bytes);
    }
    if (result == CUDA_SUCCESS)
        result = umt_mapping_unmap(cu, mapping, 0, mapping->bytes);
    if (result == CUDA_SUCCESS)
        result = umt_mapping_map(cu, mapping, 0, mapping->bytes, heir);
    while (mapping->views.count)
        umt_mapping_forget_view(mapping, mapping->views.items[0].address);
    return result;
}
