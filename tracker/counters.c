#include "tracker/counters.h"

#include <pthread.h>

#include "support/mutex.h"
#include "support/numbers.h"
#include "tracker/drain_spans.h"
#include "tracker/page_table.h"
#include "tracker/ring_reader.h"

extern const char umt_drain_ptx[];

#define STATE_BYTES (sizeof(struct umt_device_state) + UMT_STATE_ALIGNMENT)
#define SAMPLE_OFFSET_STEP 0xbb67ae85u /* the square root of 3; see routines.ptx */

enum {
    /* Launches are counted in full until their warps have made about 2^10 accesses together. With
     * half as many samples, a short launch's totals can be more than 5% off. */
    FULLY_COUNTED_LOG2 = 10,
    /* A sample delays its warp, so a lone warp may not take all of those. */
    FEWEST_WARPS_LOG2 = 7,
    /* Launches that are alike halve their odds whenever their number doubles, this many times. */
    MOST_HALVINGS = 5,
    UNTHINNED_IF_REPEATABLE = 64,
    MOST_DRAIN_BLOCKS = 1024,
};

/* A stream runs its launches and their drains in turn, so they can share one slot. */
struct slot_user {
    CUstream stream;
    pthread_t thread; /* tells per-thread default streams apart */
    uint64_t last_use;
};

struct umt_counters {
    const struct umt_driver *cu;
    bool exact;
    CUmodule module;
    CUfunction drain;
    CUdeviceptr allocation, mailbox; /* the state lies in the first, aligned */
    struct umt_ring_reader reader;

    struct umt_mutex mutex; /* guards the rest */
    struct umt_page_table page_table;
    struct slot_user users[UMT_SLOTS]; /* the upper half for captures, which replay anywhere */
    uint64_t uses, drains[2];
};

static bool share_with_device(const struct umt_driver *cu, size_t bytes, void **host,
                              CUdeviceptr *device, struct umt_error *err)
{
    if (!umt_driver_check(cu, cu->cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
                          "pin memory for the probes' results", err))
        return false;
    memset(*host, 0, bytes);
    return umt_driver_check(cu, cu->cuMemHostGetDevicePointer(device, *host, 0),
                            "map the probes' results", err);
}

static bool start_log(struct umt_counters *counters, uint64_t skip, struct umt_error *err)
{
    const struct umt_driver *cu = counters->cu;
    CUdeviceptr log;
    if (!share_with_device(cu, UMT_LOG_ENTRIES * sizeof(struct umt_log_entry),
                           (void **)&counters->reader.log, &log, err))
        return false;
    /* The first three fields of `struct umt_probe_state`. */
    uint64_t fields[] = {log, counters->mailbox + offsetof(struct umt_mailbox, log_taken),
                         UMT_MIN(skip, UINT32_MAX - 1) + 1};
    struct umt_page_table *table = &counters->page_table;
    return umt_driver_check(
        cu, cu->cuMemcpyHtoDAsync(table->state, fields, sizeof fields, table->stream),
        "start the access log", err);
}

static bool allocate_state(struct umt_counters *counters, struct umt_error *err)
{
    const struct umt_driver *cu = counters->cu;
    struct umt_page_table *table = &counters->page_table;
    if (!umt_driver_check(cu, cu->cuMemAlloc(&counters->allocation, STATE_BYTES),
                          "allocate counters", err))
        return false;
    table->state = umt_round_up(counters->allocation, UMT_STATE_ALIGNMENT);
    return umt_driver_check(
        cu, cu->cuMemsetD8Async(counters->allocation, 0, STATE_BYTES, table->stream),
        "clear counters", err);
}

static bool start(struct umt_counters *counters, uint64_t skip, struct umt_error *err)
{
    const struct umt_driver *cu = counters->cu;
    struct umt_page_table *table = &counters->page_table;
    return umt_driver_check(cu, cu->cuModuleLoadData(&counters->module, umt_drain_ptx),
                            "load the kernel that collects counts", err) &&
           umt_driver_check(
               cu, cu->cuModuleGetFunction(&counters->drain, counters->module, UMT_DRAIN_KERNEL),
               "find the kernel that collects counts", err) &&
           umt_driver_check(cu, cu->cuStreamCreate(&table->stream, CU_STREAM_NON_BLOCKING),
                            "create a stream", err) &&
           allocate_state(counters, err) &&
           share_with_device(cu, sizeof(struct umt_mailbox), (void **)&counters->reader.mailbox,
                             &counters->mailbox, err) &&
           (!counters->exact || start_log(counters, skip, err)) &&
           umt_driver_check(cu, cu->cuStreamSynchronize(table->stream), "clear counters", err);
}

