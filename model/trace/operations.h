/* operations.h: the inside of a trace. For model/ and its tests alone.
 *
 * A trace is a list of operations. What an operation did to memory is kept by 2 MiB block of an
 * allocation, with a bit for each of the block's 32 pages, so a trace is far smaller than its
 * recordings. */
#pragma once

#include "plans/plan.h"
#include "plans/shared_blocks.h"
#include "recording/events.h"
#include "support/map.h"
#include "support/numbers.h"

#define UMT_CUDA_ALIGNMENT 512
#define UMT_PROGRESS_BINS 32
#define UMT_SECTOR_BYTES 32
#define UMT_LINE_BYTES 128
/* The driver's own page is 4 KiB: this many grains make one of the model's. */
#define UMT_PAGE_GRAINS 16
#define UMT_GRAIN_BYTES (UMT_PAGE_BYTES / UMT_PAGE_GRAINS)

/* What would cross PCIe if the memory were on the host. A request is within one line. */
struct umt_traffic {
    float reads, read_sectors;
    float writes, write_sectors;
    float atomics;
    float lookups; /* of an address's translation, which requests may share */
    float trips;   /* across the link and back, for which the launch waits one after another */
};

/* Where a block stands in an untraced launch. */
struct umt_guessed_use {
    /* The share of one pass that is done as the block begins and ends, if all ranges start at once
     * and advance equally fast. */
    float begin, end;
    float extra_passes; /* for each that the ranges get on average */
};

/* Pages of one block, touched in ascending order. */
struct umt_block_visit {
    uint32_t allocation, block;
    uint32_t pages, written;
    uint8_t grains; /* touched in each page, on average */
    /* How its faults arrive: a batch takes so many of its pages, if it holds no other block's, and
     * so many grains of each. Zeros mean one fault a batch. */
    uint8_t more_batch_grains;
    uint16_t more_batch_pages;
};

/* All that one operation did to one block. */
struct umt_block_use {
    struct umt_block_visit visit;
    uint32_t bins;    /* bit i: it must be at hand in the ith 32nd of the launch */
    uint16_t repeats; /* and so many times in each of those */
    bool lasting;     /* in use for most of the launch */
    bool is_private;  /* and each page by one warp, which does not come back */
    float bytes;      /* in sectors, before any cache */
    struct umt_guessed_use guessed;
    struct umt_traffic traffic;
};

/* A range that the hooks see before an operation: behind a launch's pointer, or of a copy. */
struct umt_trace_range {
    uint32_t allocation;
    bool is_open; /* as in umt_use */
    uint64_t offset, bytes;
    uint64_t most_bytes; /* that a kernel may really use, from the offset on */
};

enum umt_trace_op_kind {
    UMT_OP_ALLOC,
    UMT_OP_FREE,
    UMT_OP_HINT,
    UMT_OP_LAUNCH,
    UMT_OP_DEVICE_COPY, /* between allocations, or a memset */
    UMT_OP_HOST_COPY,   /* to or from the program's own memory */
    UMT_OP_CPU_TOUCH,
};

struct umt_trace_op {
    enum umt_trace_op_kind kind;
    uint32_t subject; /* the allocation, the hint or the kernel */
    uint32_t stretch; /* of its process's launches inside the phase, for sampling */
    bool counted;     /* inside the chosen phase */
    bool host_placed; /* `seconds` was taken with some data in host memory */
    bool probed;      /* `seconds` was taken with probes */
    bool untraced;    /* its uses are one pass over all that its parameters point to */
    bool shares_uses; /* with an earlier operation */
    bool in_graph;    /* the hooks see a graph as one launch */
    bool joins_graph; /* that of the operation before */
    float occupancy;  /* of an untraced launch: the share of the card that its blocks can fill */
    float overlapped; /* the share of its time in which earlier work ran too */
    double seconds;   /* as recorded; 0 if unknown */
    double bytes;
    uint64_t threads, shared_bytes; /* of a launch; 0 if unknown */
    size_t first_use, use_count;
    size_t first_range, range_count;
    size_t first_visit, visit_count; /* an imported log's own order, which then outranks bins */
};

struct umt_trace_hint {
    enum umt_hint_kind kind;
    uint32_t allocation;
    uint64_t offset, bytes;
    bool on_cpu;
};

struct umt_trace_allocation {
    uint32_t object;
    enum umt_memory_kind kind;
    uint64_t nth, address, bytes;
    uint64_t host_bytes; /* in the run that gave the times */
    bool exported;
};

struct umt_trace_object {
    uint32_t group;
    uint64_t bytes; /* the most that live at once */
    uint64_t live_bytes, allocations;
    bool exported;
    bool written;     /* by the GPU, or by anyone once a kernel has used it */
    bool used;        /* by a kernel */
    bool used_seldom; /* by few of those kernels' launches, yet `prefetch` would act before all */
};

struct umt_user {
    uint32_t object, kernel;
};

struct umt_trace {
    struct umt_names object_names, group_names, kernel_names;
    UMT_VEC(struct umt_trace_object) objects;
    UMT_VEC(struct umt_trace_allocation) allocations; /* each is freed by an operation */
    UMT_VEC(struct umt_trace_op) ops;
    UMT_VEC(struct umt_block_use) uses;
    UMT_VEC(struct umt_block_visit) visits;
    UMT_VEC(struct umt_trace_range) ranges;
    UMT_VEC(struct umt_trace_hint) hints;
    UMT_VEC(struct umt_user) users; /* which kernels use which objects, by object */
    struct umt_names notes;         /* what the predictions do not cover */

