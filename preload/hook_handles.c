/* Hooks on the virtual memory API. A program's device handle is one of umtune's own, which stands
 * for a buffer of chunks like any other; when the program exports it, it becomes a real one. Either
 * counts against the budget once, from its creation. */
#include "preload/budget.h"
#include "preload/devices.h"
#include "preload/holds.h"
#include "preload/hooks.h"
#include "preload/libraries.h"
#include "preload/memory.h"
#include "preload/no_managed.h"
#include "preload/quiet_point.h"

static const double EXPORT_PATIENCE_SECONDS = 10;

struct handle {
    CUmemGenericAllocationHandle known_as; /* to the program */
    struct umt_buffer *buffer;             /* NULL if `real` is the driver's */
    CUmemGenericAllocationHandle real;
    CUmemAllocationProp properties;
    uint64_t bytes;
    struct umt_tracked_object *object;
    unsigned references, views;
};

static struct umt_map handles, views; /* by the program's handle, and by address */

static struct handle *add_handle(struct session *session, size_t bytes,
                                 const CUmemAllocationProp *properties,
                                 struct umt_tracked_object *object)
{
    struct handle *handle = umt_calloc(1, sizeof *handle);
    *handle = (struct handle){(uintptr_t)handle, .properties = *properties, .bytes = bytes,
                              .object = object, .references = 1};
    devices_get(session, properties->location.id)->requested_bytes += bytes;
    return handle;
}

static void free_if_unused(struct session *session, struct handle *handle)
{
    if (handle->references || handle->views)
        return;
    struct device *device = devices_get(session, handle->properties.location.id);
    device->requested_bytes -= handle->bytes;
    if (handle->buffer) {
        umt_heap_release(device->heap, handle->buffer);
    } else {
        session->cu.cuMemRelease(handle->real);
        umt_heap_charge(device->heap, -(int64_t)handle->bytes);
    }
    umt_map_remove(&handles, handle->known_as);
    free(handle);
}

/* Programs try a kind of handle, and fall back if the driver refuses it. */
static CUresult try_properties(const struct umt_driver *cu, const CUmemAllocationProp *properties)
{
    if (!(properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR))
        return CUDA_SUCCESS;
    CUmemGenericAllocationHandle trial;
    CUresult result = cu->cuMemCreate(&trial, UMT_BLOCK_BYTES, properties, 0);
    return result == CUDA_SUCCESS ? cu->cuMemRelease(trial) : result;
}

static bool must_be_real(struct session *session, size_t bytes,
                         const CUmemAllocationProp *properties)
{
    const struct umt_heap *heap = devices_get(session, properties->location.id)->heap;
    return properties->allocFlags.usage || properties->allocFlags.compressionType ||
           heap->options.ops->leaves_to_driver(heap, UMT_REQUEST_HANDLE, bytes) ||
           libraries_caller_communicates();
}

static bool is_of_device(const struct session *session, size_t bytes,
                         const CUmemAllocationProp *properties)
{
    int count = 0;
    session->cu.cuDeviceGetCount(&count);
    return bytes && bytes % UMT_BLOCK_BYTES == 0 &&
           properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
           properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
           properties->location.id >= 0 && properties->location.id < count;
}

/* Leaves the session for a while. */
static CUresult create_real(struct session *session, CUmemGenericAllocationHandle *real,
                            size_t bytes, const CUmemAllocationProp *properties)
{
    session_leave(session, CUDA_SUCCESS);
    bool has_room =
        budget_reserve(properties->location.id, bytes, "a handle that others may reach");
    session_enter_anywhere();
    if (!has_room)
        return CUDA_ERROR_OUT_OF_MEMORY;
    budget_unreserve(session, properties->location.id, bytes);
    CUresult result = session->cu.cuMemCreate(real, bytes, properties, 0);
    if (result == CUDA_SUCCESS)
        umt_heap_charge(devices_get(session, properties->location.id)->heap, (int64_t)bytes);
    return result;
}

