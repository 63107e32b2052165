#include "tracker/event_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "support/numbers.h"
#include "support/text.h"
#include "tracker/drain_spans.h"
#include "tracker/smoothing.h"

/* A launch of a few pages takes little room as it is. */
enum { SMOOTH_FROM_SPANS = 64 };

static struct umt_writer *create_recording(const char *wanted, struct umt_error *err)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const char *name = strrchr(wanted, '/'), *dot = strrchr(name ? name : wanted, '.');
    int stem = (int)(dot ? (size_t)(dot - wanted) : strlen(wanted));
    char *path = umt_strdup(wanted);
    int fd = open(path, flags, 0666);
    /* A process that replaced itself keeps its id, so that name too may be taken. */
    for (long id = getpid(); fd < 0 && errno == EEXIST; id += 1 << 22) {
        free(path);
        path = umt_format("%.*s.%ld%s", stem, wanted, id, wanted + stem);
        fd = open(path, flags, 0666);
    }
    if (fd < 0)
        umt_error_set(err, "cannot create %s: %s; choose another place with -o", path,
                      strerror(errno));
    struct umt_writer *writer = fd < 0 ? NULL : umt_writer_open(fd, path, err);
    free(path);
    return writer;
}

bool umt_event_output_open(struct umt_event_output *output, const char *path, struct umt_error *err)
{
    *output = (struct umt_event_output){.writer = create_recording(path, err)};
    return output->writer;
}

void umt_event_output_close(struct umt_event_output *output, const char *why_early)
{
    struct umt_writer *writer = output->writer;
    output->writer = NULL;
    if (writer && why_early)
        fprintf(stderr, "umtune: the recording ends early: %s\n", why_early);
    umt_writer_close(writer, NULL);
}

static void smooth(struct umt_event_output *output, struct umt_launch *launch)
{
    if (!output->is_sampled || umt_writer_knows_pages(output->writer, launch->pages_id))
        return;
    const size_t count = launch->page_count;
    const bool is_long = output->spans >= UMT_UNSMOOTHED_PAGES;
    output->spans += count;
    if (!is_long || count < SMOOTH_FROM_SPANS)
        return;
    umt_vec_reserve(&output->smoothed, count);
    launch->pages = memcpy(output->smoothed.items, launch->pages, count * sizeof *launch->pages);
    umt_smooth_spans(output->smoothed.items, count, &output->line_counts.live);
}

void umt_event_output_write(void *receiver, const struct umt_event *event)
{
    struct umt_event_output *output = receiver;
    if (event->type == UMT_EVENT_RUN) {
        output->is_sampled = event->run.probes == UMT_PROBES_PAGES;
    } else if (event->type == UMT_EVENT_LAUNCH) {
        output->launches++;
        output->gpu_ns += event->launch.duration_ns;
    } else if (event->type == UMT_EVENT_COPY) {
        output->gpu_ns += event->copy.duration_ns;
    }
    if (!output->writer)
        return;
    umt_line_counts_add(&output->line_counts, event);
    struct umt_event written = *event;
    if (event->type == UMT_EVENT_LAUNCH)
        smooth(output, &written.launch);
    struct umt_error err;
    if (!umt_writer_add(output->writer, &written, &err))
        umt_event_output_close(output, err.message);
}

static void write_now(void *output, const struct umt_event *event)
{
    struct umt_event stamped = *event;
    stamped.time_ns = umt_realtime_ns();
    umt_event_output_write(output, &stamped);
}

void umt_event_output_flush(struct umt_event_output *output, const struct umt_event *last)
{
    umt_line_counts_emit(&output->line_counts, write_now, output);
    if (last)
        write_now(output, last);
    struct umt_error err;
    if (output->writer && !umt_writer_flush(output->writer, &err))
        umt_event_output_close(output, err.message);
}
