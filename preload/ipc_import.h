/* ipc_import.h: maps a buffer that another process under umtune has exported; see ipc_server.h.
 * All need the session's mutex, and the first two let go of it meanwhile. */
#pragma once

#include "preload/ipc_server.h"
#include "preload/memory.h"

/* In the current context, where a handle that is opened again gets the same address. */
CUresult ipc_import_open(struct session *session, const struct ipc_handle *handle,
                         CUdeviceptr *address);
CUresult ipc_import_close(struct session *session, struct umt_allocation *allocation);
/* For a context whose work has ended. */
void ipc_import_close_all(struct session *session, CUcontext context);
