/* import.h: turn what another tool wrote into a recording. docs/import.md gives the formats.
 *
 * Each writes all events, from the run to the end. `encoding` is NULL for UTF-8. */
#pragma once

#include "recording/writer.h"

enum umt_file_kind {
    UMT_FILE_LOG,
    UMT_FILE_DATABASE,
    UMT_FILE_PACKED_DATABASE,
    UMT_FILE_NSIGHT_REPORT
};

/* Whatever is nothing else, or cannot be read, counts as a log. */
enum umt_file_kind umt_file_kind_of(const char *path);

/* Rows of op, object, offset and bytes. */
bool umt_import_log(const char *log_path, const char *encoding, struct umt_writer *writer,
                    struct umt_error *err);
/* Rows of address and time, with a table of the objects' ranges. */
bool umt_import_addresses(const char *log_path, const char *objects_path, const char *encoding,
                          struct umt_writer *writer, struct umt_error *err);

/* `pid` picks one process; with 0, all go into the recording. Opens libsqlite3. */
bool umt_import_nsight(const char *path, uint64_t pid, struct umt_writer *writer,
                       struct umt_error *err);
