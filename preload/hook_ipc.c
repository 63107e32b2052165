/* Hooks on CUDA IPC. Plain memory is the driver's business; see ipc_server.h for the rest. */
#include <errno.h>
#include <unistd.h>

#include "preload/holds.h"
#include "preload/hooks.h"
#include "preload/ipc_server.h"
#include "preload/memory.h"

enum { EXPORTER_TIMEOUT_SECONDS = 60 };

struct import {
    struct ipc_handle handle;
    CUcontext context;
    CUdeviceptr start;
    uint64_t bytes, mapped_bytes, offset, buffer_bytes;
    unsigned references;
};

static UMT_VEC(struct import) imports; /* guarded by the session's mutex */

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

static CUresult ask(int server, const struct ipc_request *request, struct ipc_reply *reply,
                    int *descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){reply, sizeof *reply},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(send(server, request, sizeof *request, MSG_NOSIGNAL)) !=
            sizeof *request ||
        TEMP_FAILURE_RETRY(recvmsg(server, &message, MSG_CMSG_CLOEXEC)) != sizeof *reply)
        return CUDA_ERROR_INVALID_HANDLE;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (reply->result != CUDA_SUCCESS || !header)
        return reply->result ? reply->result : CUDA_ERROR_OPERATING_SYSTEM;
    memcpy(descriptor, CMSG_DATA(header), sizeof *descriptor);
    return CUDA_SUCCESS;
}

static CUresult map_chunk(const struct umt_driver *cu, int server, uint64_t chunk,
                          struct import *import)
{
    struct ipc_reply reply;
    int descriptor;
    CUresult result =
        ask(server, &(struct ipc_request){import->handle, chunk}, &reply, &descriptor);
    if (result != CUDA_SUCCESS)
        return result;
    CUmemGenericAllocationHandle handle;
    result = cu->cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)descriptor,
                                                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    close(descriptor);
    if (result != CUDA_SUCCESS)
        return result;
    import->bytes = reply.mapping_bytes;
    import->offset = reply.offset_in_mapping;
    import->buffer_bytes = reply.buffer_bytes;
    if (!chunk)
        result = cu->cuMemAddressReserve(&import->start, import->bytes, UMT_BLOCK_BYTES, 0, 0);
    if (result == CUDA_SUCCESS)
        result =
            cu->cuMemMap(import->start + import->mapped_bytes, reply.chunk_bytes, 0, handle, 0);
    import->mapped_bytes += result == CUDA_SUCCESS ? reply.chunk_bytes : 0;
    cu->cuMemRelease(handle);
    return result;
}

static void unmap(const struct umt_driver *cu, const struct import *import)
{
    if (import->mapped_bytes)
        cu->cuMemUnmap(import->start, import->mapped_bytes);
    if (import->start)
        cu->cuMemAddressFree(import->start, import->bytes);
}

/* With no mutex held: the exporter may be opening one of this process's handles meanwhile. */
static CUresult map_all(const struct umt_driver *cu, CUdevice device, struct import *import)
{
    struct sockaddr_un address;
    socklen_t length = ipc_server_address(&import->handle, &address);
    int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (server < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    const struct timeval timeout = {.tv_sec = EXPORTER_TIMEOUT_SECONDS};
    setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    CUresult result = connect(server, (struct sockaddr *)&address, length)
                          ? CUDA_ERROR_INVALID_HANDLE
                          : CUDA_SUCCESS;
    for (uint64_t chunk = 0;
         result == CUDA_SUCCESS && (!chunk || import->mapped_bytes < import->bytes); chunk++)
        result = map_chunk(cu, server, chunk, import);
    close(server);
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (result == CUDA_SUCCESS)
        result = cu->cuMemSetAccess(import->start, import->bytes, &access, 1);
    if (result != CUDA_SUCCESS)
        unmap(cu, import);
    return result;
}

static CUresult open_handle(CUresult (*real)(CUdeviceptr *, CUipcMemHandle, unsigned),
                            CUdeviceptr *address, CUipcMemHandle given, unsigned flags)
{
    struct import import = {.references = 1};
    memcpy(&import.handle, &given, sizeof import.handle);
    if (import.handle.magic != IPC_MAGIC || !address)
        return real(address, given, flags);
    struct session *session = session_enter();
    if (!session)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (ipc_server_is_own(&import.handle))
        return session_leave(session, CUDA_ERROR_INVALID_CONTEXT);
    import.context = session->context->handle;
    umt_vec_each (known, &imports)
        if (known->context == import.context &&
            !memcmp(&known->handle, &import.handle, sizeof import.handle)) {
            known->references++;
            *address = known->start + known->offset;
            return session_leave(session, CUDA_SUCCESS);
        }
    CUdevice device = session->context->device;
    session_leave(session, CUDA_SUCCESS);
    CUresult result = map_all(&session->cu, device, &import);
    session_enter_anywhere();
    if (result == CUDA_SUCCESS) {
        umt_vec_push(&imports, import);
        *address = import.start + import.offset;
        /* It is outside this process's budget. */
        memory_track(session, (struct umt_allocation){.address = *address,
                                                      .bytes = import.buffer_bytes,
                                                      .kind = UMT_MEMORY_HOST,
                                                      .device = device,
                                                      .source = SOURCE_IMPORT});
    } else {
        umt_tracker_warn(
            &session->tracker,
            "a CUDA IPC handle cannot be opened (%s); its exporter must be alive, of the "
            "same user and in the same network namespace, or have an `exported` line in its plan",
            umt_driver_error_name(&session->cu, result));
    }
    return session_leave(session, result);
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
    umt_vec_each (known, &imports) {
        if (known->start + known->offset != address)
            continue;
        if (--known->references)
            return session_leave(session, CUDA_SUCCESS);
        struct import import = *known;
        umt_vec_remove(&imports, (size_t)(known - imports.items));
        memory_untrack(session, memory_at(session, address));
        CUresult result = memory_await_context(session, session_owner(session, import.context));
        if (result != CUDA_ERROR_NOT_READY)
            unmap(&session->cu, &import);
        return session_leave(session, result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result);
    }
    session_leave(session, CUDA_SUCCESS);
    return real(address);
}