struct umt_counters *umt_counters_create(const struct umt_driver *cu,
                                         const struct umt_counters_options *options,
                                         struct umt_error *err)
{
    struct umt_counters *counters = umt_calloc(1, sizeof *counters);
    counters->cu = counters->page_table.cu = cu;
    counters->exact = options->exact;
    umt_mutex_init(&counters->mutex, UMT_RANK_COUNTERS);
    if (!start(counters, options->skip, err)) {
        umt_counters_destroy(counters);
        return NULL;
    }
    umt_page_table_keep_spares(&counters->page_table, 0);
    return counters;
}

void umt_counters_destroy(struct umt_counters *counters)
{
    if (!counters)
        return;
    const struct umt_driver *cu = counters->cu;
    umt_page_table_free(&counters->page_table);
    if (counters->allocation)
        cu->cuMemFree(counters->allocation);
    if (counters->page_table.stream)
        cu->cuStreamDestroy(counters->page_table.stream);
    if (counters->reader.mailbox)
        cu->cuMemFreeHost(counters->reader.mailbox);
    if (counters->reader.log)
        cu->cuMemFreeHost(counters->reader.log);
    if (counters->module)
        cu->cuModuleUnload(counters->module);
    umt_ring_reader_free(&counters->reader);
    free(counters);
}

/* A page that holds the address within it is a span of its own. */
static void mark_boundary(struct umt_mailbox *mailbox, uint64_t address)
{
    for (uint64_t page = address / UMT_PAGE_BYTES; page <= umt_ceil_div(address, UMT_PAGE_BYTES);
         page++)
        __atomic_fetch_or(umt_boundaries_of(mailbox, page), 1u << page % UMT_BLOCK_PAGES,
                          __ATOMIC_RELEASE);
}

void umt_counters_keep_apart(struct umt_counters *counters, uint64_t address, uint64_t bytes)
{
    mark_boundary(counters->reader.mailbox, address);
    mark_boundary(counters->reader.mailbox, address + bytes);
}

void umt_counters_watch(struct umt_counters *counters, uint64_t address, uint64_t bytes)
{
    umt_counters_keep_apart(counters, address, bytes);
    umt_mutex_lock(&counters->mutex);
    umt_page_table_cover(&counters->page_table, address, bytes);
    umt_mutex_unlock(&counters->mutex);
}

bool umt_counters_upload(struct umt_counters *counters, CUdeviceptr to, const void *from,
                         size_t bytes, struct umt_error *err)
{
    const struct umt_driver *cu = counters->cu;
    CUstream stream = counters->page_table.stream;
    CUresult result = cu->cuMemcpyHtoDAsync(to, from, bytes, stream);
    return umt_driver_check(cu, result ? result : cu->cuStreamSynchronize(stream),
                            "copy to the device", err);
}

/* The stream's slot, or else the one that has been idle longest. */
static unsigned choose_slot(struct umt_counters *counters, const struct umt_counted_launch *launch)
{
    struct slot_user wanted = {.stream = launch->stream, .last_use = ++counters->uses};
    if (launch->stream == CU_STREAM_PER_THREAD)
        wanted.thread = pthread_self();
    unsigned first = launch->capturing ? UMT_SLOTS / 2 : 0, chosen = first;
    for (unsigned i = first; i < first + UMT_SLOTS / 2; i++) {
        const struct slot_user *user = &counters->users[i];
        if (user->last_use && user->stream == wanted.stream && user->thread == wanted.thread) {
            chosen = i;
            break;
        }
        if (user->last_use < counters->users[chosen].last_use)
            chosen = i;
    }
    counters->users[chosen] = wanted;
    return chosen;
}

static int32_t exponent_for(uint64_t threads)
{
    int warps_log2 = 63 - __builtin_clzll(threads / 32 | 1);
    return UMT_MAX(warps_log2, FEWEST_WARPS_LOG2) - FULLY_COUNTED_LOG2;
}

/* A thinned launch has to be probed again if it repeats often, which costs more than thinning
 * saves. So it waits for a series longer than a loop over a network's layers, or a grid's sides. */
static int32_t halvings_for(const struct umt_counted_launch *launch, int32_t exponent)
{
    if (launch->may_repeat && launch->series_index < UNTHINNED_IF_REPEATABLE)
        return 0;
    int doublings = 63 - __builtin_clzll(launch->series_index + 1);
    return UMT_MIN(UMT_MIN(doublings, MOST_HALVINGS), UMT_MAX(0, UMT_MAX_EXPONENT - exponent));
}

