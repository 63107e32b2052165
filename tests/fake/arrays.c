/* Arrays, which only take memory: 4 bytes a channel, and a third more for mipmaps. Each is kept as
 * a plain allocation, so it ends with its context. */
#include "tests/fake/memory.h"

static CUresult create(void *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    uint64_t bytes = sizeof(float) * shape->NumChannels * shape->Width * UMT_MAX(shape->Height, 1) *
                     UMT_MAX(shape->Depth, 1);
    return shape->Format == CU_AD_FORMAT_FLOAT && shape->NumChannels != 3
               ? fake_allocate(array, levels > 1 ? bytes * 4 / 3 : bytes, FAKE_DEVICE)
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuArrayCreate(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray)
{
    const CUDA_ARRAY_DESCRIPTOR *flat = pAllocateArray;
    return create(pHandle,
                  &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format,
                                             flat->NumChannels, 0},
                  1);
}

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    return create(pHandle, pAllocateArray, 1);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *pHandle,
                                const CUDA_ARRAY3D_DESCRIPTOR *pMipmappedArrayDesc,
                                unsigned numMipmapLevels)
{
    return create(pHandle, pMipmappedArrayDesc, numMipmapLevels);
}

CUresult cuArrayDestroy(CUarray hArray)
{
    return cuMemFree((uintptr_t)hArray);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray hMipmappedArray)
{
    return cuMemFree((uintptr_t)hMipmappedArray);
}
