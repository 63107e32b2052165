/* ipc_server.h: CUDA IPC for mapped buffers, which the driver's own cannot export.
 *
 * The 64 bytes that a program passes on name a socket of the exporting process. An importer, which
 * runs under umtune as the same user, asks there for each chunk's file descriptor. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define IPC_MAGIC UINT64_C(0x31657475746d7521)

struct ipc_handle {
    uint64_t magic;
    uint64_t server; /* in the socket's name, which others can list */
    uint64_t secret;
    uint64_t address, allocation;
};

struct ipc_request {
    struct ipc_handle handle;
    uint64_t chunk;
};

/* It comes with a file descriptor. */
struct ipc_reply {
    CUresult result;
    uint64_t mapping_bytes, offset_in_mapping, chunk_bytes, buffer_bytes;
};

/* Starts the server if need be, and fills in the first three fields. Needs the session's mutex. */
bool ipc_server_sign(struct ipc_handle *handle);
bool ipc_server_is_own(const struct ipc_handle *handle);
socklen_t ipc_server_address(const struct ipc_handle *handle, struct sockaddr_un *address);
