/* export.h: recordings in the forms that other tools read. docs/report.md describes each.
 *
 * The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "recording/scan_state.h"

struct umt_export {
    const char *const *paths;
    size_t path_count;
    struct umt_summary_options options; /* without an observer */
    FILE *out;
    struct umt_summary summary; /* of the latest pass; the caller frees it in any case */
};

enum umt_export_table {
    UMT_CSV_OBJECTS,
    UMT_CSV_PAGES,
    UMT_CSV_ACCESSES,
    UMT_CSV_FAULTS,
    UMT_CSV_LAUNCHES
};

bool umt_export_csv(struct umt_export *export, enum umt_export_table table, struct umt_error *err);
/* Chrome's JSON trace format, which Perfetto opens. */
bool umt_export_perfetto(struct umt_export *export, struct umt_error *err);
/* JSON: `show`'s, and the run cut into equal periods, for plots. Its size is bounded by the number
 * of objects and kernels, however long the run. */
bool umt_export_timeline(struct umt_export *export, struct umt_error *err);

/* What the exporters share. */

/* Reads all recordings once more, into `summary`. `observer` may be NULL. */
bool umt_export_pass(struct umt_export *export, const struct umt_observer *observer,
                     struct umt_error *err);
const char *umt_paging_kind_name(enum umt_paging_kind kind);
/* A migration's or a remote mapping's cause, or a fault's kind of access; "" if it has none. */
const char *umt_paging_cause_name(const struct umt_paging *record);
