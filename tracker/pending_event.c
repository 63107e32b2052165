#include "tracker/pending_event.h"

#include "support/numbers.h"

/* Counts follow their kernel by microseconds. Once some were lost, more will be, so wait less. */
enum { FIRST_PATIENCE_NS = 2000000000, LATER_PATIENCE_NS = 5000000 };
enum { ACCESSES_PER_EVENT = 16384 };

struct output {
    umt_event_sink *sink;
    void *receiver;
};

void umt_graph_nodes_release(struct umt_graph_nodes *nodes)
{
    if (!nodes || --nodes->references)
        return;
    umt_vec_each (node, &nodes->list)
        if (node->event.type == UMT_EVENT_LAUNCH)
            free((void *)node->event.launch.pointed);
    umt_vec_free(&nodes->list);
    free(nodes);
}

void umt_pending_event_release(const struct umt_pending_event *pending)
{
    struct umt_stopwatch watch = pending->watch;
    umt_stopwatch_release(&watch);
    umt_cached_launch_release(pending->cached);
    for (size_t i = 0; pending->nodes && pending->cached_nodes && i < pending->nodes->list.count;
         i++)
        umt_cached_launch_release(pending->cached_nodes[i]);
    free(pending->cached_nodes);
    umt_graph_nodes_release(pending->nodes);
    free(pending->owned);
}

static bool is_probed(const struct umt_event *event)
{
    return event->type == UMT_EVENT_LAUNCH && (event->launch.flags & UMT_LAUNCH_PROBED);
}

bool umt_graph_is_all_probed(const struct umt_graph_nodes *nodes)
{
    bool any = false;
    umt_vec_each (node, &nodes->list) {
        if (node->event.type == UMT_EVENT_LAUNCH && !is_probed(&node->event))
            return false;
        any |= is_probed(&node->event);
    }
    return any;
}

static void give_pages(struct umt_launch *launch, const struct umt_counts *counts)
{
    launch->pages = counts->spans;
    launch->page_count = counts->span_count;
    launch->flags |= counts->overflowed ? UMT_LAUNCH_OVERFLOWED : 0;
}

/* Frees what `counts` holds. */
static void emit_counted(struct output out, struct umt_event event, struct umt_counts counts)
{
    give_pages(&event.launch, &counts);
    if (event.type)
        out.sink(out.receiver, &event);
    for (size_t i = 0; event.type && i < counts.access_count; i += ACCESSES_PER_EVENT) {
        struct umt_accesses some = {counts.accesses + i,
                                    UMT_MIN(counts.access_count - i, (size_t)ACCESSES_PER_EVENT)};
        out.sink(out.receiver,
                 &(struct umt_event){UMT_EVENT_ACCESSES, event.time_ns, .accesses = some});
    }
    free(counts.spans);
    free(counts.accesses);
}

static void emit_single(struct umt_pending_event *pending, struct umt_arrivals *arrivals,
                        struct output out)
{
    if (pending->cached)
        pending->event.launch.pages_id = umt_cached_launch_pages_id(pending->cached);
    if (!pending->launch_id) {
        if (pending->cached)
            give_pages(&pending->event.launch, umt_cached_launch_counts(pending->cached));
        if (pending->event.type)
            out.sink(out.receiver, &pending->event);
        return;
    }
    struct umt_counts counts = umt_arrivals_take(arrivals, pending->launch_id);
    if (pending->cached)
        umt_cached_launch_settle(pending->cached, &counts);
    emit_counted(out, pending->event, counts);
}

static struct umt_event node_event(const struct umt_pending_event *pending, size_t index)
{
    const struct umt_graph_node *node = &pending->nodes->list.items[index];
    const struct umt_launch *whole = &pending->event.launch;
    struct umt_event event = node->event;
    event.time_ns = pending->event.time_ns;
    if (event.type == UMT_EVENT_COPY) {
        event.copy.stream = whole->stream;
    } else {
        event.launch.stream = whole->stream;
        event.launch.flags |= whole->flags & UMT_LAUNCH_HOST_PLACED;
        if (pending->cached_nodes)
            event.launch.pages_id = umt_cached_launch_pages_id(pending->cached_nodes[index]);
    }
    event.type = node->is_disabled ? 0 : event.type;
    return event;
}

/* Only probed kernels time themselves inside a graph. The rest of its time goes to one launch. */
static void emit_graph(struct umt_pending_event *pending, struct umt_arrivals *arrivals,
                       struct output out)
{
    struct umt_launch *whole = &pending->event.launch;
    for (size_t i = 0; i < pending->nodes->list.count; i++) {
        struct umt_event event = node_event(pending, i);
        uint64_t launch_id = pending->nodes->list.items[i].launch_id;
        if (!launch_id) {
            if (event.type)
                out.sink(out.receiver, &event);
            continue;
        }
        struct umt_counts counts = umt_arrivals_take(arrivals, launch_id);
        if (pending->cached_nodes && pending->cached_nodes[i])
            umt_cached_launch_settle(pending->cached_nodes[i], &counts);
        event.launch.duration_ns = counts.duration_ns;
        whole->duration_ns -= UMT_MIN(whole->duration_ns, counts.duration_ns);
        emit_counted(out, event, counts);
    }
    if (!umt_graph_is_all_probed(pending->nodes))
        out.sink(out.receiver, &pending->event);
}

