/* What the GPU may touch, what that costs, and the poison in what nobody has written. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake/memory.h"
#include "tests/fake/queue.h"

enum { LINK_BYTES_PER_NS = 50 };

static bool is_open_to_a_gpu(const struct fake_range *range)
{
    for (int gpu = 0; gpu < FAKE_MAX_GPUS; gpu++)
        if (range->access[gpu])
            return true;
    return false;
}

CUresult fake_check_mapped(uint64_t address, uint64_t bytes)
{
    for (uint64_t end = address + bytes; address < end;) {
        const struct fake_range *range = fake_range_at(address);
        if (!range || !is_open_to_a_gpu(range)) {
            fake_log("rejected: a call names %#" PRIx64 ", which no GPU can reach", address);
            return CUDA_ERROR_INVALID_VALUE;
        }
        address = range->address + range->bytes;
    }
    return CUDA_SUCCESS;
}

uint64_t fake_pass_ns(uint64_t address, uint64_t bytes, enum fake_use use)
{
    CUdevice gpu = fake_running()->stream->context->device;
    uint64_t ns = 0, near_bytes_per_ns = fake_setting("FAKE_GPU_SPEED", 2500);
    for (uint64_t part; bytes; address += part, bytes -= part) {
        const struct fake_range *range = fake_range_at(address);
        if (!range)
            fake_fault(address, "is not mapped");
        if (!range->access[gpu])
            fake_fault(address, "is mapped, but without access");
        if (use != FAKE_READ && range->access[gpu] != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            fake_fault(address, "may only be read");
        part = UMT_MIN(range->address + range->bytes - address, bytes);
        bool is_near =
            range->kind == FAKE_MANAGED || (range->kind == FAKE_DEVICE && range->device == gpu);
        ns += part / (is_near ? near_bytes_per_ns : LINK_BYTES_PER_NS);
    }
    return ns;
}

/* The file's holes are what nobody has written, through any mapping of any process. */
static void poison_holes(int file, off_t start, off_t end)
{
    static uint32_t poison[UMT_PAGE_BYTES / sizeof(uint32_t)];
    if (!poison[0])
        for (size_t i = 0; i < UMT_COUNT(poison); i++)
            poison[i] = FAKE_POISON;
    for (off_t at = start; at < end;) {
        off_t data = lseek(file, at, SEEK_DATA);
        data = data < 0 || data > end ? end : data;
        if (data > at && pwrite(file, poison, data - at, at) != data - at)
            abort();
        at = data + getpagesize();
    }
}

static void prepare_pages(struct fake_range *range, uint64_t start, uint64_t end, enum fake_use use)
{
    for (uint64_t page = start / UMT_PAGE_BYTES; page * UMT_PAGE_BYTES < end; page++) {
        if (range->is_poisoned[page])
            continue;
        uint64_t first = page * UMT_PAGE_BYTES, last = first + UMT_PAGE_BYTES;
        if (use != FAKE_OVERWRITE || first < start || last > end)
            poison_holes(range->file, (off_t)first, (off_t)last);
        madvise((void *)(range->address + first), UMT_PAGE_BYTES, MADV_POPULATE_WRITE); /* faster */
        range->is_poisoned[page] = true;
    }
}

void *fake_reach(uint64_t address, uint64_t bytes, enum fake_use use)
{
    (void)fake_pass_ns(address, bytes, use);
    for (uint64_t at = address, end = address + bytes, next; at < end; at = next) {
        struct fake_range *range = fake_range_at(at);
        next = UMT_MIN(range->address + range->bytes, end);
        if (range->file >= 0)
            prepare_pages(range, at - range->address, next - range->address, use);
    }
    const struct fake_range *range = fake_range_at(address);
    if (range && range->view && address + bytes <= range->address + range->bytes)
        return range->view + (address - range->address);
    return (void *)address;
}
