#include "preload/ipc_import.h"

#include <errno.h>
#include <unistd.h>

enum { EXPORTER_TIMEOUT_SECONDS = 60 };

struct import {
    struct ipc_handle handle;
    CUcontext context;
    CUdeviceptr start;
    uint64_t bytes, mapped_bytes, offset, buffer_bytes;
    unsigned references; /* 0: it was closed during a capture, and ends with its context */
};

static UMT_VEC(struct import) imports; /* guarded by the session's mutex */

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
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (result == CUDA_SUCCESS)
        result = cu->cuMemSetAccess(import->start, import->bytes, &access, 1);
    if (result != CUDA_SUCCESS)
        unmap(cu, import);
    return result;
}

CUresult ipc_import_open(struct session *session, const struct ipc_handle *handle,
                         CUdeviceptr *address)
{
    if (ipc_server_is_own(handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    struct import import = {*handle, session_owner(session, session->context->handle),
                            .references = 1};
    umt_vec_each (known, &imports)
        if (known->references && known->context == import.context &&
            !memcmp(&known->handle, handle, sizeof *handle)) {
            known->references++;
            *address = known->start + known->offset;
            return CUDA_SUCCESS;
        }
    CUdevice device = session->context->device;
    session_leave(session, CUDA_SUCCESS);
    CUresult result = map_all(&session->cu, device, &import);
    session_enter_anywhere();
    if (result != CUDA_SUCCESS) {
        umt_tracker_warn(
            &session->tracker,
            "a CUDA IPC handle cannot be opened (%s); its exporter must be alive, of the "
            "same user and in the same network namespace, or have an `exported` line in its plan",
            umt_driver_error_name(&session->cu, result));
        return result;
    }
    umt_vec_push(&imports, import);
    *address = import.start + import.offset;
    /* It is outside this process's budget. */
    memory_track(session, (struct umt_allocation){.address = *address,
                                                  .bytes = import.buffer_bytes,
                                                  .kind = UMT_MEMORY_HOST,
                                                  .device = device,
                                                  .source = SOURCE_IMPORT});
    return CUDA_SUCCESS;
}

CUresult ipc_import_close(struct session *session, struct umt_allocation *allocation)
{
    struct import *known = imports.items;
    while (known->start + known->offset != allocation->address)
        known++;
    if (--known->references)
        return CUDA_SUCCESS;
    memory_untrack(session, allocation);
    if (session_is_capturing(session, known->context))
        return CUDA_SUCCESS; /* waiting for its last use would break the capture */
    struct import import = *known;
    umt_vec_remove(&imports, (size_t)(known - imports.items));
    CUresult result = memory_await_context(session, import.context);
    unmap(&session->cu, &import);
    return result;
}

void ipc_import_close_all(struct session *session, CUcontext context)
{
    for (size_t i = imports.count; i--;) {
        const struct import *import = &imports.items[i];
        if (import->context != context)
            continue;
        if (import->references)
            memory_untrack(session, memory_at(session, import->start + import->offset));
        unmap(&session->cu, import);
        umt_vec_remove(&imports, i);
    }
}
