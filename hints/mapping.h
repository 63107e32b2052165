/* mapping.h: a run of chunks, each on the device or in pinned host memory, and the addresses at
 * which the program sees it. */
#pragma once

#include "hints/handles.h"
#include "hints/hash.h"

struct umt_mapped_chunk {
    uint64_t offset, bytes;
    /* It lies in `device` if there is one; `host` is then NULL, or a pooled second copy. */
    struct umt_handle *device, *host;
    struct umt_hash hash; /* as it came in */
    bool has_hash;
    bool was_clean; /* when it last left */
    bool was_dirty; /* when it last left with a hash */
};

struct umt_view {
    CUdeviceptr address;
    UMT_VEC(CUmemAccessDesc) access;
};

struct umt_mapping {
    uint64_t bytes;
    UMT_VEC(struct umt_mapped_chunk) chunks; /* ascending; all are added before any moves */
    UMT_VEC(struct umt_view) views;
    CUdeviceptr reserved; /* 0 if the addresses are the program's own */
    bool is_exported;     /* to another process */
    /* The owner's. */
    const char *name;
    /* How much work had been submitted when its contents were last certain to mean nothing;
     * UINT64_MAX if they never were. */
    uint64_t blank_at;
    bool is_shared_block;
};

CUresult umt_mapping_append(struct umt_handle_source *source, struct umt_mapping *mapping,
                            uint64_t bytes, bool on_device);
/* Gives it addresses of its own, with the access that cudaMalloc would. */
CUresult umt_mapping_reserve(const struct umt_handle_source *source, struct umt_mapping *mapping);
/* The GPU must be done with it. Frees it too. */
void umt_mapping_destroy(struct umt_handle_source *source, struct umt_mapping *mapping);

/* For addresses of the program's own. A new view has no access. The last two only take note of
 * what the driver has done. */
CUresult umt_mapping_add_view(const struct umt_driver *cu, struct umt_mapping *mapping,
                              CUdeviceptr address);
void umt_mapping_note_access(struct umt_mapping *mapping, CUdeviceptr address,
                             const CUmemAccessDesc *access, size_t count);
void umt_mapping_forget_view(struct umt_mapping *mapping, CUdeviceptr address);

/* These put `handle` in a chunk's place in every view. Nothing may touch it in between. */
CUresult umt_mapping_unmap(const struct umt_driver *cu, const struct umt_mapping *mapping,
                           uint64_t offset, uint64_t bytes);
CUresult umt_mapping_map(const struct umt_driver *cu, const struct umt_mapping *mapping,
                         uint64_t offset, uint64_t bytes, CUmemGenericAllocationHandle handle);

/* Copies all to one handle, which then takes over the views. The same holds. */
CUresult umt_mapping_hand_over(const struct umt_driver *cu, struct umt_mapping *mapping,
                               CUmemGenericAllocationHandle heir, CUdevice device);

static inline struct umt_handle *umt_chunk_handle(const struct umt_mapped_chunk *chunk)
{
    return chunk->device ? chunk->device : chunk->host;
}
