#include "preload/promotion.h"

#include <unistd.h>

#include "hints/managed.h"
#include "tracker/graphs.h"

/* The launch under way, for the functions that the tracker calls in the driver's place. */
static struct next_launch {
    struct umt_managed *managed; /* NULL once its calls are made */
    const char *kernel;
    const uint64_t *pointed;
    size_t pointed_count;
    CUresult (*launch_kernel)(const struct umt_launch_call *call);
    CUresult (*launch_graph)(CUgraphExec, CUstream);
} next;

static bool promotes(const struct umt_settings *settings)
{
    return settings->backend == UMT_BACKEND_MANAGED && !settings->dry_run;
}

void promotion_settle_backend(struct session *session, CUdevice device)
{
    struct umt_error why;
    if (!promotes(&session->settings))
        return;
    if (umt_managed_locked()) {
        session_say("UMTUNE_NO_MANAGED forbids the managed back end, so this run uses pinned");
        session->settings.backend = UMT_BACKEND_PINNED;
    } else if (!umt_managed_check(&session->cu, device, &why)) {
        session_say("%s", why.message);
        _exit(UMT_EXIT_FAILURE);
    }
}

static void warn(void *tracker, const char *message)
{
    umt_tracker_warn(tracker, "%s", message);
}

struct umt_managed *promotion_open_card(struct session *session, CUdevice device)
{
    const struct umt_settings *settings = &session->settings;
    if (settings->backend != UMT_BACKEND_MANAGED)
        return NULL;
    size_t free_bytes = 0, total_bytes;
    session->cu.cuMemGetInfo(&free_bytes, &total_bytes);
    uint64_t budget = settings->budget_bytes ? settings->budget_bytes
                                             : free_bytes / UMT_MAX(settings->ranks_per_gpu, 1);
    struct umt_managed *managed = umt_calloc(1, sizeof *managed);
    *managed = (struct umt_managed){.cu = &session->cu,
                                    .device = device,
                                    .adviser = umt_adviser_create(&session->plan, budget),
                                    .dry_run = settings->dry_run ? stderr : NULL,
                                    .warn = warn,
                                    .listener = &session->tracker};
    return managed;
}

static struct umt_managed *back_end(struct session *session, const struct umt_context *context)
{
    bool exists = session->settings.backend == UMT_BACKEND_MANAGED && context;
    return exists ? session_card(session, context)->managed : NULL;
}

/* CUDA IPC cannot export managed memory. */
bool promotion_applies(const struct session *session, const struct umt_subject *subject)
{
    return promotes(&session->settings) && !umt_plan_exports(&session->plan, subject->name);
}

CUresult promotion_allocate(struct session *session, struct umt_tracked_object *object,
                            CUdeviceptr *address, size_t bytes)
{
    /* Advice and counts go by page, so no two allocations may share one. */
    uint64_t page = session->tracker.probes ? UMT_PAGE_BYTES : (uint64_t)sysconf(_SC_PAGESIZE);
    CUresult result = umt_managed_allocate(back_end(session, session->context), address,
                                           umt_round_up(bytes, page));
    if (result == CUDA_SUCCESS)
        memory_track(session, (struct umt_allocation){.address = *address,
                                                      .bytes = bytes,
                                                      .kind = UMT_MEMORY_DEVICE,
                                                      .object = object,
                                                      .source = SOURCE_PROMOTED});
    return result;
}

/* A dry run goes by what would have been promoted. */
static bool is_paged(const struct session *session, const struct umt_allocation *allocation)
{
    return allocation->kind == UMT_MEMORY_MANAGED ||
           (allocation->kind == UMT_MEMORY_DEVICE &&
            !umt_plan_exports(&session->plan, allocation->object->stated.name));
}

static int64_t immovable_bytes(const struct umt_allocation *allocation)
{
    bool on_device = allocation->kind == UMT_MEMORY_DEVICE || allocation->kind == UMT_MEMORY_MAPPED;
    return on_device ? (int64_t)umt_round_up(allocation->bytes, UMT_BLOCK_BYTES) : 0;
}

void promotion_allocated(struct session *session, const struct umt_allocation *allocation)
{
    struct umt_managed *managed = back_end(session, allocation->context);
    if (!managed)
        return;
    struct umt_subject subject = memory_subject(session, allocation->object, allocation->bytes);
    if (is_paged(session, allocation))
        umt_managed_allocated(managed, &subject, allocation->address);
    else
        umt_adviser_charge(managed->adviser, immovable_bytes(allocation));
}

void promotion_freeing(struct session *session, const struct umt_allocation *allocation)
{
    struct umt_managed *managed = back_end(session, allocation->context);
    if (!managed)
        return;
    if (is_paged(session, allocation))
        umt_adviser_free(managed->adviser, allocation->address);
    else
        umt_adviser_charge(managed->adviser, -immovable_bytes(allocation));
}

bool promotion_overrides(struct session *session, uint64_t address)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    const struct umt_managed *managed = allocation ? back_end(session, allocation->context) : NULL;
    const char *name = managed ? umt_adviser_governed(managed->adviser, address) : NULL;
    if (name)
        umt_tracker_warn(&session->tracker,
                         "the plan overrides the program's own advice and prefetches for %s; to "
                         "keep them, give it no rule",
                         name);
    return name && !managed->dry_run;
}

/* NULL if there is nothing to do. A prefetch cannot be captured, so it waits for the graph. */
static struct umt_managed *back_end_for(struct session *session, CUstream stream)
{
    struct umt_managed *managed = back_end(session, session->context);
    return managed && session->plan.rules.count && umt_stream_is_live(&session->cu, stream)
               ? managed
               : NULL;
}

static void make_calls(CUstream stream)
{
    if (next.managed)
        umt_managed_launching(next.managed, next.kernel, next.pointed, next.pointed_count, stream);
    next.managed = NULL;
}

static CUresult advise_and_launch_kernel(const struct umt_launch_call *call)
{
    make_calls(call->config.hStream);
    return next.launch_kernel(call);
}

static CUresult advise_and_launch_graph(CUgraphExec executable, CUstream stream)
{
    make_calls(stream);
    return next.launch_graph(executable, stream);
}

CUresult promotion_launch(struct session *session, const struct umt_launch_call *call)
{
    struct umt_tracker *tracker = &session->tracker;
    struct umt_managed *managed = back_end_for(session, call->config.hStream);
    if (!managed)
        return umt_launches_run(tracker, session->context, call);
    const struct umt_tracked_kernel *kernel =
        umt_kernels_find(tracker, session->context, call->handle);
    umt_pointed pointed = umt_launches_pointed(tracker, kernel, call);
    uint64_t *addresses = umt_calloc(pointed.count + 1, sizeof *addresses);
    for (size_t i = 0; i < pointed.count; i++)
        addresses[i] = pointed.items[i]->address;
    next =
        (struct next_launch){managed, kernel->name, addresses, pointed.count, call->launch, NULL};
    struct umt_launch_call advised = *call;
    advised.launch = advise_and_launch_kernel;
    CUresult result = umt_launches_run(tracker, session->context, &advised);
    free(addresses);
    umt_vec_free(&pointed);
    return result;
}

CUresult promotion_launch_graph(struct session *session, CUgraphExec executable, CUstream stream,
                                CUresult (*launch)(CUgraphExec, CUstream))
{
    next = (struct next_launch){.managed = back_end_for(session, stream), .launch_graph = launch};
    return umt_graphs_run(&session->tracker, session->context, executable, stream,
                          advise_and_launch_graph);
}
