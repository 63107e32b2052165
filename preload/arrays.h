/* arrays.h: CUDA arrays, which lie on the device and count against the budget. */
#pragma once

#include <cuda.h>

/* For a context that ends. It needs the session's mutex. */
void arrays_forget_context(CUcontext owner);
