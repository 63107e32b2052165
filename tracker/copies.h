/* copies.h: the driver's copies and memsets of rows and planes, as a recording has them: one run of
 * as many bytes, from the first. */
#pragma once

#include <cuda.h>

#include "recording/events.h"

struct umt_copy umt_copy_of_2d(const CUDA_MEMCPY2D *copy);
struct umt_copy umt_copy_of_3d(const CUDA_MEMCPY3D *copy);
struct umt_copy umt_copy_of_memset(const CUDA_MEMSET_NODE_PARAMS *fill);
