#include "preload/ipc_server.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "preload/memory.h"
#include "support/thread.h"

enum { CLIENT_TIMEOUT_SECONDS = 5, RETRY_US = 10000 };

static struct ipc_handle signature; /* set before the thread starts */
static int listener = -1;

socklen_t ipc_server_address(const struct ipc_handle *handle, struct sockaddr_un *address)
{
    /* A leading zero makes the name abstract: it needs no file, and ends with the process. */
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "umtune-%016" PRIx64,
                          handle->server);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool ipc_server_is_own(const struct ipc_handle *handle)
{
    return handle->server == signature.server && handle->secret == signature.secret;
}

static struct ipc_reply export_chunk(const struct ipc_request *request, int *descriptor)
{
    struct ipc_reply reply = {.result = CUDA_ERROR_INVALID_HANDLE};
    struct session *session =
        ipc_server_is_own(&request->handle) ? session_enter_if_started() : NULL;
    if (!session)
        return reply;
    const struct umt_allocation *allocation = memory_at(session, request->handle.address);
    const struct umt_buffer *buffer = memory_mapped_buffer(allocation);
    if (buffer && allocation->id == request->handle.allocation && buffer->mapping->is_exported &&
        request->chunk < buffer->mapping->chunks.count) {
        const struct umt_mapped_chunk *chunk = &buffer->mapping->chunks.items[request->chunk];
        reply = (struct ipc_reply){
            session->cu.cuMemExportToShareableHandle(descriptor, umt_chunk_handle(chunk)->handle,
                                                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
            buffer->mapping->bytes, buffer->offset, chunk->bytes, allocation->bytes};
    }
    session_leave(session, CUDA_SUCCESS);
    return reply;
}

static bool send_reply(int client, struct ipc_reply reply, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply}, .msg_iovlen = 1};
    if (descriptor >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof descriptor);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    return sendmsg(client, &message, MSG_NOSIGNAL) == sizeof reply;
}

static void serve_client(int client)
{
    struct ucred peer;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        peer.uid != geteuid())
        return;
    const struct timeval timeout = {.tv_sec = CLIENT_TIMEOUT_SECONDS};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct ipc_request request;
    for (bool ok = true; ok && recv(client, &request, sizeof request, 0) == sizeof request;) {
        int descriptor = -1;
        struct ipc_reply reply = export_chunk(&request, &descriptor);
        ok = send_reply(client, reply, descriptor);
        if (descriptor >= 0)
            close(descriptor);
    }
}

static void *serve(void *unused)
{
    for (;;) {
        int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (client >= 0) {
            serve_client(client);
            close(client);
        } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
            return unused; /* the program has closed it */
        } else {
            usleep(RETRY_US); /* as when it is out of descriptors */
        }
    }
}

/* Else a child that outlives the exporter would keep importers waiting. */
static void close_in_child(void)
{
    close(listener);
    listener = -1;
}

static bool start(void)
{
    if (getrandom(&signature, sizeof signature, 0) != sizeof signature)
        return false;
    signature.magic = IPC_MAGIC;
    struct sockaddr_un address;
    socklen_t length = ipc_server_address(&signature, &address);
    pthread_t thread;
    listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return false;
    if (!bind(listener, (struct sockaddr *)&address, length) && !listen(listener, SOMAXCONN) &&
        !umt_thread_start(&thread, serve, NULL))
        return !pthread_detach(thread) && !pthread_atfork(NULL, NULL, close_in_child);
    close(listener);
    listener = -1;
    return false;
}

bool ipc_server_sign(struct ipc_handle *handle)
{
    if (listener < 0 && !start())
        return false;
    handle->magic = signature.magic;
    handle->server = signature.server;
    handle->secret = signature.secret;
    return true;
}
