#include "tracker/work.h"

#include "support/numbers.h"

/* Counts follow their kernel by microseconds. Once some were lost, more will be, so wait less. */
enum { FIRST_PATIENCE_NS = 2000000000, LATER_PATIENCE_NS = 5000000 };
enum { ACCESSES_PER_EVENT = 16384 };

struct output {
    umt_event_sink *sink;
    void *receiver;
};

bool umt_arrivals_collect(struct umt_arrivals *arrivals, struct umt_counters *counters)
{
    struct umt_counts counts;
    while (umt_counters_poll(counters, &counts)) {
        if (counts.ticket & UMT_TICKET_IN_GRAPH) {
            umt_vec_push(&arrivals->in_graphs, counts);
        } else {
            struct umt_counts *kept = umt_calloc(1, sizeof *kept);
            *kept = counts;
            umt_map_put_pointer(&arrivals->by_ticket, counts.ticket, kept);
        }
        if (counts.access_count)
            return true;
    }
    return false;
}

void umt_graph_steps_release(struct umt_graph_steps *steps)
{
    if (!steps || --steps->references)
        return;
    umt_vec_each (step, &steps->list)
        if (step->event.type == UMT_EVENT_LAUNCH)
            free((void *)step->event.launch.pointed);
    umt_vec_free(&steps->list);
    free(steps);
}

void umt_work_release(const struct umt_work *work)
{
    umt_precedent_release(work->precedent);
    umt_graph_steps_release(work->steps);
    free(work->owned);
}

static bool is_probed(const struct umt_event *event)
{
    return event->type == UMT_EVENT_LAUNCH && (event->launch.flags & UMT_LAUNCH_PROBED);
}

bool umt_graph_is_all_probed(const struct umt_graph_steps *steps)
{
    bool any = false;
    umt_vec_each (step, &steps->list) {
        if (step->event.type == UMT_EVENT_LAUNCH && !is_probed(&step->event))
            return false;
        any |= is_probed(&step->event);
    }
    return any;
}

static void give_pages(struct umt_launch *launch, const struct umt_counts *counts)
{
    launch->pages = counts->pages;
    launch->page_count = counts->page_count;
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
    free(counts.pages);
    free(counts.accesses);
}

static void emit_single(struct umt_work *work, struct umt_arrivals *arrivals, struct output out)
{
    if (!work->ticket) {
        if (work->precedent)
            give_pages(&work->event.launch, umt_precedent_counts(work->precedent));
        if (work->event.type)
            out.sink(out.receiver, &work->event);
        return;
    }
    struct umt_counts *arrived = umt_map_pointer(&arrivals->by_ticket, work->ticket);
    struct umt_counts counts = arrived ? *arrived : (struct umt_counts){.overflowed = true};
    if (work->precedent)
        umt_precedent_settle(work->precedent, &counts);
    emit_counted(out, work->event, counts);
    umt_map_remove(&arrivals->by_ticket, work->ticket);
    free(arrived);
}

static const struct umt_counts *find_in_graphs(const struct umt_arrivals *arrivals, uint64_t ticket)
{
    umt_vec_each (counts, &arrivals->in_graphs)
        if (counts->ticket == ticket)
            return counts;
    return NULL;
}

static struct umt_counts take_from_graph(struct umt_arrivals *arrivals, uint64_t ticket)
{
    const struct umt_counts *counts = find_in_graphs(arrivals, ticket);
    if (!counts)
        return (struct umt_counts){.overflowed = true};
    struct umt_counts taken = *counts;
    umt_vec_remove(&arrivals->in_graphs, (size_t)(counts - arrivals->in_graphs.items));
    return taken;
}

/* Only twins time themselves inside a graph. The rest of its time goes to one stand-in launch. */
static void emit_graph(struct umt_work *work, struct umt_arrivals *arrivals, struct output out)
{
    struct umt_launch *whole = &work->event.launch;
    umt_vec_each (step, &work->steps->list) {
        struct umt_event event = step->event;
        event.time_ns = work->event.time_ns;
        if (event.type == UMT_EVENT_COPY) {
            event.copy.stream = whole->stream;
        } else {
            event.launch.stream = whole->stream;
            event.launch.flags |= whole->flags & UMT_LAUNCH_HOST_PLACED;
        }
        if (!step->ticket) {
            out.sink(out.receiver, &event);
            continue;
        }
        struct umt_counts counts = take_from_graph(arrivals, step->ticket);
        event.launch.duration_ns = counts.duration_ns;
        whole->duration_ns -= UMT_MIN(whole->duration_ns, counts.duration_ns);
        emit_counted(out, event, counts);
    }
    if (!umt_graph_is_all_probed(work->steps))
        out.sink(out.receiver, &work->event);
}

static bool graph_has_arrived(const struct umt_graph_steps *steps,
                              const struct umt_arrivals *arrivals)
{
    for (size_t i = steps->list.count; i--;)
        if (steps->list.items[i].ticket && !find_in_graphs(arrivals, steps->list.items[i].ticket))
            return false;
    return true;
}

/* A graph's draining is part of it, so after its end all its counts are there to be collected. */
static void collect_graph(const struct umt_work *work, struct umt_arrivals *arrivals)
{
    bool more = work->watch.context && work->watch.context->counters;
    while (more)
        more = umt_arrivals_collect(arrivals, work->watch.context->counters) &&
               !graph_has_arrived(work->steps, arrivals);
}

static bool counts_are_due(struct umt_work *work, struct umt_arrivals *arrivals)
{
    if (work->steps)
        collect_graph(work, arrivals);
    if (!work->ticket || umt_map_find(&arrivals->by_ticket, work->ticket))
        return false;
    if (arrivals->behind)
        return true;
    uint64_t now = umt_monotonic_ns();
    if (!work->finished_ns)
        work->finished_ns = now;
    if (now - work->finished_ns < (arrivals->lost_any ? LATER_PATIENCE_NS : FIRST_PATIENCE_NS))
        return true;
    arrivals->lost_any = true;
    return false;
}

bool umt_work_complete(struct umt_work *work, struct umt_arrivals *arrivals, umt_event_sink *sink,
                       void *receiver)
{
    uint64_t duration_ns;
    enum umt_stopwatch_state state = umt_stopwatch_read(&work->watch, &duration_ns);
    if (state == UMT_STOPWATCH_RUNNING ||
        (state == UMT_STOPWATCH_DONE && counts_are_due(work, arrivals)))
        return false;
    if (work->event.type == UMT_EVENT_LAUNCH)
        work->event.launch.duration_ns = duration_ns;
    else if (work->event.type == UMT_EVENT_COPY)
        work->event.copy.duration_ns = duration_ns;
    (work->steps ? emit_graph : emit_single)(work, arrivals, (struct output){sink, receiver});
    umt_stopwatch_release(&work->watch);
    umt_work_release(work);
    return true;
}