HOOK(mem_create, "cuMemCreate", "", 10020,
     (CUmemGenericAllocationHandle * given, size_t bytes, const CUmemAllocationProp *properties,
      unsigned long long flags),
     (given, bytes, properties, flags))
{
    if (properties && no_managed_refuses_type(properties->type, "a managed mapping"))
        return CUDA_ERROR_NOT_SUPPORTED;
    struct session *session = given && properties && !flags ? session_enter_anywhere() : NULL;
    if (!session)
        return real(given, bytes, properties, flags);
    if (!is_of_device(session, bytes, properties))
        return session_leave(session, real(given, bytes, properties, flags));
    if (memory_heap_is_full())
        return session_leave(session, CUDA_ERROR_OUT_OF_MEMORY);
    struct umt_tracked_object *object = memory_next_object(session);
    struct umt_buffer *buffer = NULL;
    bool is_real = must_be_real(session, bytes, properties);
    CUresult result = is_real ? create_real(session, given, bytes, properties)
                              : try_properties(&session->cu, properties);
    if (!is_real && result == CUDA_SUCCESS) {
        struct memory_request request = {UMT_REQUEST_HANDLE, properties->location.id, bytes, NULL};
        buffer = memory_take(session, &request, object);
        result = buffer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (result != CUDA_SUCCESS)
        return session_leave(session, result);
    struct handle *handle = add_handle(session, bytes, properties, object);
    handle->buffer = buffer;
    if (is_real)
        handle->known_as = handle->real = *given;
    *given = handle->known_as;
    umt_map_put_pointer(&handles, *given, handle);
    return session_leave(session, result);
}

HOOK(mem_release, "cuMemRelease", "", 10020, (CUmemGenericAllocationHandle given), (given))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(given);
    struct handle *handle = umt_map_pointer(&handles, given);
    if (!handle || !handle->references)
        return session_leave(session, handle ? CUDA_ERROR_INVALID_VALUE : real(given));
    handle->references--;
    free_if_unused(session, handle);
    return session_leave(session, CUDA_SUCCESS);
}

static void track_view(struct session *session, struct handle *handle, CUdeviceptr address)
{
    /* A second view takes no memory, so it is recorded as memory outside the budget. */
    enum umt_memory_kind kind =
        handle->views++ ? UMT_MEMORY_HOST
        : handle->buffer || umt_backend_traits(session->settings.backend)->has_hard_budget
            ? UMT_MEMORY_DEVICE
            : UMT_MEMORY_MAPPED;
    umt_map_put_pointer(&views, address, handle);
    /* A name that comes only now is too late for a plan's rules, but not for the recording. */
    if (memory_has_next_name())
        handle->object = memory_next_object(session);
    memory_track(session, (struct umt_allocation){
                              .address = address,
                              .bytes = handle->bytes,
                              .host_bytes = handle->buffer ? handle->buffer->host_bytes : 0,
                              .kind = kind,
                              .object = handle->object,
                              .device = handle->properties.location.id,
                              .source = SOURCE_OWN_VIEW,
                              .backing = handle->buffer});
}

HOOK(mem_map, "cuMemMap", "", 10020,
     (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle given,
      unsigned long long flags),
     (address, bytes, offset, given, flags))
{
    struct session *session = session_enter_anywhere();
    if (!session)
        return real(address, bytes, offset, given, flags);
    struct handle *handle = umt_map_pointer(&handles, given);
    CUresult result = !handle           ? real(address, bytes, offset, given, flags)
                      : !handle->buffer ? real(address, bytes, offset, handle->real, flags)
                      : offset || bytes != handle->bytes ? CUDA_ERROR_NOT_SUPPORTED
                      : flags
                          ? CUDA_ERROR_INVALID_VALUE
                          : umt_mapping_add_view(&session->cu, handle->buffer->mapping, address);
    /* Host memory, or another process's. */
    if (result == CUDA_SUCCESS && !handle)
        memory_track(session, (struct umt_allocation){.address = address,
                                                      .bytes = bytes,
                                                      .kind = UMT_MEMORY_HOST,
                                                      .source = SOURCE_OWN_VIEW});
    else if (result == CUDA_SUCCESS)
        track_view(session, handle, address);
    return session_leave(session, result);
}

