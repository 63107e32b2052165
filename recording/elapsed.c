#include "recording/elapsed.h"

#include "support/numbers.h"

/* Submissions ascend, so the union of the intervals needs only the latest end. */
static uint64_t add_work(struct umt_elapsed *elapsed, uint32_t stream, uint64_t submitted_ns,
                         uint64_t start_ns, uint64_t duration_ns)
{
    if (!duration_ns)
        return 0;
    uint64_t *stream_end = umt_map_at(&elapsed->stream_ends, stream);
    if (!start_ns)
        start_ns = UMT_MAX(submitted_ns, *stream_end);
    *stream_end = start_ns + duration_ns;
    /* A call that waits for its own work is stamped only once that has ended. */
    uint64_t from = UMT_MAX(UMT_MIN(submitted_ns, start_ns), elapsed->busy_until_ns);
    if (*stream_end <= from)
        return 0;
    elapsed->ns += *stream_end - from;
    elapsed->busy_until_ns = *stream_end;
    return *stream_end - from;
}

uint64_t umt_elapsed_add(struct umt_elapsed *elapsed, const struct umt_event *event)
{
    const struct umt_launch *launch = &event->launch;
    const struct umt_copy *copy = &event->copy;
    if (event->type == UMT_EVENT_LAUNCH)
        return add_work(elapsed, launch->stream, event->time_ns, launch->start_ns,
                        launch->duration_ns);
    if (event->type == UMT_EVENT_COPY)
        return add_work(elapsed, copy->stream, event->time_ns, copy->start_ns, copy->duration_ns);
    return 0;
}

void umt_elapsed_free(struct umt_elapsed *elapsed)
{
    umt_map_free(&elapsed->stream_ends);
}
