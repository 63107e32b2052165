/* own_advice.h: the advice and prefetches that a program gave on one allocation.
 *
 * In no-managed mode the driver never hears of them, so cuMemRangeGetAttribute is answered from
 * here. A zeroed one is empty. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#include "support/vec.h"

struct umt_own_advice {
    UMT_VEC(struct umt_stated) statements; /* those on one topic never overlap */
};

/* Ranges are widened to the CPU's pages, as by the driver. */
void umt_own_advice_give(struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                         CUmem_advise advice, CUmemLocation location);
void umt_own_advice_prefetch(struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                             CUmemLocation location);
/* As cuMemRangeGetAttribute. */
CUresult umt_own_advice_query(const struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                              CUmem_range_attribute attribute, void *answer, size_t answer_bytes);
void umt_own_advice_free(struct umt_own_advice *own);

/* A device number, CU_DEVICE_CPU or CU_DEVICE_INVALID, as the calls before CUDA 12.2 have it. */
CUdevice umt_processor_of(CUmemLocation location);
CUmemLocation umt_location_of(CUdevice processor);
