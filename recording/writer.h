/* writer.h: append events to a recording. A writer belongs to one thread at a time.
 *
 * It writes with write(2) alone, so a forked child that drops it leaves the file unharmed. After a
 * failure, such as a full disk, every call fails alike and what was written stays readable. */
#pragma once

#include "recording/events.h"
#include "support/error.h"

struct umt_writer;

/* Takes over `fd` and writes the header. `path` is for messages. */
struct umt_writer *umt_writer_open(int fd, const char *path, struct umt_error *err);
/* Closes the frame when it is full. */
bool umt_writer_add(struct umt_writer *writer, const struct umt_event *event,
                    struct umt_error *err);
/* Closes the frame now, if it holds anything. A live recorder calls it at least once a second. */
bool umt_writer_flush(struct umt_writer *writer, struct umt_error *err);
/* Flushes and frees. Accepts NULL. */
bool umt_writer_close(struct umt_writer *writer, struct umt_error *err);

/* Whether a launch with this `pages_id` will be written without a look at its pages. */
bool umt_writer_knows_pages(const struct umt_writer *writer, uint64_t pages_id);
