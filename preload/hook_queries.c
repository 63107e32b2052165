/* Hooks on calls whose answer depends on where umtune put the memory. */
#include "preload/hooks.h"
#include "preload/memory.h"

HOOK(mem_get_info, "cuMemGetInfo", "_v2", 3020, (size_t * free_bytes, size_t *total_bytes),
     (free_bytes, total_bytes))
{
    CUresult result = real(free_bytes, total_bytes);
    struct session *session = result == CUDA_SUCCESS ? session_enter() : NULL;
    if (!session)
        return result;
    const struct umt_settings *settings = &session->settings;
    uint64_t total =
        settings->reported_memory_bytes ? settings->reported_memory_bytes : settings->budget_bytes;
    if (total) {
        const struct card *card = session_card(session, session->context);
        uint64_t used = settings->reported_memory_bytes ? card->requested_bytes
                                                        : umt_pinned_device_bytes(card->pinned);
        if (free_bytes)
            *free_bytes = total - UMT_MIN(used, total);
        if (total_bytes)
            *total_bytes = total;
    }
    return session_leave(session, result);
}

/* The driver would answer with one chunk, or with a whole shared block. */
HOOK(mem_get_address_range, "cuMemGetAddressRange", "_v2", 3020,
     (CUdeviceptr * start, size_t *bytes, CUdeviceptr address), (start, bytes, address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(start, bytes, address);
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (!allocation || allocation->source == SOURCE_DRIVER)
        return session_leave(session, real(start, bytes, address));
    if (start)
        *start = allocation->address;
    if (bytes)
        *bytes = allocation->bytes;
    return session_leave(session, CUDA_SUCCESS);
}

HOOK(ipc_get_mem_handle, "cuIpcGetMemHandle", "", 4010,
     (CUipcMemHandle * handle, CUdeviceptr address), (handle, address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(handle, address);
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (allocation)
        umt_timeline_add(session->tracker.timeline,
                         &(struct umt_event){UMT_EVENT_EXPORT, .ref = {allocation->id}});
    if (!allocation || allocation->source == SOURCE_DRIVER ||
        (allocation->source == SOURCE_PINNED &&
         ((struct umt_buffer *)allocation->backing)->is_plain))
        return session_leave(session, real(handle, address));
    const char *name = allocation->object->stated.name;
    umt_tracker_warn(&session->tracker,
                     "CUDA IPC cannot export %s, which is not plain device memory; use a plan from "
                     "`umtune tune`, or put the line `exported %s` in yours",
                     name, name);
    return session_leave(session, CUDA_ERROR_NOT_SUPPORTED);
}

/* To the driver, blocks in host memory are the host's; a library that hears so refuses the pointer.
 */
static void correct_attribute(CUpointer_attribute attribute, void *value, CUdeviceptr address)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (allocation && allocation->source == SOURCE_PINNED && value) {
        if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)value = CU_MEMORYTYPE_DEVICE;
        else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)value = allocation->context->device;
        else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)value = allocation->context->handle;
        else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
            *(CUdeviceptr *)value = address;
        else if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER)
            *(void **)value = NULL;
    } else if (allocation && allocation->source == SOURCE_STAND_IN && value) {
        if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)value = CU_MEMORYTYPE_DEVICE; /* as for managed memory */
        else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(bool *)value = true;
    }
    session_leave(session, CUDA_SUCCESS);
}

HOOK(pointer_attribute, "cuPointerGetAttribute", "", 4000,
     (void *value, CUpointer_attribute attribute, CUdeviceptr address), (value, attribute, address))
{
    CUresult result = real(value, attribute, address);
    if (result == CUDA_SUCCESS)
        correct_attribute(attribute, value, address);
    return result;
}

HOOK(pointer_attributes, "cuPointerGetAttributes", "", 7000,
     (unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address),
     (count, attributes, values, address))
{
    CUresult result = real(count, attributes, values, address);
    for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++)
        correct_attribute(attributes[i], values[i], address);
    return result;
}
