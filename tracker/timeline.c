#include "tracker/timeline.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "support/mutex.h"
#include "support/numbers.h"
#include "support/thread.h"
#include "tracker/event_output.h"

enum {
    BUSY_NAP_US = 200,
    IDLE_NAP_US = 1000,
    FLUSH_INTERVAL_NS = 500000000,
    /* Past this many unwritten events the program is held back, so that memory stays flat. */
    BACKLOG_LIMIT = 16384,
    /* Or past this many, once so many spans have arrived and wait to be written. */
    CROWDED_BACKLOG_LIMIT = 64,
    CROWD_OF_SPANS = 1 << 19,
};
#define BACKLOG_PATIENCE_NS UINT64_C(50000000)
#define CLOSE_PATIENCE_NS UINT64_C(10000000000)

typedef UMT_VEC(struct umt_pending_event) event_queue;

struct umt_timeline {
    const struct umt_driver *cu;
    struct umt_timeline_options options;
    pthread_t thread;
    _Atomic uint64_t added, written, progress_ns;
    _Atomic bool closed, heap_is_full, is_crowded;

    struct umt_mutex queue_mutex;
    event_queue submitted, from_cupti;

    struct umt_mutex writing_mutex; /* guards all below */
    UMT_VEC(struct umt_context *) contexts;
    event_queue batch;
    size_t next_in_batch;
    bool is_writing; /* the last try found an event that was complete */
    struct umt_arrivals arrivals;
    struct umt_event_output output;
    uint64_t flushed_ns;
};

static void write_from_cupti(struct umt_timeline *timeline)
{
    umt_mutex_lock(&timeline->queue_mutex);
    event_queue arrived = timeline->from_cupti;
    timeline->from_cupti = (event_queue){0};
    umt_mutex_unlock(&timeline->queue_mutex);
    umt_vec_each (pending, &arrived) {
        umt_event_output_write(&timeline->output, &pending->event);
        free(pending->owned);
    }
    umt_vec_free(&arrived);
}

static void write_end(struct umt_timeline *timeline, bool stopped)
{
    struct umt_end end = timeline->options.prepare_end();
    end.stopped = stopped;
    write_from_cupti(timeline);
    umt_event_output_flush(&timeline->output, &(struct umt_event){UMT_EVENT_END, .end = end});
    umt_event_output_close(&timeline->output, NULL);
}

static void end_process_at_limit(struct umt_timeline *timeline)
{
    const struct umt_timeline_options *limits = &timeline->options;
    if ((!limits->stop_launches || timeline->output.launches < limits->stop_launches) &&
        (!limits->stop_gpu_ns || timeline->output.gpu_ns < limits->stop_gpu_ns))
        return;
    write_end(timeline, true);
    if (ftrylockfile(stdout) == 0)
        fflush(stdout);
    _Exit(0);
}

static struct umt_pending_event *oldest_pending(struct umt_timeline *timeline)
{
    if (timeline->next_in_batch == timeline->batch.count) {
        event_queue spent = timeline->batch;
        spent.count = timeline->next_in_batch = 0;
        umt_mutex_lock(&timeline->queue_mutex);
        timeline->batch = timeline->submitted;
        timeline->submitted = spent;
        umt_mutex_unlock(&timeline->queue_mutex);
    }
    return timeline->batch.count ? &timeline->batch.items[timeline->next_in_batch] : NULL;
}

/* After an early stop, nothing more is taken while there is something to write, so memory stays
 * flat. */
static void collect(struct umt_timeline *timeline)
{
    struct umt_arrivals *arrivals = &timeline->arrivals;
    if (arrivals->behind && timeline->is_writing)
        return;
    arrivals->behind = false;
    umt_vec_each (context, &timeline->contexts)
        arrivals->behind |= umt_arrivals_collect(arrivals, (*context)->counters);
    timeline->is_crowded = arrivals->span_count > CROWD_OF_SPANS;
}

static void write_oldest(void *argument)
{
    struct umt_timeline *timeline = argument;
    collect(timeline);
    if (timeline->written) /* the run's own event comes first */
        write_from_cupti(timeline);
    if (umt_monotonic_ns() - timeline->flushed_ns > FLUSH_INTERVAL_NS) {
        umt_event_output_flush(&timeline->output, NULL);
        timeline->flushed_ns = umt_monotonic_ns();
    }
    struct umt_pending_event *pending = oldest_pending(timeline);
    timeline->is_writing =
        pending && umt_pending_event_complete(pending, &timeline->arrivals, umt_event_output_write,
                                              &timeline->output);
}

static void close_for_full_heap(void *output)
{
    umt_event_output_close(output, "the host is out of memory");
}