void umt_counters_begin(struct umt_counters *counters, struct umt_counted_launch *launch)
{
    umt_mutex_lock(&counters->mutex);
    umt_page_table_keep_spares(&counters->page_table, counters->reader.spares_claimed);
    unsigned slot = choose_slot(counters, launch);
    umt_mutex_unlock(&counters->mutex);
    int32_t exponent = UMT_EXPONENT_EXACT, halvings = 0;
    if (!counters->exact) {
        exponent = exponent_for(launch->threads);
        halvings = halvings_for(launch, exponent);
        exponent += halvings;
    }
    launch->thinned = halvings > 0;
    launch->args = (struct umt_probe_args){
        .view = counters->page_table.state + (uint64_t)slot * UMT_SLOT_STRIDE,
        .exponent = exponent,
        .mask = ~(UINT32_MAX >> UMT_MAX(0, UMT_MIN(exponent, UMT_MAX_EXPONENT))),
        .sample_offset = (uint32_t)launch->series_index * SAMPLE_OFFSET_STEP};
}

/* Returns the drain's number of blocks. */
static unsigned prepare_drain(struct umt_counters *counters,
                              const struct umt_counted_launch *launch, struct umt_drain_args *args)
{
    const unsigned half = UMT_ARRIVAL_COUNTERS / 2;
    umt_mutex_lock(&counters->mutex);
    *args = (struct umt_drain_args){
        .state = counters->page_table.state,
        .mailbox = counters->mailbox,
        .launch_id = launch->launch_id,
        .joins_from = counters->exact ? UINT64_MAX : UMT_UNSMOOTHED_PAGES,
        .slot = UMT_VIEW_SLOT(launch->args.view),
        .arrival_counter = launch->capturing * half + counters->drains[launch->capturing]++ % half};
    unsigned pieces = UMT_MAX(counters->page_table.count, 1) * (UMT_LEAF_PAGES / UMT_PIECE_PAGES);
    umt_mutex_unlock(&counters->mutex);
    return UMT_MIN(pieces, MOST_DRAIN_BLOCKS);
}

bool umt_counters_end(struct umt_counters *counters, const struct umt_counted_launch *launch,
                      struct umt_error *err)
{
    const struct umt_driver *cu = counters->cu;
    struct umt_drain_args args;
    unsigned blocks = prepare_drain(counters, launch, &args);
    CUresult result = cu->cuLaunchKernel(counters->drain, blocks, 1, 1, UMT_DRAIN_THREADS, 1, 1, 0,
                                         launch->stream, (void *[]){&args}, NULL);
    return umt_driver_check(cu, result, "collect a launch's counts", err);
}

CUgraphNode umt_counters_add_drain_node(struct umt_counters *counters,
                                        const struct umt_counted_launch *launch, CUgraph graph,
                                        CUgraphNode instrumented)
{
    struct umt_drain_args args;
    unsigned blocks = prepare_drain(counters, launch, &args);
    CUDA_KERNEL_NODE_PARAMS call = {
        counters->drain, blocks, 1, 1, UMT_DRAIN_THREADS, 1, 1, .kernelParams = (void *[]){&args}};
    CUgraphNode drain;
    return counters->cu->cuGraphAddKernelNode(&drain, graph, &instrumented, 1, &call) ? NULL
                                                                                      : drain;
}

bool umt_counters_poll(struct umt_counters *counters, struct umt_counts *counts)
{
    return umt_ring_reader_poll(&counters->reader, counts);
}

bool umt_counters_may_mix(struct umt_counters *counters)
{
    unsigned users_of_bank[UMT_TALLY_BANKS] = {0};
    bool shared = false;
    umt_mutex_lock(&counters->mutex);
    for (unsigned slot = 0; slot < UMT_SLOTS; slot++)
        shared |= counters->users[slot].last_use && users_of_bank[slot % UMT_TALLY_BANKS]++;
    umt_mutex_unlock(&counters->mutex);
    return shared;
}

uint32_t umt_counters_sample_rate(const struct umt_counters_options *options)
{
    return options->exact ? 1 : 1u << UMT_MAX_EXPONENT;
}

uint64_t umt_counters_device_bytes(struct umt_counters *counters)
{
    umt_mutex_lock(&counters->mutex);
    uint64_t bytes = umt_page_table_bytes(&counters->page_table);
    umt_mutex_unlock(&counters->mutex);
    return umt_round_up(STATE_BYTES, UMT_BLOCK_BYTES) + bytes;
}

bool umt_counters_own_kernel(const char *name)
{
    return strcmp(name, UMT_DRAIN_KERNEL) == 0;
}
