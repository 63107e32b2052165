/* events.h: what a recording holds, as plain data.
 *
 * Events stand in the order in which the host submitted the work; faults alone may come late.
 * Objects, kernels and allocations each count from 0, and are defined before they are used.
 * Times are nanoseconds of CLOCK_REALTIME, which CUPTI uses too. Strings are never NULL when read;
 * a writer takes NULL as "". The numbers of every enum here are stored, so they never change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/access_kind.h"

enum umt_probe_mode { UMT_PROBES_OFF, UMT_PROBES_PAGES, UMT_PROBES_EXACT };

/* A device number, or the CPU. */
#define UMT_CPU (-1)

/* The first event: how the program was run, and on what. */
struct umt_run {
    const char *command;
    const char *backend;   /* its name; "" for an imported log */
    uint64_t budget_bytes; /* 0: none was set */
    enum umt_probe_mode probes;
    uint32_t sample_rate; /* one warp step in this many was counted; counts are scaled already */
    bool faults, locked, dry_run;
    uint32_t process, rank;
    const char *gpu; /* "" for an imported log */
    uint64_t gpu_bytes;
    uint32_t gpu_count, compute_capability; /* 90 */
    uint32_t driver_release;                /* 580; 0 if unknown */
    uint32_t pcie_generation, pcie_lanes;   /* 0 if unknown */
    bool coherent_link;
    uint32_t ranks_per_gpu; /* that shared its budget; 0 if unknown */
    const char *wrappers;   /* the patterns of --wrapper, each ending in a newline */
    const char *profiler;   /* that made the profile which this was imported from; else "" */
};

struct umt_object {
    uint32_t id;
    const char *name, *group; /* group "": none was given */
    const char *site;         /* file:line, or module+offset */
    const char *stack;        /* of its first allocation, a line for each call, innermost first */
};

enum umt_memory_kind {
    UMT_MEMORY_DEVICE,   /* cudaMalloc, pitched or stream-ordered: umtune can place it */
    UMT_MEMORY_MANAGED,  /* the program asked for managed memory, whatever served it */
    UMT_MEMORY_HOST,     /* pinned by the program: outside the budget */
    UMT_MEMORY_MAPPED,   /* the program's own virtual-memory mapping: in the budget, immovable */
    UMT_MEMORY_VARIABLE, /* __device__: in the budget, immovable */
    UMT_MEMORY_PART,     /* a named range inside a live allocation: no bytes of its own. One that
                            repeats a live part renames it */
};

struct umt_alloc {
    uint64_t id;
    uint32_t object;
    enum umt_memory_kind kind;
    int32_t device;
    uint64_t address, bytes;
    uint64_t host_bytes; /* how much of it this run placed in host memory */
};

/* UMT_EVENT_FREE, and UMT_EVENT_EXPORT: shared with another process through CUDA IPC. */
struct umt_alloc_ref {
    uint64_t id;
};

struct umt_kernel {
    uint32_t id;
    const char *name;     /* as in the module, so mangled */
    const char *untraced; /* why it has no probes, with the cure; "" if it has or none were asked */
};

enum { UMT_PAGE_COUNTS = 3 * UMT_ACCESS_KINDS + 3 };

/* What one launch did to one 64 KiB page. Pages are exact; the counts may be sampled, so a kind
 * that is in `kinds` may still count 0. A warp step is one instruction of one warp. */
struct umt_page_use {
    uint64_t page;      /* address >> UMT_PAGE_SHIFT */
    uint8_t kinds;      /* 1 << umt_access_kind, for each kind that occurred */
    uint8_t more_pages; /* see spans.h; 0 in all that a reader hands out */
    union {
        struct {
            uint64_t accesses[UMT_ACCESS_KINDS]; /* by single threads */
            uint64_t bytes[UMT_ACCESS_KINDS];    /* that those threads asked for */
            uint64_t sectors[UMT_ACCESS_KINDS];  /* distinct 32-byte sectors of each step, summed */
            uint64_t lines;                      /* distinct 128-byte lines of each step, summed */
            uint64_t steps;                      /* warp steps that touched the page */
            uint64_t serial_steps; /* how many of those one warp made in a row; 0 if unknown */
        };
        uint64_t counts[UMT_PAGE_COUNTS];
    };
    uint32_t progress_bins; /* bit i: in use during the ith 32nd of the launch; 0 if unknown */
    uint32_t source;        /* not stored: the key of a source line that accessed it, or 0 */
};

enum umt_launch_flags {
    UMT_LAUNCH_PROBED = 1 << 0,      /* probes ran, and slowed it */
    UMT_LAUNCH_GUESSED = 1 << 1,     /* untraced: `pointed` says what it may have touched */
    UMT_LAUNCH_HOST_PLACED = 1 << 2, /* some live data were in host memory, which may slow it */
    UMT_LAUNCH_IN_GRAPH = 1 << 3,
    UMT_LAUNCH_WHOLE_GRAPH = 1 << 4, /* stands for all the unprobed work of one graph launch */
    UMT_LAUNCH_OVERFLOWED = 1 << 5,  /* some of its pages or accesses were lost */
    UMT_LAUNCH_CONTINUED = 1 << 6,   /* the rest of the previous launch, which a CPU's row cut */
    UMT_LAUNCH_REPEATED = 1 << 7, /* unprobed, with the pages of one that made the same accesses */
};

/* Where one of a launch's parameters points. */
struct umt_pointer {
    uint64_t alloc, offset;
};

