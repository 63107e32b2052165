/* handles.h: physical memory for the virtual memory API, on a GPU or pinned on the host.
 *
 * Pinning takes ten times as long as copying, so host handles that come back are pooled, under a
 * budget. A pooled handle may still hold the second copy of a chunk that went to the device. */
#pragma once

#include "driver/driver.h"
#include "support/numbers.h"
#include "support/vec.h"

/* A copy is made in so many parts, so that one that depends on it can follow closely. */
#define UMT_COPY_PARTS 4

struct umt_handle {
    CUmemGenericAllocationHandle handle;
    uint64_t bytes;
    CUdevice device; /* that holds it, or that it is near */
    bool on_device;
    CUdeviceptr alias;             /* 0, or an address of umtune's own, for copies */
    struct umt_handle **copy_of;   /* in the pool: the reference to clear when it is taken */
    bool is_worth_keeping;         /* that chunk has come back unchanged before */
    CUevent ready[UMT_COPY_PARTS]; /* during moves: after the last copy from each part */
};

struct umt_host_pool {
    uint64_t budget_bytes, used_bytes, peak_bytes, spare_bytes;
    UMT_VEC(struct umt_handle *) spare; /* oldest first */
};

/* Where one GPU's handles come from. */
struct umt_handle_source {
    const struct umt_driver *cu;
    struct umt_host_pool *host;
    CUdevice device;
    int numa_node;
    unsigned forms[2]; /* on the host and on the device: 0, or 1 + the form that works here */
};

/* Counts host memory that is pinned otherwise than through a handle. */
bool umt_host_pool_charge(const struct umt_driver *cu, struct umt_host_pool *pool, uint64_t bytes,
                          struct umt_error *err);
void umt_host_pool_refund(struct umt_host_pool *pool, uint64_t bytes);
/* Fails, with the cure, unless the budget has room for so much more. */
bool umt_host_pool_admits(const struct umt_host_pool *pool, uint64_t bytes, struct umt_error *err);

CUresult umt_handle_take(struct umt_handle_source *source, uint64_t bytes, bool on_device,
                         struct umt_handle **handle);
/* Pools a host handle as the place of a resident chunk's second copy, if RAM is plentiful. */
bool umt_handle_set_aside(struct umt_handle_source *source, uint64_t bytes,
                          struct umt_handle **copy);
/* `copy_of` is NULL, or where a chunk refers to this handle as its second copy. */
void umt_handle_give_back(struct umt_handle_source *source, struct umt_handle *handle,
                          struct umt_handle **copy_of);
/* Takes a second copy out of the pool again. */
void umt_handle_reclaim(struct umt_handle_source *source, struct umt_handle *handle);
/* Never pools it: for one that another process may still have mapped. */
void umt_handle_destroy(struct umt_handle_source *source, struct umt_handle *handle);

/* Sets `alias`. */
CUresult umt_handle_map_alias(const struct umt_driver *cu, struct umt_handle *handle);
