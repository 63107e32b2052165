/* summary.h: the totals of one recording, or of several processes' recordings taken together.
 *
 * Objects, groups and kernels are matched by name. Sizes are the most that one process held at
 * once, summed over the processes; counts and times are summed. A summary owns its strings. */
#pragma once

#include "recording/events.h"
#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

/* What is counted for each object, group and kernel, and its name in JSON and CSV. An atomic both
 * reads and writes. The second list is known only after `record --faults`. */
#define UMT_ACCESS_STATS(X)               \
    X(ACCESSES, accesses)                 \
    X(READ_BYTES, read_bytes)             \
    X(WRITTEN_BYTES, written_bytes)       \
    X(ATOMICS, atomics)                   \
    X(SECTORS, sectors)                   \
    X(COPIED_IN_BYTES, copied_in_bytes)   \
    X(COPIED_OUT_BYTES, copied_out_bytes) \
    X(CPU_READ_BYTES, cpu_read_bytes)     \
    X(CPU_WRITTEN_BYTES, cpu_written_bytes)
#define UMT_PAGING_STATS(X)                       \
    X(FAULTS, faults)                             \
    X(CPU_FAULTS, cpu_faults)                     \
    X(EVICTIONS, evictions)                       \
    X(H2D_BYTES, h2d_bytes)                       \
    X(D2H_BYTES, d2h_bytes)                       \
    X(D2D_BYTES, d2d_bytes)                       \
    X(REMOTE_BYTES, remote_bytes)                 \
    X(COHERENCE_MIGRATIONS, coherence_migrations) \
    X(THRASHING, thrashing)                       \
    X(THROTTLES, throttles)

#define UMT_AS_STAT(id, name) UMT_STAT_##id,
enum umt_stat { UMT_ACCESS_STATS(UMT_AS_STAT) UMT_PAGING_STATS(UMT_AS_STAT) UMT_STATS };

struct umt_stats {
    uint64_t of[UMT_STATS];
};

/* A sum that rises and falls, and the highest that it has been. */
struct umt_gauge {
    uint64_t now, peak;
};

/* What objects and groups have in common. `touched` goes by page, and by kernels alone. */
struct umt_usage {
    const char *name;
    struct umt_gauge bytes, touched;
    struct umt_stats stats;
};

struct umt_object_total {
    struct umt_usage usage;
    const char *site, *stack;
    size_t group; /* in the summary's `groups` */
    enum umt_memory_kind kind;
    uint64_t allocations, allocated_bytes; /* over the whole run */
    uint64_t largest_bytes;                /* of one allocation */
    bool guessed;                          /* an untraced kernel pointed to it */
    bool exported;                         /* through CUDA IPC */
    bool is_pool;                          /* it has held parts, whose sizes its own includes */
    const struct umt_use_total *uses;      /* these two point into the summary, busiest first */
    const struct umt_line_total *lines;
    size_t use_count, line_count;
};

struct umt_kernel_total {
    const char *name;     /* mangled */
    const char *untraced; /* why, with the cure; "" if it had probes or none were asked */
    uint64_t launches, traced_launches, graph_launches;
    double seconds;
    uint64_t working_set_bytes; /* the most that one launch touched, or pointed to if untraced */
    struct umt_stats stats;
};

/* A kernel that uses an object. */
struct umt_use_total {
    size_t object, kernel;
    uint64_t accesses, faults;
};

struct umt_line_total {
    size_t object;
    const char *file;
    uint32_t line;
    uint64_t accesses;
};

struct umt_totals {
    uint64_t peak_bytes;      /* the most live requested bytes that are not host-pinned */
    uint64_t immovable_bytes; /* the most of them at once that no plan can move */
    uint64_t launches, copies;
    uint64_t managed_requests; /* allocations, and what no-managed mode refused */
    uint64_t hints;            /* the program's own advice and prefetches */
    double seconds;            /* kernel_seconds + copy_seconds */
    /* Wall time with GPU work outstanding, or held by umtune; of processes, the longest. */
    double elapsed_seconds;
    double kernel_seconds, copy_seconds;
    double traced_seconds; /* of kernel_seconds */
    uint64_t traced_launches, overflowed_launches;
    uint64_t kernel_records;  /* from CUPTI, which give paging its kernel */
    uint64_t dropped_records; /* by CUPTI */
    uint64_t unowned_records; /* paging at an address that no allocation held */
    uint64_t untimed_records; /* paging with a broken time, so of no kernel */
    struct umt_stats stats;
};

/* One recording. */
struct umt_process {
    const char *path;
    const char *damage; /* NULL if complete */
    struct umt_run run; /* zero, with empty strings, if even that was lost */
    struct umt_end end; /* zero if incomplete */
    uint64_t first_ns, last_ns;
    struct umt_totals totals;
};

struct umt_summary {
    bool complete;
    struct umt_run run; /* the first process's */
    struct umt_end end; /* summed; `stopped` if any was */
    struct umt_totals totals;
    double traced_share; /* of kernel time, or of launches where no time is known; 1 if none ran */
    UMT_VEC(struct umt_process) processes;
    UMT_VEC(struct umt_object_total) objects; /* these three in order of first sight */
    UMT_VEC(struct umt_usage) groups;
    UMT_VEC(struct umt_kernel_total) kernels;
    UMT_VEC(struct umt_use_total) uses;
    UMT_VEC(struct umt_line_total) lines;
    struct umt_names phases, notes;

    /* What numbers the lists above, and holds their strings. */
    struct umt_names object_names, group_names, kernel_names, line_names, strings;
    struct umt_map use_numbers;
};

struct umt_observer;

struct umt_summary_options {
    /* Count only work inside phases of this name. Sizes remain those of the whole run. */
    const char *phase;
    /* An object's group. By default it is `declared`, or "other" if that is empty. */
    const char *(*group_of)(const void *groups, const char *name, const char *declared);
    const void *groups;
    bool ignores_launches;               /* in its totals, for an observer that has them already */
    bool skips_pages;                    /* much faster, but nothing is known of accesses */
    const struct umt_observer *observer; /* scan_state.h */
};

void umt_summary_free(struct umt_summary *summary);

/* A summary lists no single allocations; usage/peak.h does. */
enum umt_view { UMT_BY_OBJECT, UMT_BY_GROUP, UMT_BY_KERNEL, UMT_BY_ALLOCATION };

/* The indices of one list, for the caller to free: by faults, migrated bytes, accesses and size.
 * For kernels, time stands before accesses. */
size_t *umt_summary_ranking(const struct umt_summary *summary, enum umt_view view, size_t *count);

bool umt_run_imported(const struct umt_run *run);
const char *umt_memory_kind_name(enum umt_memory_kind kind);
/* The counts that such a run knows are those below this one. */
enum umt_stat umt_stats_known(const struct umt_run *run);
const char *umt_stat_name(enum umt_stat stat);
void umt_stats_add(struct umt_stats *sum, const struct umt_stats *more);

/* For qsort: the larger first. */
static inline int umt_falling(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}
