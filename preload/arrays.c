#include "preload/arrays.h"

#include "preload/budget.h"
#include "preload/devices.h"
#include "preload/hooks.h"
#include "preload/memory.h"

struct array {
    const void *handle;
    struct device *device;
    CUcontext owner;
    uint64_t bytes;
};

static UMT_VEC(struct array) arrays;

/* The driver tells no size, so this leaves out its padding. Other formats take 4 bytes or less. */
static uint64_t size_of(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return 0;
    CUarray_format format = shape->Format;
    double element = format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8 ? 1
                     : format == CU_AD_FORMAT_UNSIGNED_INT16 ||
                             format == CU_AD_FORMAT_SIGNED_INT16 || format == CU_AD_FORMAT_HALF
                         ? 2
                     : format <= CU_AD_FORMAT_FLOAT ? 4
                                                    : 1;
    double bytes = element * shape->NumChannels * (double)shape->Width *
                   (double)UMT_MAX(shape->Height, 1) * (double)UMT_MAX(shape->Depth, 1);
    bytes *= levels <= 1 ? 1 : shape->Height ? 4.0 / 3 : 2;
    return (uint64_t)UMT_MIN(bytes, 0x1p56);
}

static bool reserve(uint64_t bytes)
{
    struct session *session = session_enter();
    if (!session)
        return true;
    CUdevice ordinal = session->context->device;
    session_leave(session, CUDA_SUCCESS);
    return budget_reserve(ordinal, bytes, "a CUDA array");
}

static void charge(const struct array *array, int64_t sign)
{
    array->device->requested_bytes += (uint64_t)sign * array->bytes;
    umt_heap_charge(array->device->heap, sign * (int64_t)array->bytes);
}

/* `handle` is NULL if the driver refused. */
static void add(const void *handle, uint64_t bytes)
{
    struct session *session = session_enter();
    if (!session)
        return;
    struct array array = {handle, devices_get(session, session->context->device),
                          session_owner(session, session->context->handle), bytes};
    budget_unreserve(session, array.device->ordinal, bytes);
    if (handle) {
        charge(&array, 1);
        umt_vec_push(&arrays, array);
    }
    session_leave(session, CUDA_SUCCESS);
}

static void drop(size_t place)
{
    charge(&arrays.items[place], -1);
    umt_vec_remove(&arrays, place);
}

void arrays_forget_context(CUcontext owner)
{
    for (size_t i = arrays.count; i--;)
        if (arrays.items[i].owner == owner)
            drop(i);
}

static struct budget_refund forget(const void *handle)
{
    struct budget_refund refund = {0};
    struct session *session = session_enter_if_started();
    if (!session)
        return refund;
    for (size_t i = arrays.count; i--;)
        if (arrays.items[i].handle == handle) {
            struct device *device = arrays.items[i].device;
            int64_t room_bytes = umt_heap_room(device->heap);
            drop(i);
            refund = budget_defer_refund(device, room_bytes);
        }
    session_leave(session, CUDA_SUCCESS);
    return refund;
}

#define CREATE(size, call)                              \
    uint64_t bytes = shape ? (size) : 0;                \
    if (!reserve(bytes))                                \
        return CUDA_ERROR_OUT_OF_MEMORY;                \
    CUresult result = call;                             \
    add(result == CUDA_SUCCESS ? *array : NULL, bytes); \
    return result

HOOK(create, "cuArrayCreate", "_v2", 3020, (CUarray * array, const CUDA_ARRAY_DESCRIPTOR *shape),
     (array, shape))
{
    CREATE(size_of(&(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format,
                                              shape->NumChannels, 0},
                   1),
           real(array, shape));
}

HOOK(create_3d, "cuArray3DCreate", "_v2", 3020,
     (CUarray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape), (array, shape))
{
    CREATE(size_of(shape, 1), real(array, shape));
}

HOOK(create_mipmapped, "cuMipmappedArrayCreate", "", 5000,
     (CUmipmappedArray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels),
     (array, shape, levels))
{
    CREATE(size_of(shape, levels), real(array, shape, levels));
}

HOOK(destroy, "cuArrayDestroy", "", 2000, (CUarray array), (array))
{
    struct budget_refund refund = forget(array);
    return budget_refund(refund, real(array));
}

HOOK(destroy_mipmapped, "cuMipmappedArrayDestroy", "", 5000, (CUmipmappedArray array), (array))
{
    struct budget_refund refund = forget(array);
    return budget_refund(refund, real(array));
}
