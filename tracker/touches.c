#include "tracker/touches.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/mutex.h"
#include "support/numbers.h"

/* From Linux's interface; older headers lack the names. */
enum { FAULTS_IN_USER_MODE_ONLY = 1, PROTECTS_SHARED_MEMORY = 1 << 12, NEEDS_NO_HANDLER = 1 << 15 };
#define PAGE_IS_MAPPED (UINT64_C(1) << 63)
#define PAGE_IS_WRITE_PROTECTED (UINT64_C(1) << 57)

enum { ENTRIES_A_READ = 4096 };
#define UNTOUCHED UMT_ACCESS_KINDS

struct range {
    uint64_t address, bytes;
};

struct umt_touches {
    struct umt_timeline *timeline;
    int pagemap, protector; /* a userfaultfd, or -1 */
    uint64_t page_bytes;
    struct umt_mutex mutex; /* guards all below */
    UMT_VEC(struct range) ranges;
    long faults_seen;
    uint64_t entries[ENTRIES_A_READ];
};

static int open_protector(void)
{
    int protector = (int)syscall(SYS_userfaultfd, O_CLOEXEC | FAULTS_IN_USER_MODE_ONLY);
    struct uffdio_api api = {UFFD_API, PROTECTS_SHARED_MEMORY | NEEDS_NO_HANDLER, 0};
    if (protector < 0 || ioctl(protector, UFFDIO_API, &api) == 0)
        return protector;
    close(protector);
    return -1;
}

struct umt_touches *umt_touches_open(struct umt_timeline *timeline, struct umt_error *err)
{
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap < 0) {
        umt_error_set(err, "cannot read /proc/self/pagemap (%s)", strerror(errno));
        return NULL;
    }
    struct umt_touches *touches = umt_calloc(1, sizeof *touches);
    touches->timeline = timeline;
    touches->pagemap = pagemap;
    touches->protector = open_protector();
    touches->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    umt_mutex_init(&touches->mutex, UMT_RANK_TOUCHES);
    return touches;
}

bool umt_touches_tell_reads(const struct umt_touches *touches)
{
    return touches->protector >= 0;
}

static struct uffdio_range whole_pages(const struct umt_touches *touches, struct range range)
{
    uint64_t start = umt_round_down(range.address, touches->page_bytes);
    uint64_t end = umt_round_up(range.address + range.bytes, touches->page_bytes);
    return (struct uffdio_range){start, end - start};
}

static void rearm(const struct umt_touches *touches, struct range range)
{
    struct uffdio_writeprotect order = {whole_pages(touches, range), UFFDIO_WRITEPROTECT_MODE_WP};
    madvise((void *)(uintptr_t)order.range.start, order.range.len, MADV_DONTNEED);
    if (touches->protector >= 0)
        ioctl(touches->protector, UFFDIO_WRITEPROTECT, &order);
}

/* Maps more than is needed, and cuts off both ends. */
static char *map_aligned(uint64_t bytes, uint64_t alignment)
{
    char *wide =
        mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    uint64_t head = umt_round_up((uintptr_t)wide, alignment) - (uintptr_t)wide;
    if (head)
        munmap(wide, head);
    munmap(wide + head + bytes, alignment - head);
    return wide + head;
}

void *umt_touches_map(struct umt_touches *touches, uint64_t bytes)
{
    uint64_t mapped_bytes = umt_round_up(bytes, touches->page_bytes);
    char *start =
        map_aligned(mapped_bytes, bytes >= UMT_BLOCK_BYTES ? UMT_BLOCK_BYTES : UMT_PAGE_BYTES);
    if (!start)
        return NULL;
    madvise(start, mapped_bytes, MADV_NOHUGEPAGE); /* or one touch would count for 2 MiB */
    madvise(start, mapped_bytes, MADV_DONTFORK);   /* or a child could write the parent's data */
    struct range range = {(uintptr_t)start, bytes};
    struct uffdio_register order = {whole_pages(touches, range), UFFDIO_REGISTER_MODE_WP, 0};
    if (touches->protector >= 0)
        ioctl(touches->protector, UFFDIO_REGISTER, &order);
    umt_mutex_lock(&touches->mutex);
    umt_vec_push(&touches->ranges, range);
    umt_mutex_unlock(&touches->mutex);
    return start;
}

void umt_touches_unmap(struct umt_touches *touches, void *start)
{
    umt_mutex_lock(&touches->mutex);
    for (size_t i = touches->ranges.count; i--;)
        if (touches->ranges.items[i].address == (uintptr_t)start) {
            munmap(start, touches->ranges.items[i].bytes);
            umt_vec_remove(&touches->ranges, i);
        }
    umt_mutex_unlock(&touches->mutex);
}

static enum umt_access_kind kind_of(uint64_t entry)
{
    if (!(entry & PAGE_IS_MAPPED))
        return UNTOUCHED;
    return entry & PAGE_IS_WRITE_PROTECTED ? UMT_READ : UMT_WRITE;
}

/* Ends the run at that address, and starts one of another kind there. */
static void end_run(const struct umt_touches *touches, struct umt_cpu_touch *run, uint64_t address,
                    enum umt_access_kind next)
{
    run->bytes = address - run->address;
    if (run->kind != UNTOUCHED) {
        rearm(touches, (struct range){run->address, run->bytes});
        umt_timeline_add(touches->timeline,
                         &(struct umt_event){UMT_EVENT_CPU_TOUCH, .cpu_touch = *run});
    }
    *run = (struct umt_cpu_touch){address, 0, next};
}

static void record_range(struct umt_touches *touches, struct range range)
{
    const uint64_t page_bytes = touches->page_bytes, end = range.address + range.bytes;
    const size_t entry_bytes = sizeof *touches->entries;
    struct umt_cpu_touch run = {range.address, 0, UNTOUCHED};
    for (uint64_t at = range.address; at < end;) {
        size_t count = UMT_MIN(umt_ceil_div(end - at, page_bytes), ENTRIES_A_READ);
        if (pread(touches->pagemap, touches->entries, count * entry_bytes,
                  (off_t)(at / page_bytes * entry_bytes)) != (ssize_t)(count * entry_bytes))
            return;
        for (size_t i = 0; i < count; i++, at += page_bytes)
            if (kind_of(touches->entries[i]) != run.kind)
                end_run(touches, &run, at, kind_of(touches->entries[i]));
    }
    end_run(touches, &run, end, UNTOUCHED);
}

/* A touch is a page fault, so most launches need no look at the page tables. */
static bool has_faulted(struct umt_touches *touches)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    long before = touches->faults_seen;
    touches->faults_seen = usage.ru_minflt + usage.ru_majflt;
    return touches->faults_seen != before || !before; /* some sandboxes count none */
}

void umt_touches_record(struct umt_touches *touches)
{
    if (!touches)
        return;
    umt_mutex_lock(&touches->mutex);
    if (has_faulted(touches))
        umt_vec_each (range, &touches->ranges)
            record_range(touches, *range);
    umt_mutex_unlock(&touches->mutex);
}

void umt_touches_forget(struct umt_touches *touches, uint64_t address, uint64_t bytes)
{
    if (!touches)
        return;
    umt_mutex_lock(&touches->mutex);
    umt_vec_each (range, &touches->ranges) {
        uint64_t start = UMT_MAX(address, range->address);
        uint64_t end = UMT_MIN(address + bytes, range->address + range->bytes);
        if (start < end)
            rearm(touches, (struct range){start, end - start});
    }
    umt_mutex_unlock(&touches->mutex);
}