struct umt_launch {
    uint32_t kernel, stream, flags;
    int32_t device;
    uint32_t grid[3], block[3];
    uint64_t duration_ns;             /* 0 if unknown */
    const struct umt_page_use *pages; /* ascending */
    size_t page_count;
    const struct umt_pointer *pointed; /* in the order of its parameters */
    size_t pointed_count;
    uint64_t start_ns;     /* when the GPU began it; 0 if unknown */
    uint32_t shared_bytes; /* for each block, static and dynamic */
    uint64_t pages_id; /* not stored: launches with the same one, unless 0, have the same pages */
};

/* A range touched once, upwards: a warp step of `--exact`, or a row of an imported log. */
struct umt_access {
    uint64_t address, bytes;
    uint64_t offset_ns; /* from the launch's start */
    enum umt_access_kind kind;
};

/* More of the latest launch's log, in order of time. Its `pages` hold the same accesses, summed. */
struct umt_accesses {
    const struct umt_access *items;
    size_t count;
};

/* Which side is the host follows from the allocations: an address in none is the program's own. */
struct umt_copy {
    uint64_t source, destination, bytes; /* source 0: a memset */
    uint32_t stream;
    uint64_t duration_ns; /* 0 if unknown */
    uint64_t start_ns;    /* when the GPU began it; 0 if unknown */
};

struct umt_cpu_touch {
    uint64_t address, bytes;
    enum umt_access_kind kind;
};

/* The program's own advice and prefetches. 1 to 6 are CUDA's numbers. */
enum umt_hint_kind {
    UMT_HINT_PREFETCH,
    UMT_HINT_SET_READ_MOSTLY,
    UMT_HINT_UNSET_READ_MOSTLY,
    UMT_HINT_SET_PREFERRED,
    UMT_HINT_UNSET_PREFERRED,
    UMT_HINT_SET_ACCESSED_BY,
    UMT_HINT_UNSET_ACCESSED_BY,
    UMT_HINT_DISCARD,
};

struct umt_hint {
    enum umt_hint_kind kind;
    uint64_t address, bytes;
    int32_t location;
};

/* CUPTI's numbers. */
enum umt_paging_kind {
    UMT_PAGING_TO_DEVICE = 1,
    UMT_PAGING_TO_HOST,
    UMT_PAGING_CPU_FAULT,
    UMT_PAGING_GPU_FAULT,
    UMT_PAGING_THRASHING,
    UMT_PAGING_THROTTLING,
    UMT_PAGING_REMOTE_MAP,
    UMT_PAGING_BETWEEN_DEVICES,
};

/* One Unified Memory record, as CUPTI gave it: late, unordered, perhaps with broken times. */
struct umt_paging {
    enum umt_paging_kind kind;
    uint64_t address, value, start_ns, end_ns;
    uint32_t flags; /* the cause or the access type */
    int32_t source, destination;
};

/* When a kernel really ran, from CUPTI. As late as `umt_paging`, which it serves to attribute. */
struct umt_kernel_span {
    const char *name;
    uint64_t start_ns, end_ns;
};

struct umt_dropped {
    uint64_t records;
};

/* UMT_EVENT_PHASE_BEGIN, UMT_EVENT_PHASE_END (no text), and UMT_EVENT_NOTE: a warning. */
struct umt_message {
    const char *text;
};

/* The accesses of one source line to one allocation, over some of the run. */
struct umt_line_use {
    uint64_t alloc;
    const char *file;
    uint32_t line;
    uint64_t accesses;
};

/* The last event of a complete recording. */
struct umt_end {
    uint64_t device_peak_bytes; /* the most that counted against the budget, in mapped blocks */
    uint64_t host_peak_bytes, ballast_bytes, tracker_bytes;
    bool stopped;                  /* umtune ended the program, at a limit that the user set */
    uint64_t h2d_bytes, d2h_bytes; /* that umtune itself moved */
    uint64_t held_ns; /* for which umtune held the program with none of its GPU work outstanding */
};

enum umt_event_type {
    UMT_EVENT_RUN = 1,
    UMT_EVENT_OBJECT,
    UMT_EVENT_ALLOC,
    UMT_EVENT_FREE,
    UMT_EVENT_EXPORT,
    UMT_EVENT_KERNEL,
    UMT_EVENT_LAUNCH,
    UMT_EVENT_ACCESSES,
    UMT_EVENT_COPY,
    UMT_EVENT_CPU_TOUCH,
    UMT_EVENT_HINT,
    UMT_EVENT_PAGING,
    UMT_EVENT_KERNEL_SPAN,
    UMT_EVENT_DROPPED,
    UMT_EVENT_PHASE_BEGIN,
    UMT_EVENT_PHASE_END,
    UMT_EVENT_NOTE,
    UMT_EVENT_LINE_USE,
    UMT_EVENT_END,
    UMT_EVENT_MANAGED_REFUSAL, /* a `message`: no-managed mode refused a managed pool or variable */
};

struct umt_event {
    enum umt_event_type type;
    uint64_t time_ns; /* when the host made the call */
    union {
        struct umt_run run;
        struct umt_object object;
        struct umt_alloc alloc;
        struct umt_alloc_ref ref;
        struct umt_kernel kernel;
        struct umt_launch launch;
        struct umt_accesses accesses;
        struct umt_copy copy;
        struct umt_cpu_touch cpu_touch;
        struct umt_hint hint;
        struct umt_paging paging;
        struct umt_kernel_span kernel_span;
        struct umt_dropped dropped;
        struct umt_message message;
        struct umt_line_use line_use;
        struct umt_end end;
    };
};