HOOK(mem_unmap, "cuMemUnmap", "", 10020, (CUdeviceptr address, size_t bytes), (address, bytes))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(address, bytes);
    if (!session)
        return result;
    struct umt_allocation *view;
    while (result == CUDA_SUCCESS &&
           (view = umt_allocations_find(&session->tracker, address, bytes))) {
        struct handle *handle = umt_map_pointer(&views, view->address);
        if (handle && handle->buffer)
            umt_mapping_forget_view(handle->buffer->mapping, view->address);
        umt_map_remove(&views, view->address);
        memory_untrack(session, view);
        if (handle) {
            handle->views--;
            free_if_unused(session, handle);
        }
    }
    return session_leave(session, result);
}

HOOK(mem_set_access, "cuMemSetAccess", "", 10020,
     (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count),
     (address, bytes, access, count))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(address, bytes, access, count);
    if (!session)
        return result;
    uint64_t cursor = address;
    for (const struct umt_allocation *view;
         result == CUDA_SUCCESS && (view = umt_range_next(&session->tracker.live, &cursor)) &&
         view->address < address + bytes;)
        if (memory_mapped_buffer(view))
            umt_mapping_note_access(memory_mapped_buffer(view)->mapping, view->address, access,
                                    count);
    return session_leave(session, result);
}

HOOK(retain_handle, "cuMemRetainAllocationHandle", "", 11000,
     (CUmemGenericAllocationHandle * given, void *address), (given, address))
{
    struct session *session = given ? session_enter_if_started() : NULL;
    if (!session)
        return real(given, address);
    const struct umt_allocation *view =
        umt_allocations_find(&session->tracker, (uintptr_t)address, 1);
    struct handle *handle = view ? umt_map_pointer(&views, view->address) : NULL;
    if (!handle) /* Libraries ask this to tell mapped memory from plain. */
        return session_leave(session, memory_mapped_buffer(view) ? CUDA_ERROR_INVALID_VALUE
                                                                 : real(given, address));
    handle->references++;
    *given = handle->known_as;
    return session_leave(session, CUDA_SUCCESS);
}

HOOK(handle_properties, "cuMemGetAllocationPropertiesFromHandle", "", 10020,
     (CUmemAllocationProp * properties, CUmemGenericAllocationHandle given), (properties, given))
{
    struct session *session = properties ? session_enter_if_started() : NULL;
    if (!session)
        return real(properties, given);
    const struct handle *handle = umt_map_pointer(&handles, given);
    if (handle)
        *properties = handle->properties;
    return session_leave(session, handle ? CUDA_SUCCESS : real(properties, given));
}

/* ---- Calls that need one handle of the driver's ---- */

/* At a quiet point. */
static CUresult hand_over(struct session *session, struct handle *handle,
                          CUmemGenericAllocationHandle real)
{
    CUdevice ordinal = handle->properties.location.id;
    umt_vec_each (view, &handle->buffer->mapping->views)
        memory_at(session, view->address)->backing = NULL;
    CUresult result = umt_mapping_hand_over(&session->cu, handle->buffer->mapping, real, ordinal);
    umt_heap_release(devices_get(session, ordinal)->heap, handle->buffer);
    handle->buffer = NULL;
    handle->real = real;
    return result;
}