    char *gpu;
    struct umt_run run;     /* of the first recording, without its strings */
    bool has_untraced;      /* launches, inside the phase */
    bool may_reach_further; /* than the range of some such launch says */
    bool asked_for_managed; /* the program itself */
    unsigned gpus;          /* that its processes take */
    unsigned sharers;       /* processes on one GPU */
    /* Of one process, in mapped blocks: everything, and what cannot leave the device. */
    uint64_t peak_bytes, fixed_peak_bytes;
    uint64_t requested_peak_bytes; /* as a summary counts it */
};

#define umt_each_use(use, trace, op)                                              \
    for (const struct umt_block_use *use = (trace)->uses.items + (op)->first_use, \
                                    *use##_end = use + (op)->use_count;           \
         use < use##_end; use++)

#define umt_each_range(range, trace, op)                                                  \
    for (const struct umt_trace_range *range = (trace)->ranges.items + (op)->first_range, \
                                      *range##_end = range + (op)->range_count;           \
         range < range##_end; range++)

/* Whether a recording's allocation becomes one of the trace. */
static inline bool umt_takes_gpu_memory(const struct umt_alloc *alloc)
{
    return alloc->bytes && alloc->kind != UMT_MEMORY_HOST && alloc->kind != UMT_MEMORY_PART;
}

/* It lies on the device, and no plan can move it. */
static inline bool umt_is_fixed(const struct umt_trace_allocation *allocation)
{
    return allocation->exported || allocation->kind == UMT_MEMORY_MAPPED ||
           allocation->kind == UMT_MEMORY_VARIABLE;
}

static inline bool umt_is_movable(const struct umt_trace_allocation *allocation,
                                  enum umt_backend backend)
{
    return !umt_is_fixed(allocation) && (allocation->kind == UMT_MEMORY_DEVICE ||
                                         umt_backend_traits(backend)->needs_managed_memory);
}

static inline bool umt_on_cpu(const struct umt_trace_op *op)
{
    return op->kind == UMT_OP_HOST_COPY || op->kind == UMT_OP_CPU_TOUCH;
}

/* Whether the operation's own work is part of a run's seconds. The CPU reaches managed memory by
 * itself; to any other, its touches are copies. */
static inline bool umt_is_gpu_work(const struct umt_trace *trace, const struct umt_trace_op *op,
                                   enum umt_backend backend)
{
    if (op->kind != UMT_OP_CPU_TOUCH)
        return op->kind >= UMT_OP_LAUNCH;
    if (!op->use_count || umt_backend_traits(backend)->needs_managed_memory)
        return false;
    uint32_t allocation = trace->uses.items[op->first_use].visit.allocation;
    return trace->allocations.items[allocation].kind != UMT_MEMORY_MANAGED;
}

/* Whether the next operation belongs to the same launch of a graph. */
static inline bool umt_graph_goes_on(const struct umt_trace *trace, const struct umt_trace_op *op)
{
    return op + 1 < trace->ops.items + trace->ops.count && op[1].joins_graph;
}

/* Tells the blocks of a whole trace apart. */
static inline uint64_t umt_block_key(const struct umt_block_visit *visit)
{
    return (uint64_t)visit->allocation << 32 | visit->block;
}

static inline uint64_t umt_block_bytes(const struct umt_trace_allocation *allocation,
                                       uint64_t block)
{
    return UMT_MIN(UMT_BLOCK_BYTES, allocation->bytes - block * UMT_BLOCK_BYTES);
}

static inline uint64_t umt_block_count(uint64_t bytes)
{
    return umt_ceil_div(bytes, UMT_BLOCK_BYTES);
}

static inline uint64_t umt_range_blocks(const struct umt_trace_range *range)
{
    return umt_block_count(range->offset + range->bytes) - range->offset / UMT_BLOCK_BYTES;
}

/* What an allocation takes of a budget: whole blocks, unless it is small enough to share one. A
 * module's variables lie outside the budget. */
static inline uint64_t umt_taken_bytes(const struct umt_trace_allocation *allocation)
{
    if (allocation->kind == UMT_MEMORY_VARIABLE)
        return 0;
    bool shares = allocation->bytes <= UMT_LARGEST_SHARED_BYTES && !allocation->exported;
    return shares ? allocation->bytes : umt_round_up(allocation->bytes, UMT_BLOCK_BYTES);
}

/* The pages of a block that a range of its allocation touches. They must overlap. */
static inline uint32_t umt_pages_within(uint64_t block, uint64_t offset, uint64_t bytes)
{
    uint64_t start = block * UMT_BLOCK_BYTES;
    uint64_t first = (UMT_MAX(offset, start) - start) >> UMT_PAGE_SHIFT;
    uint64_t last = UMT_MIN(offset + bytes - 1 - start, UMT_BLOCK_BYTES - 1) >> UMT_PAGE_SHIFT;
    return (uint32_t)((UINT64_C(2) << last) - (UINT64_C(1) << first));
}

static inline unsigned umt_bit_count(uint32_t bits)
{
    return (unsigned)__builtin_popcount(bits);
}

/* A predicted count or size, for showing. */
static inline uint64_t umt_whole(double value)
{
    return (uint64_t)UMT_MIN(value + 0.5, 0x1p63);
}

/* Takes over the note. */
void umt_note_add(struct umt_names *notes, char *note);
struct umt_subject umt_subject_of(const struct umt_trace *trace,
                                  const struct umt_trace_allocation *allocation);
