/* builder.h: make a recording from the rows of a log.
 *
 * A log has no threads or durations. Each allocation gets addresses of its own from a 2 MiB
 * boundary, and a row counts as a coalesced sweep of 4-byte accesses. */
#pragma once

#include "recording/import/table.h"
#include "recording/writer.h"

enum umt_log_op {
    UMT_LOG_READ, /* these three as in enum umt_access_kind */
    UMT_LOG_WRITE,
    UMT_LOG_ATOMIC,
    UMT_LOG_CPU_READ,
    UMT_LOG_CPU_WRITE,
    UMT_LOG_ALLOC,
    UMT_LOG_FREE,
    UMT_LOG_LAUNCH,
};

struct umt_log_row {
    enum umt_log_op op;
    const char *object, *group;
    uint64_t offset, bytes;
    uint64_t count; /* how often the GPU made this access */
};

struct umt_builder;

/* Shows a progress bar for `log`. Each failure goes to `err`, with the log's present line. */
struct umt_builder *umt_builder_open(struct umt_writer *writer, const struct umt_table *log,
                                     struct umt_error *err);
bool umt_builder_add(struct umt_builder *builder, const struct umt_log_row *row);
/* Frees it. Returns whether it has ended the recording, which it does if the log `is_whole`. */
bool umt_builder_close(struct umt_builder *builder, bool is_whole);
