#include "tracker/copies.h"

/* An array has no address, so it stands as one that is in no allocation. */
static uint64_t copy_address(CUmemorytype type, const void *host, CUdeviceptr device, size_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return 1;
    return (type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + offset;
}

struct umt_copy umt_copy_of_2d(const CUDA_MEMCPY2D *copy)
{
    return (struct umt_copy){
        .source = copy_address(copy->srcMemoryType, copy->srcHost, copy->srcDevice,
                               copy->srcXInBytes + copy->srcY * copy->srcPitch),
        .destination = copy_address(copy->dstMemoryType, copy->dstHost, copy->dstDevice,
                                    copy->dstXInBytes + copy->dstY * copy->dstPitch),
        .bytes = copy->WidthInBytes * copy->Height,
    };
}

struct umt_copy umt_copy_of_3d(const CUDA_MEMCPY3D *copy)
{
    size_t source_row = copy->srcY + copy->srcZ * copy->srcHeight;
    size_t destination_row = copy->dstY + copy->dstZ * copy->dstHeight;
    return (struct umt_copy){
        .source = copy_address(copy->srcMemoryType, copy->srcHost, copy->srcDevice,
                               copy->srcXInBytes + source_row * copy->srcPitch),
        .destination = copy_address(copy->dstMemoryType, copy->dstHost, copy->dstDevice,
                                    copy->dstXInBytes + destination_row * copy->dstPitch),
        .bytes = copy->WidthInBytes * copy->Height * copy->Depth,
    };
}

struct umt_copy umt_copy_of_memset(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return (struct umt_copy){.destination = fill->dst,
                             .bytes = fill->width * fill->height * fill->elementSize};
}
