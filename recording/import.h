/* import.h: turn another tool's access log into a recording.
 *
 * A log has no addresses, threads or times. Each allocation gets addresses of its own from a 2 MiB
 * boundary, and a row counts as a coalesced sweep of 4-byte accesses. */
#pragma once

#include "recording/writer.h"

/* Writes all events, from the run to the end. Shows a progress bar. */
bool umt_import_log(const char *log_path, struct umt_writer *writer, struct umt_error *err);
