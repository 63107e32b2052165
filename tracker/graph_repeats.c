#include "tracker/graph_repeats.h"

#include "tracker/locking.h"

/* The launch cache has to hold all of a graph's launches, and others beside. */
enum { MOST_NODES = UMT_MOST_CACHED_LAUNCHES / 2 };

struct repeats {
    struct umt_context *context;
    CUgraphExec unprobed; /* NULL after an edit */
    CUevent latest;       /* follows the latest launch of either */
    bool latest_was_unprobed;
};

static struct repeats *repeats_of(const struct umt_tracker *tracker, CUgraphExec executable)
{
    return umt_map_pointer(&tracker->graph_repeats, (uintptr_t)executable);
}

void umt_graph_repeats_offer(struct umt_tracker *tracker, struct umt_context *context,
                             CUgraphExec executable, CUgraph graph, unsigned long long flags)
{
    const struct umt_driver *cu = tracker->cu;
    const struct umt_graph_nodes *nodes = umt_map_pointer(&tracker->graphs, (uintptr_t)executable);
    if (!nodes || nodes->may_differ || nodes->list.count > MOST_NODES ||
        !umt_graph_is_all_probed(nodes))
        return;
    struct repeats made = {.context = context};
    flags &= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    if (cu->cuEventCreate(&made.latest, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return;
    umt_tracker_unlock(tracker);
    CUresult result = cu->cuGraphInstantiateWithFlags(&made.unprobed, graph, flags);
    umt_tracker_relock(tracker, context);
    if (result != CUDA_SUCCESS) {
        cu->cuEventDestroy(made.latest);
        return;
    }
    struct repeats *repeats = umt_calloc(1, sizeof *repeats);
    *repeats = made;
    umt_map_put_pointer(&tracker->graph_repeats, (uintptr_t)executable, repeats);
}

void umt_graph_repeats_withdraw(struct umt_tracker *tracker, CUgraphExec executable)
{
    if (!repeats_of(tracker, executable))
        return;
    struct umt_claim claim = {.key = (uintptr_t)executable};
    umt_claim_take(tracker, &claim);
    struct repeats *repeats = repeats_of(tracker, executable);
    if (repeats && repeats->unprobed) {
        tracker->cu->cuGraphExecDestroy(repeats->unprobed);
        repeats->unprobed = NULL;
    }
    umt_claim_release(tracker, &claim);
}

void umt_graph_repeats_forget(struct umt_tracker *tracker, CUgraphExec executable)
{
    umt_graph_repeats_withdraw(tracker, executable);
    struct repeats *repeats = repeats_of(tracker, executable);
    if (repeats)
        tracker->cu->cuEventDestroy(repeats->latest);
    umt_map_remove(&tracker->graph_repeats, (uintptr_t)executable);
    free(repeats);
}

void umt_graph_repeats_drop_context(struct umt_tracker *tracker, const struct umt_context *context)
{
    UMT_VEC(CUgraphExec) ending = {0};
    for (size_t i = 0; i < tracker->graph_repeats.capacity; i++) {
        const struct umt_map_entry *entry = &tracker->graph_repeats.entries[i];
        if (entry->used && ((struct repeats *)(uintptr_t)entry->value)->context == context)
            umt_vec_push(&ending, (CUgraphExec)(uintptr_t)entry->key);
    }
    umt_vec_each (executable, &ending)
        umt_graph_repeats_forget(tracker, *executable);
    umt_vec_free(&ending);
}

/* False, and nothing is held, unless all are there. */
static bool find_cached(struct umt_tracker *tracker, struct umt_context *context,
                        struct umt_pending_event *pending)
{
    const bool may_mix = umt_counters_may_mix(context->counters);
    const size_t count = pending->nodes->list.count;
    struct umt_cached_launch **found = umt_calloc(count, sizeof *found);
    for (size_t i = 0; i < count; i++) {
        uint64_t launch_id = pending->nodes->list.items[i].launch_id;
        if (!launch_id ||
            (found[i] = umt_launch_cache_find(&tracker->launch_cache, launch_id, may_mix)))
            continue;
        while (i--)
            umt_cached_launch_release(found[i]);
        free(found);
        return false;
    }
    pending->cached_nodes = found;
    return true;
}

CUgraphExec umt_graph_repeats_begin(struct umt_tracker *tracker, CUgraphExec executable,
                                    struct umt_submission *submission,
                                    struct umt_pending_event *pending)
{
    struct repeats *repeats = repeats_of(tracker, executable);
    if (!repeats)
        return executable;
    pending->repeats_graph = repeats->unprobed && find_cached(tracker, repeats->context, pending);
    /* CUDA runs the launches of one executable in turn, whatever their streams. */
    if (pending->repeats_graph != repeats->latest_was_unprobed)
        submission->awaited = repeats->latest;
    submission->recorded = repeats->latest;
    return pending->repeats_graph ? repeats->unprobed : executable;
}

void umt_graph_repeats_end(struct umt_tracker *tracker, CUgraphExec executable,
                           struct umt_pending_event *pending)
{
    struct repeats *repeats = repeats_of(tracker, executable);
    if (!repeats)
        return;
    repeats->latest_was_unprobed = pending->repeats_graph;
    if (pending->repeats_graph || !repeats->unprobed)
        return;
    const size_t count = pending->nodes->list.count;
    pending->cached_nodes = umt_calloc(count, sizeof *pending->cached_nodes);
    for (size_t i = 0; i < count; i++)
        if (pending->nodes->list.items[i].launch_id)
            pending->cached_nodes[i] = umt_launch_cache_add(&tracker->launch_cache,
                                                            pending->nodes->list.items[i].launch_id,
                                                            tracker->live_bytes, false);
}
