/* mapping.h: one address range whose blocks lie on the device or in pinned host memory. */
#pragma once

#include "hints/host_pool.h"
#include "plans/placement.h"

struct umt_mapper {
    const struct umt_driver *cu;
    struct umt_host_pool *host;
    CUdevice device;
    int numa_node;
};

struct umt_mapped_chunk {
    struct umt_host_chunk memory; /* on the device: its size alone */
    bool on_device;
};

struct umt_mapping {
    CUdeviceptr address;
    uint64_t bytes, host_bytes;
    UMT_VEC(struct umt_mapped_chunk) chunks; /* ascending, with no gap */
};

enum umt_map_result { UMT_MAPPED, UMT_DEVICE_FULL, UMT_MAP_FAILED };

/* `pieces` are as in a placement. After a failure the mapping holds nothing. */
enum umt_map_result umt_mapping_create(const struct umt_mapper *mapper,
                                       const struct umt_piece *pieces, size_t count,
                                       struct umt_mapping *mapping, struct umt_error *err);
/* The GPU must be done with it. */
void umt_mapping_destroy(const struct umt_mapper *mapper, struct umt_mapping *mapping);
