/* Ranges of addresses, the accounts, and plain and pinned memory. */
#include "tests/fake/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/fake/inspection.h"
#include "tests/fake/queue.h"

enum { PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

static struct umt_range_index ranges;
static uint64_t used_bytes[FAKE_ON_HOST + 1], peak_bytes[FAKE_ON_HOST + 1];

static uint64_t neighbour_bytes;

void fake_set_neighbour(uint64_t bytes)
{
    FAKE_LOCKED;
    neighbour_bytes = bytes;
}

uint64_t fake_host_bytes_in(uint64_t address, uint64_t bytes)
{
    FAKE_LOCKED;
    uint64_t found = 0, cursor = address, end = address + bytes;
    for (const struct fake_range *range;
         (range = umt_range_next(&ranges, &cursor)) && range->address < end;)
        if (range->kind == FAKE_HOST)
            found += UMT_MIN(end, range->address + range->bytes) - UMT_MAX(address, range->address);
    return found;
}

static void log_peaks(void)
{
    char line[32 * FAKE_MAX_GPUS] = "";
    for (int gpu = 0, at = 0; fake_check_device(gpu) == CUDA_SUCCESS; gpu++)
        at += snprintf(line + at, sizeof line - at, " gpu%d=%" PRIu64, gpu, peak_bytes[gpu]);
    fake_log("peak pid=%d host=%" PRIu64 "%s", getpid(), peak_bytes[FAKE_ON_HOST], line);
}

CUresult fake_charge(int place, uint64_t bytes)
{
    uint64_t limit = place == FAKE_ON_HOST ? fake_setting("FAKE_HOST_BYTES", UINT64_MAX)
                                           : fake_card_bytes() - neighbour_bytes;
    if (bytes > limit - used_bytes[place])
        return CUDA_ERROR_OUT_OF_MEMORY;
    used_bytes[place] += bytes;
    if (place != FAKE_ON_HOST)
        fake_log("device %d holds %" PRIu64, place, used_bytes[place]);
    if (used_bytes[place] > peak_bytes[place]) {
        peak_bytes[place] = used_bytes[place];
        log_peaks();
    }
    return CUDA_SUCCESS;
}

void fake_refund(int place, uint64_t bytes)
{
    used_bytes[place] -= bytes;
}

int fake_place_of(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : FAKE_ON_HOST;
}

uint64_t fake_free_bytes(CUdevice device)
{
    return fake_card_bytes() / (fake_quirk("busy-neighbour") ? 2 : 1) - neighbour_bytes -
           used_bytes[device];
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_current());
    *total = fake_card_bytes();
    *free = fake_free_bytes(fake_context()->device);
    return CUDA_SUCCESS;
}

int fake_new_file(uint64_t bytes, CUmemLocation location)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return -1;
    char name[64];
    snprintf(name, sizeof name, "fake-cuda %d %d", location.type, location.id);
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)umt_round_up(bytes, UMT_PAGE_BYTES))) {
        perror("fake driver: memfd");
        abort();
    }
    return file;
}

uint64_t fake_reserve(uint64_t bytes, uint64_t alignment)
{
    char *start = mmap(NULL, bytes + alignment, PROT_NONE, PRIVATE, -1, 0);
    if (start == MAP_FAILED)
        return 0;
    uint64_t head = umt_round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    munmap(start, head);
    munmap(start + head + bytes, alignment - head);
    return (uintptr_t)start + head;
}

void fake_map_file(uint64_t address, uint64_t bytes, int file)
{
    if (mmap((void *)address, bytes, file < 0 ? PROT_NONE : PROT_READ | PROT_WRITE,
             MAP_FIXED | (file < 0 ? PRIVATE : MAP_SHARED), file, 0) == MAP_FAILED) {
        perror("fake driver: mmap");
        abort();
    }
}

struct fake_range *fake_add_range(const struct fake_range *range)
{
    struct fake_range *added = umt_calloc(1, sizeof *added);
    *added = *range;
    added->id = fake_new_id();
    for (int gpu = 0; !range->handle && gpu < FAKE_MAX_GPUS; gpu++)
        added->access[gpu] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (range->file >= 0)
        added->is_poisoned = umt_calloc(umt_ceil_div(range->bytes, UMT_PAGE_BYTES), sizeof(bool));
    umt_range_insert(&ranges, &added->node, range->address, range->bytes, added);
    return added;
}

void fake_remove_range(struct fake_range *range)
{
    umt_range_remove(&ranges, &range->node);
    if (range->view)
        munmap(range->view, range->bytes);
    free(range->is_poisoned);
    free(range);
}

/* The last range to be freed stays reserved, so that the next allocation of its size gets the same
 * address, as on a card, whatever other threads map meanwhile. */
