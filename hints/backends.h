/* backends.h: the table of back ends. Each has one file, which defines its operations. */
#pragma once

#include "hints/heap.h"

const struct umt_backend_ops *umt_backend_ops(enum umt_backend backend);
