/* event_output.h: the file that complete events go to. One thread at a time.
 *
 * A failure ends the recording with a message, and later events are dropped: the program matters
 * more than its recording. */
#pragma once

#include "recording/writer.h"
#include "support/vec.h"
#include "tracker/line_counts.h"

struct umt_event_output {
    struct umt_writer *writer; /* NULL once it is closed */
    struct umt_line_counts line_counts;
    bool is_sampled;
    UMT_VEC(struct umt_page_use) smoothed; /* the latest launch's spans */
    uint64_t launches, spans, gpu_ns;      /* so far */
};

/* If `path` exists, this process's id goes before the extension. */
bool umt_event_output_open(struct umt_event_output *output, const char *path,
                           struct umt_error *err);
/* An `umt_event_sink`. */
void umt_event_output_write(void *receiver, const struct umt_event *event);
/* Writes the source lines' counts so far, then `last` unless it is NULL, and flushes. */
void umt_event_output_flush(struct umt_event_output *output, const struct umt_event *last);
/* `why_early` is NULL at the regular end. */
void umt_event_output_close(struct umt_event_output *output, const char *why_early);