static struct {
    uint64_t address, bytes;
} last_freed;

struct fake_range *fake_place_range(struct fake_range range)
{
    uint64_t bytes = umt_round_up(range.bytes, UMT_PAGE_BYTES);
    if (last_freed.bytes == bytes) {
        range.address = last_freed.address;
        last_freed.bytes = 0;
    } else if (!(range.address = fake_reserve(bytes, UMT_BLOCK_BYTES))) {
        return NULL;
    }
    if (range.file >= 0)
        fake_map_file(range.address, bytes, range.file);
    else if (mprotect((void *)range.address, bytes, PROT_READ | PROT_WRITE))
        return NULL;
    return fake_add_range(&range);
}

void fake_free_range(struct fake_range *range)
{
    if (last_freed.bytes)
        munmap((void *)last_freed.address, last_freed.bytes);
    last_freed.address = range->address;
    last_freed.bytes = umt_round_up(range->bytes, UMT_PAGE_BYTES);
    fake_map_file(last_freed.address, last_freed.bytes, -1);
    if (range->file >= 0)
        close(range->file);
    fake_remove_range(range);
}

struct fake_range *fake_range_within(uint64_t address, uint64_t bytes)
{
    return umt_range_find(&ranges, address, bytes);
}

struct fake_range *fake_range_at(uint64_t address)
{
    return fake_range_within(address, 1);
}

CUresult fake_allocate(CUdeviceptr *address, size_t bytes, enum fake_kind kind)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_current());
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    FAKE_TRY(fake_forbid_in_capture("an allocation"));
    CUdevice device = fake_context()->device;
    if (kind != FAKE_MANAGED)
        FAKE_TRY(fake_charge(kind == FAKE_HOST ? FAKE_ON_HOST : device, bytes));
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    const struct fake_range *range = fake_place_range(
        (struct fake_range){.bytes = bytes,
                            .kind = kind,
                            .device = device,
                            .owner = fake_context(),
                            .file = kind == FAKE_DEVICE ? fake_new_file(bytes, location) : -1});
    *address = range ? range->address : 0;
    return range ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void fake_free_plain(struct fake_range *range)
{
    if (range->kind != FAKE_MANAGED && !range->imports)
        fake_refund(range->kind == FAKE_HOST ? FAKE_ON_HOST : range->device, range->bytes);
    if (range->is_registered)
        fake_remove_range(range);
    else
        fake_free_range(range);
}

void fake_free_context_memory(CUcontext context)
{
    uint64_t cursor = 0;
    for (struct fake_range *range; (range = umt_range_next(&ranges, &cursor));)
        if (range->owner == context)
            fake_free_plain(range);
}

static CUresult wait_and_free(struct fake_range *range)
{
    uint64_t address = range->address, id = range->id;
    FAKE_TRY(fake_forbid_in_capture("a free"));
    FAKE_TRY(fake_wait_for_context(range->owner));
    range = fake_range_at(address); /* another thread may have freed it meanwhile */
    if (!range || range->id != id)
        return CUDA_ERROR_INVALID_VALUE;
    fake_free_plain(range);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at(dptr);
    if (!dptr)
        return CUDA_SUCCESS;
    if (!range || range->address != dptr || range->handle || range->is_registered ||
        range->freed_in)
        return CUDA_ERROR_INVALID_VALUE;
    if (range->is_graphs)
        return fake_free_graph_memory(range);
    return range->pool ? fake_free_pooled(range) : wait_and_free(range);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    fake_log("cuMemAlloc %zu", bytesize);
    return fake_allocate(dptr, bytesize, FAKE_DEVICE);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes)
{
    (void)ElementSizeBytes;
    *pPitch = umt_round_up(WidthInBytes, 512);
    return cuMemAlloc(dptr, *pPitch * Height);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    return fake_allocate((CUdeviceptr *)pp, bytesize, FAKE_HOST);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p)
{
    return cuMemFree((uintptr_t)p);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    FAKE_LOCKED;
    (void)Flags;
    FAKE_TRY(fake_check_current());
    if (fake_range_within((uintptr_t)p, bytesize))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    FAKE_TRY(fake_charge(FAKE_ON_HOST, bytesize));
    char *view = mremap(p, 0, bytesize, MREMAP_MAYMOVE);
    fake_add_range(&(struct fake_range){(uintptr_t)p, bytesize,
                                        .view = view == MAP_FAILED ? NULL : view, .kind = FAKE_HOST,
                                        .device = fake_context()->device, .file = -1,
                                        .is_registered = true, .owner = fake_context()});
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at((uintptr_t)p);
    return range && range->is_registered ? wait_and_free(range)
                                         : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    FAKE_LOCKED;
    *pdptr = (uintptr_t)p;
    return Flags || !fake_range_at(*pdptr) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