/* Its kernels share its time as they did with probes, and none takes longer than it did then. */
static void emit_repeated_graph(const struct umt_pending_event *pending, struct output out)
{
    const size_t count = pending->nodes->list.count;
    uint64_t probed_ns = 1;
    for (size_t i = 0; i < count; i++)
        if (pending->cached_nodes[i])
            probed_ns += umt_cached_launch_counts(pending->cached_nodes[i])->duration_ns;
    double scale =
        (double)UMT_MIN(pending->event.launch.duration_ns, probed_ns) / (double)probed_ns;
    for (size_t i = 0; i < count; i++) {
        struct umt_event event = node_event(pending, i);
        if (pending->cached_nodes[i]) {
            const struct umt_counts *counts = umt_cached_launch_counts(pending->cached_nodes[i]);
            give_pages(&event.launch, counts);
            event.launch.flags = (event.launch.flags & ~UMT_LAUNCH_PROBED) | UMT_LAUNCH_REPEATED;
            event.launch.duration_ns = (uint64_t)((double)counts->duration_ns * scale);
        }
        out.sink(out.receiver, &event);
    }
}

static bool graph_has_arrived(const struct umt_graph_nodes *nodes,
                              const struct umt_arrivals *arrivals)
{
    for (size_t i = nodes->list.count; i--;)
        if (nodes->list.items[i].launch_id &&
            !umt_arrivals_have(arrivals, nodes->list.items[i].launch_id))
            return false;
    return true;
}

/* A graph's draining is part of it, so after its end all its counts are there to be collected. */
static void collect_graph(const struct umt_pending_event *pending, struct umt_arrivals *arrivals)
{
    struct umt_counters *counters =
        pending->watch.context ? pending->watch.context->counters : NULL;
    while (counters && !graph_has_arrived(pending->nodes, arrivals) &&
           umt_arrivals_collect(arrivals, counters))
        continue;
}

static bool counts_are_due(struct umt_pending_event *pending, struct umt_arrivals *arrivals)
{
    if (pending->nodes && !pending->repeats_graph)
        collect_graph(pending, arrivals);
    if (!pending->launch_id || umt_arrivals_have(arrivals, pending->launch_id))
        return false;
    if (arrivals->behind)
        return true;
    uint64_t now = umt_monotonic_ns();
    if (!pending->finished_ns)
        pending->finished_ns = now;
    if (now - pending->finished_ns < (arrivals->lost_any ? LATER_PATIENCE_NS : FIRST_PATIENCE_NS))
        return true;
    arrivals->lost_any = true;
    return false;
}

static void stop_timing(struct umt_pending_event *pending, uint64_t duration_ns)
{
    if (!pending->watch.context)
        return;
    /* A graph's nodes follow one another, which a date of the whole would hide. */
    uint64_t start_ns = duration_ns && !pending->nodes ? umt_stopwatch_date(&pending->watch) : 0;
    if (pending->event.type == UMT_EVENT_LAUNCH) {
        pending->event.launch.duration_ns = duration_ns;
        pending->event.launch.start_ns = start_ns;
    } else if (pending->event.type == UMT_EVENT_COPY) {
        pending->event.copy.duration_ns = duration_ns;
        pending->event.copy.start_ns = start_ns;
    }
    umt_stopwatch_release(&pending->watch);
}

/* True if it has ended and its counts are there, or neither will be. */
static bool is_ready(struct umt_pending_event *pending, struct umt_arrivals *arrivals,
                     uint64_t *duration_ns)
{
    enum umt_stopwatch_state state = umt_stopwatch_read(&pending->watch, duration_ns);
    return state == UMT_STOPWATCH_BROKEN ||
           (state == UMT_STOPWATCH_DONE && !counts_are_due(pending, arrivals));
}

bool umt_pending_event_leave_context(struct umt_pending_event *pending,
                                     struct umt_arrivals *arrivals, bool anyway)
{
    uint64_t duration_ns = 0;
    if (!anyway && !is_ready(pending, arrivals, &duration_ns))
        return false;
    stop_timing(pending, duration_ns);
    return true;
}

bool umt_pending_event_complete(struct umt_pending_event *pending, struct umt_arrivals *arrivals,
                                umt_event_sink *sink, void *receiver)
{
    uint64_t duration_ns;
    if (!is_ready(pending, arrivals, &duration_ns))
        return false;
    stop_timing(pending, duration_ns);
    const struct output out = {sink, receiver};
    if (pending->repeats_graph)
        emit_repeated_graph(pending, out);
    else
        (pending->nodes ? emit_graph : emit_single)(pending, arrivals, out);
    umt_pending_event_release(pending);
    return true;
}
