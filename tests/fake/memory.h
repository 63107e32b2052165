/* memory.h: the fake's memory. Callers hold the lock.
 *
 * Device memory, and whatever cuMemCreate makes, is a memfd that is mapped at the program's
 * addresses, so data go with the handle. It is sparse, and what nobody has written reads as
 * FAKE_POISON to the GPU. Unlike a card's, it can be reached by the CPU; no size is rounded up;
 * and each process has the cards to itself. */
#pragma once

#include "support/range_index.h"
#include "tests/fake/fake.h"

/* Its low half is zero, so that half of a word can count writes. */
#define FAKE_POISON UINT32_C(0xdead0000)

enum { FAKE_ON_HOST = FAKE_MAX_GPUS }; /* a place is this, or a GPU's number */
enum fake_kind { FAKE_DEVICE, FAKE_HOST, FAKE_MANAGED };
enum fake_use { FAKE_READ, FAKE_WRITE, FAKE_OVERWRITE /* every byte, and it reads none */ };

struct fake_range {
    uint64_t address, bytes, id;
    enum fake_kind kind;
    CUdevice device;
    int file;   /* -1 for memory that only the CPU's page tables hold */
    char *view; /* of registered shared memory: a GPU leaves no trace in the CPU's page tables */
    CUmemAccess_flags access[FAKE_ON_HOST + 1];
    bool syncs_memops, is_registered;
    unsigned imports; /* how often it was opened, if it is another process's */

    /* It has one of these. */
    CUcontext owner;
    struct fake_handle *handle;
    CUmemoryPool pool;
    bool is_graphs;

    uint64_t allocated_bytes; /* of a graph's, from a launch to the free */
    CUstream freed_in;        /* while a free waits in that stream, */
    uint64_t free_number;     /* which one */
    bool *is_poisoned;        /* by page */
    struct umt_range_node node;
};

struct fake_handle {
    CUmemAllocationProp properties;
    uint64_t bytes;
    int file;
    unsigned references, mappings;
    bool is_imported;
};

CUresult fake_charge(int place, uint64_t bytes);
void fake_refund(int place, uint64_t bytes);
uint64_t fake_free_bytes(CUdevice device);
int fake_place_of(CUmemLocation location);
/* A new memfd, whose name keeps the location for a process that imports it. It is -1 under a
 * limit on the size of files, where plain memory still works, unpoisoned. */
int fake_new_file(uint64_t bytes, CUmemLocation location);
/* Addresses that nothing can reach; 0 if there are none. */
uint64_t fake_reserve(uint64_t bytes, uint64_t alignment);
void fake_map_file(uint64_t address, uint64_t bytes, int file); /* -1 unmaps */

/* Both take a range with its address, size, kind and file. The second finds it an address. */
struct fake_range *fake_add_range(const struct fake_range *range);
struct fake_range *fake_place_range(struct fake_range range);
void fake_remove_range(struct fake_range *range);
/* For what fake_place_range made: gives back the address and the file as well. */
void fake_free_range(struct fake_range *range);
struct fake_range *fake_range_at(uint64_t address);
struct fake_range *fake_range_within(uint64_t address, uint64_t bytes);

CUresult fake_allocate(CUdeviceptr *address, size_t bytes, enum fake_kind kind);
void fake_free_plain(struct fake_range *range);
void fake_free_context_memory(CUcontext context);

/* mappings.c: the reservation that holds the address, or NULL. */
const struct umt_range_node *fake_reservation_at(uint64_t address);

/* graph_memory.c */
CUresult fake_free_graph_memory(struct fake_range *range);

/* pools.c */
CUresult fake_free_pooled(struct fake_range *range);
void fake_trim_pools(void);
const CUmemPoolProps *fake_pool_properties(CUmemoryPool pool);

/* access.c. What a call checks of an address that it is given. */
CUresult fake_check_mapped(uint64_t address, uint64_t bytes);
/* For running work, which ends in a fault unless the GPU may use the range so. Gives its data. */
void *fake_reach(uint64_t address, uint64_t bytes, enum fake_use use);
/* The same for work that needs no data: it gives the time of one pass. */
uint64_t fake_pass_ns(uint64_t address, uint64_t bytes, enum fake_use use);