static CUresult make_real(CUmemGenericAllocationHandle *given)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return CUDA_SUCCESS;
    struct handle *handle = umt_map_pointer(&handles, *given);
    if (!handle || !handle->buffer) {
        *given = handle ? handle->real : *given;
        return session_leave(session, CUDA_SUCCESS);
    }
    CUmemGenericAllocationHandle real;
    CUdevice ordinal = handle->properties.location.id;
    CUresult result = create_real(session, &real, handle->bytes, &handle->properties);
    session_leave(session, CUDA_SUCCESS);
    if (result != CUDA_SUCCESS)
        return result;
    bool is_quiet = quiet_point_begin(ordinal, EXPORT_PATIENCE_SECONDS);
    if (!is_quiet)
        session_enter_anywhere();
    if (is_quiet && handle->buffer) {
        result = hand_over(session, handle, real);
    } else {
        session->cu.cuMemRelease(real);
        umt_heap_charge(devices_get(session, ordinal)->heap, -(int64_t)handle->bytes);
    }
    if (handle->buffer) {
        result = CUDA_ERROR_NOT_PERMITTED;
        umt_tracker_warn(&session->tracker,
                         "%s cannot be exported while a kernel or a capture goes on, since it must "
                         "first become one piece; export it earlier",
                         handle->object->stated.name);
    }
    *given = handle->real;
    if (is_quiet)
        quiet_point_end(session);
    else
        session_leave(session, result);
    return result;
}

HOOK(export_handle, "cuMemExportToShareableHandle", "", 10020,
     (void *shareable, CUmemGenericAllocationHandle given, CUmemAllocationHandleType type,
      unsigned long long flags),
     (shareable, given, type, flags))
{
    CUresult result = make_real(&given);
    return result == CUDA_SUCCESS ? real(shareable, given, type, flags) : result;
}

/* For the program's handle that is mapped there. Other memory is only held. */
static CUresult make_real_at(CUdeviceptr address, size_t bytes)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return CUDA_SUCCESS;
    const struct umt_allocation *view = umt_allocations_find(&session->tracker, address, 1);
    const struct handle *handle = view ? umt_map_pointer(&views, view->address) : NULL;
    CUmemGenericAllocationHandle given = handle ? handle->known_as : 0;
    if (!handle)
        holds_add(session, address, bytes, NULL);
    session_leave(session, CUDA_SUCCESS);
    return make_real(&given);
}

/* Binds memory, by its handle or by its address, to what other GPUs reach. */
#define BIND_HOOKS(id, name, suffix, since, target_parameters, target_arguments)               \
    HOOK(id##_handle, name "Mem", suffix, since,                                               \
         (HOOK_LIST target_parameters, CUmemGenericAllocationHandle given, size_t start,       \
          size_t bytes, unsigned long long flags),                                             \
         (HOOK_LIST target_arguments, given, start, bytes, flags))                             \
    {                                                                                          \
        CUresult result = make_real(&given);                                                   \
        return result ? result : real(HOOK_LIST target_arguments, given, start, bytes, flags); \
    }                                                                                          \
    HOOK(id##_address, name "Addr", suffix, since,                                             \
         (HOOK_LIST target_parameters, CUdeviceptr address, size_t bytes,                      \
          unsigned long long flags),                                                           \
         (HOOK_LIST target_arguments, address, bytes, flags))                                  \
    {                                                                                          \
        CUresult result = make_real_at(address, bytes);                                        \
        return result ? result : real(HOOK_LIST target_arguments, address, bytes, flags);      \
    }

BIND_HOOKS(multicast, "cuMulticastBind", "", 12010,
           (CUmemGenericAllocationHandle group, size_t offset), (group, offset))
BIND_HOOKS(multicast_v2, "cuMulticastBind", "_v2", 13010,
           (CUmemGenericAllocationHandle group, CUdevice device, size_t offset),
           (group, device, offset))
BIND_HOOKS(endpoint, "cuLogicalEndpointBind", "", 13030,
           (uint32_t endpoint, CUdevice device, size_t offset), (endpoint, device, offset))
