/* settings.h: what the umtune command asks of the preload library, through the environment. */
#pragma once

#include "plans/plan.h"

struct umt_settings {
    /* The recording. The first GPU process creates it, so it must not exist; any other process
     * puts ".PID" before the extension. NULL: nothing is recorded or timed. */
    const char *output;
    const char *plan; /* a file with all rules, groups and wrappers; may be NULL */
    enum umt_backend backend;
    uint64_t budget_bytes;          /* for a GPU, until it is shared; 0: the card's free memory */
    uint64_t host_budget_bytes;     /* 0: what RAM and the cgroup allow */
    uint64_t reported_memory_bytes; /* for cudaMemGetInfo; 0: the budget */
    bool probes, exact;
    bool every_launch; /* is probed, though it repeats an earlier one */
    uint64_t skip;     /* with `exact`: log one warp step in skip + 1 */
    bool faults, ballast, dry_run;
    bool untimed;  /* record allocations alone, and leave launches and copies as they are */
    uint64_t rank; /* from the job's launcher */
    uint64_t ranks_per_gpu;              /* 0: the node's ranks, spread evenly over its GPUs */
    uint64_t stop_launches, stop_gpu_ns; /* end the program after this much work; 0: never */
};

/* Sets this process's environment, for a child to inherit. */
void umt_settings_export(const struct umt_settings *settings);
/* Without the variables, all is zero. Strings point into the environment. */
void umt_settings_import(struct umt_settings *settings);

/* Cuts the budgets down to this process's share, and settles ranks_per_gpu. Call it once. */
void umt_settings_share(struct umt_settings *settings, unsigned gpu_count);

/* UMTUNE_NO_MANAGED is set, to anything but "" or "0". */
bool umt_managed_forbidden(void);
