/* Hooks on CUDA IPC. Plain memory is the driver's business; see ipc_server.h for the rest. */
#include <errno.h>

#include "preload/holds.h"
#include "preload/hooks.h"
#include "preload/ipc_import.h"
#include "preload/memory.h"

static CUresult export_mapped(struct session *session, struct umt_allocation *allocation,
                              CUipcMemHandle *given)
{
    struct ipc_handle handle = {.address = allocation->address, .allocation = allocation->id};
    if (!ipc_server_sign(&handle)) {
        umt_tracker_warn(
            &session->tracker,
            "CUDA IPC cannot export %s without a socket (%s); put the line `exported %s` in a plan",
            allocation->object->stated.name, strerror(errno), allocation->object->stated.name);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    holds_add(session, allocation->address, allocation->bytes, NULL);
    memory_mapped_buffer(allocation)->mapping->is_exported = true;
    *given = (CUipcMemHandle){{0}};
    memcpy(given, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

HOOK(get_handle, "cuIpcGetMemHandle", "", 4010, (CUipcMemHandle * handle, CUdeviceptr address),
     (handle, address))
{
    struct session *session = handle ? session_enter_if_started() : NULL;
    if (!session)
        return real(handle, address);
    struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (!allocation)
        return session_leave(session, real(handle, address));
    umt_timeline_add(session->tracker.timeline,
                     &(struct umt_event){UMT_EVENT_EXPORT, .ref = {allocation->id}});
    const struct umt_buffer *buffer =
        allocation->source == SOURCE_HEAP ? allocation->backing : NULL;
    if (allocation->source == SOURCE_EMULATION || (buffer && buffer->kind == UMT_BUFFER_MANAGED)) {
        const char *name = allocation->object->stated.name;
        umt_tracker_warn(&session->tracker,
                         "CUDA IPC cannot export %s, which is managed memory; use a plan from "
                         "`umtune tune`, or put the line `exported %s` in yours",
                         name, name);
        return session_leave(session, CUDA_ERROR_NOT_SUPPORTED);
    }
    if (!buffer || !buffer->mapping || allocation->pool)
        return session_leave(session, real(handle, address));
    /* This is its last chance to move. */
    uint64_t start = allocation->address, bytes = allocation->bytes;
    if (umt_backend_traits(session->settings.backend)->moves_data && !allocation->is_held) {
        session_leave(session, CUDA_SUCCESS);
        holds_fetch(start, bytes);
        session_enter_anywhere();
        allocation = memory_at(session, start);
    }
    return session_leave(session, memory_mapped_buffer(allocation)
                                      ? export_mapped(session, allocation, handle)
                                      : CUDA_ERROR_INVALID_VALUE);
}

static CUresult open_handle(CUresult (*real)(CUdeviceptr *, CUipcMemHandle, unsigned),
                            CUdeviceptr *address, CUipcMemHandle given, unsigned flags)
{
    struct ipc_handle handle;
    memcpy(&handle, &given, sizeof handle);
    if (handle.magic != IPC_MAGIC || !address)
        return real(address, given, flags);
    struct session *session = session_enter();
    return session ? session_leave(session, ipc_import_open(session, &handle, address))
                   : CUDA_ERROR_INVALID_CONTEXT;
}

HOOK(open_v1, "cuIpcOpenMemHandle", "", 4010,
     (CUdeviceptr * address, CUipcMemHandle handle, unsigned flags), (address, handle, flags))
{
    return open_handle(real, address, handle, flags);
}

HOOK(open_v2, "cuIpcOpenMemHandle", "_v2", 11000,
     (CUdeviceptr * address, CUipcMemHandle handle, unsigned flags), (address, handle, flags))
{
    return open_handle(real, address, handle, flags);
}

HOOK(close_handle, "cuIpcCloseMemHandle", "", 4010, (CUdeviceptr address), (address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(address);
    struct umt_allocation *allocation = memory_at(session, address);
    if (allocation && allocation->source == SOURCE_IMPORT)
        return session_leave(session, ipc_import_close(session, allocation));
    session_leave(session, CUDA_SUCCESS);
    return real(address);
}
