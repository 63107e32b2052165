/* log.h: the rows of an access log, as tools, people and spreadsheets write it.
 *
 * The header names the columns op, object, offset, bytes and perhaps group, in any order and case,
 * among any others. It also gives the delimiter. Titles above it, # comments and empty rows are
 * passed over. Without a header, the columns stand in that order. */
#pragma once

#include <stdint.h>

#include "support/error.h"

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

/* Its strings last until the next row. */
struct umt_log_row {
    enum umt_log_op op;
    const char *object, *group;
    uint64_t offset, bytes;
};

struct umt_log;

struct umt_log *umt_log_open(const char *path, struct umt_error *err);
/* Returns 1 and fills *row, 0 at the end, or -1 and fills *err. */
int umt_log_next(struct umt_log *log, struct umt_log_row *row, struct umt_error *err);
/* Puts the path and the latest row's line before the message. Returns false. */
bool umt_log_blame(const struct umt_log *log, struct umt_error *err);
double umt_log_share_read(const struct umt_log *log);
/* Accepts NULL. */
void umt_log_close(struct umt_log *log);