/* Returns how long to sleep before the next try. */
static useconds_t write_next(struct umt_timeline *timeline)
{
    if (!umt_timeline_is_open(timeline))
        return 0;
    if (!umt_survive_full_heap(write_oldest, timeline)) {
        timeline->heap_is_full = true;
        return 0;
    }
    if (!timeline->is_writing)
        return timeline->arrivals.behind ? 0 : timeline->batch.count ? BUSY_NAP_US : IDLE_NAP_US;
    timeline->next_in_batch++;
    end_process_at_limit(timeline);
    timeline->progress_ns = umt_monotonic_ns();
    timeline->written++;
    return 0;
}

bool umt_timeline_is_open(const struct umt_timeline *timeline)
{
    return timeline && !timeline->closed && !timeline->heap_is_full;
}

static void *write_until_closed(void *argument)
{
    struct umt_timeline *timeline = argument;
    /* In the default mode, this thread's queries would break the program's graph captures. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    timeline->cu->cuThreadExchangeStreamCaptureMode(&mode);
    while (umt_timeline_is_open(timeline)) {
        umt_mutex_lock(&timeline->writing_mutex);
        useconds_t nap = write_next(timeline);
        umt_mutex_unlock(&timeline->writing_mutex);
        if (nap)
            usleep(nap);
    }
    if (timeline->heap_is_full)
        umt_survive_full_heap(close_for_full_heap, &timeline->output);
    return NULL;
}

static bool start_thread(struct umt_timeline *timeline, struct umt_error *err)
{
    int cause = umt_thread_start(&timeline->thread, write_until_closed, timeline);
    return !cause || umt_fail(err, "cannot start a thread: %s; check ulimit -u", strerror(cause));
}

struct umt_timeline *umt_timeline_open(const struct umt_driver *cu,
                                       const struct umt_timeline_options *options,
                                       struct umt_error *err)
{
    struct umt_timeline *timeline = umt_calloc(1, sizeof *timeline);
    timeline->cu = cu;
    timeline->options = *options;
    umt_mutex_init(&timeline->queue_mutex, UMT_RANK_LEAF);
    umt_mutex_init(&timeline->writing_mutex, UMT_RANK_TIMELINE_WRITING);
    if (umt_event_output_open(&timeline->output, options->path, err) && start_thread(timeline, err))
        return timeline;
    umt_event_output_close(&timeline->output, NULL);
    free(timeline);
    return NULL;
}

/* Gives up once nothing has been written since `since_ns` for that long: the GPU may be waiting for
 * the very thread that waits here. */
static void wait_for_backlog(struct umt_timeline *timeline, uint64_t backlog, uint64_t since_ns,
                             uint64_t patience_ns)
{
    const uint64_t added = timeline->added;
    while (timeline->written + backlog < added && umt_timeline_is_open(timeline)) {
        uint64_t progress_ns = timeline->progress_ns;
        if (umt_monotonic_ns() - UMT_MAX(progress_ns, since_ns) > patience_ns)
            return;
        usleep(BUSY_NAP_US);
    }
}

static void make_room(void *argument)
{
    event_queue *queue = argument;
    umt_vec_reserve(queue, queue->count + 1);
}

void umt_timeline_add_pending(struct umt_timeline *timeline,
                              const struct umt_pending_event *pending)
{
    bool waits = pending->event.type < UMT_EVENT_PAGING || pending->event.type > UMT_EVENT_DROPPED;
    bool added = timeline && !timeline->heap_is_full && !(waits && timeline->closed);
    if (added) {
        event_queue *list = waits ? &timeline->submitted : &timeline->from_cupti;
        umt_mutex_lock(&timeline->queue_mutex);
        added = list->count < list->capacity || umt_survive_full_heap(make_room, list);
        if (added) {
            umt_vec_push(list, *pending);
            list->items[list->count - 1].event.time_ns = umt_realtime_ns();
            timeline->added += waits;
        } else {
            timeline->heap_is_full = true;
        }
        umt_mutex_unlock(&timeline->queue_mutex);
    }
    if (!added)
        umt_pending_event_release(pending);
    else if (waits)
        wait_for_backlog(timeline, timeline->is_crowded ? CROWDED_BACKLOG_LIMIT : BACKLOG_LIMIT, 0,
                         BACKLOG_PATIENCE_NS);
}

void umt_timeline_add(struct umt_timeline *timeline, const struct umt_event *event)
{
    struct umt_pending_event pending = {.event = *event};
    if (event->type == UMT_EVENT_KERNEL_SPAN && event->kernel_span.name)
        pending.event.kernel_span.name = pending.owned = umt_strdup(event->kernel_span.name);
    else if (event->type == UMT_EVENT_NOTE || event->type == UMT_EVENT_MANAGED_REFUSAL ||
             event->type == UMT_EVENT_PHASE_BEGIN)
        pending.event.message.text = pending.owned = umt_strdup(event->message.text);
    umt_timeline_add_pending(timeline, &pending);
}

struct lines_of {
    struct umt_source_lines *lines;
    const struct umt_text *ptx;
};

static void read_lines(void *argument)
{
    const struct lines_of *job = argument;
    umt_source_lines_read(job->lines, job->ptx->chars, job->ptx->length, NULL);
}

void umt_timeline_add_source_lines(struct umt_timeline *timeline, const struct umt_text *ptx)
{
    if (!timeline)
        return;
    umt_mutex_lock(&timeline->writing_mutex);
    if (!timeline->heap_is_full &&
        !umt_survive_full_heap(read_lines,
                               &(struct lines_of){&timeline->output.line_counts.lines, ptx}))
        timeline->heap_is_full = true;
    umt_mutex_unlock(&timeline->writing_mutex);
}

void umt_timeline_attach(struct umt_timeline *timeline, struct umt_context *context)
{
    if (!timeline || !context->counters)
        return;
    umt_mutex_lock(&timeline->writing_mutex);
    umt_vec_push(&timeline->contexts, context);
    umt_mutex_unlock(&timeline->writing_mutex);
}

struct departure {
    struct umt_timeline *timeline;
    struct umt_context *context;
    bool anyway;
    size_t waiting; /* events that still need the context */
};

/* Only the thread that ends the context adds events of it, so none can come meanwhile. */
static void leave_context(void *argument)
{
    struct departure *departure = argument;
    struct umt_timeline *timeline = departure->timeline;
    umt_mutex_lock(&timeline->queue_mutex);
    event_queue later = timeline->submitted;
    timeline->submitted = (event_queue){0};
    umt_mutex_unlock(&timeline->queue_mutex);
    umt_vec_each (pending, &later)
        umt_vec_push(&timeline->batch, *pending);
    umt_vec_free(&later);
    struct umt_counters *counters = departure->context->counters;
    while (counters && umt_arrivals_collect(&timeline->arrivals, counters))
        continue;
    departure->waiting = 0;
    for (size_t i = timeline->next_in_batch; i < timeline->batch.count; i++) {
        struct umt_pending_event *pending = &timeline->batch.items[i];
        if (pending->watch.context == departure->context)
            departure->waiting +=
                !umt_pending_event_leave_context(pending, &timeline->arrivals, departure->anyway);
    }
}

/* Events are written in order, so the context's own may be held up by another's work. */
static void settle_events(struct umt_timeline *timeline, struct umt_context *context)
{
    struct departure departure = {timeline, context, .waiting = SIZE_MAX};
    for (uint64_t progress_ns = umt_monotonic_ns(); departure.waiting;) {
        size_t before = departure.waiting;
        departure.anyway = umt_monotonic_ns() - progress_ns > CLOSE_PATIENCE_NS;
        umt_mutex_lock(&timeline->writing_mutex);
        if (!umt_timeline_is_open(timeline))
            departure.waiting = 0;
        else if (!umt_survive_full_heap(leave_context, &departure))
            timeline->heap_is_full = true;
        umt_mutex_unlock(&timeline->writing_mutex);
        if (departure.waiting < before)
            progress_ns = umt_monotonic_ns();
        else
            usleep(IDLE_NAP_US);
    }
}

void umt_timeline_detach(struct umt_timeline *timeline, struct umt_context *context)
{
    if (!timeline)
        return;
    wait_for_backlog(timeline, 0, umt_monotonic_ns(), BACKLOG_PATIENCE_NS);
    settle_events(timeline, context);
    umt_mutex_lock(&timeline->writing_mutex);
    for (size_t i = timeline->contexts.count; i--;)
        if (timeline->contexts.items[i] == context)
            umt_vec_remove(&timeline->contexts, i);
    umt_mutex_unlock(&timeline->writing_mutex);
}

void umt_timeline_close(struct umt_timeline *timeline)
{
    if (!timeline)
        return;
    const uint64_t added = timeline->added;
    wait_for_backlog(timeline, 0, umt_monotonic_ns(), CLOSE_PATIENCE_NS);
    if (atomic_exchange(&timeline->closed, true))
        return;
    pthread_join(timeline->thread, NULL);
    if (timeline->heap_is_full)
        return;
    if (timeline->written >= added)
        write_end(timeline, false);
    else
        umt_event_output_close(&timeline->output,
                               "the GPU was still at work when the program ended");
}
