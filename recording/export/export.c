#include "recording/export/export.h"

#include "recording/summary_load.h"
#include "support/numbers.h"

bool umt_export_pass(struct umt_export *export, const struct umt_observer *observer,
                     struct umt_error *err)
{
    struct umt_summary_options options = export->options;
    options.observer = observer;
    umt_summary_free(&export->summary);
    return umt_summary_load(&export->summary, export->paths, export->path_count, &options, err);
}

const char *umt_paging_kind_name(enum umt_paging_kind kind)
{
    static const char *const names[] = {"to-device", "to-host",    "cpu-fault",  "gpu-fault",
                                        "thrashing", "throttling", "remote-map", "between-devices"};
    return names[kind - UMT_PAGING_TO_DEVICE];
}

const char *umt_paging_cause_name(const struct umt_paging *record)
{
    static const char *const names[][6] = {
        {"unknown", "user", "coherence", "prefetch", "eviction", "access-counters"},
        {"unknown", "read", "write", "atomic", "prefetch", "unknown"},
        {"unknown", "coherence", "thrashing", "policy", "out-of-memory", "eviction"},
    };
    size_t cause = record->flags < UMT_COUNT(names[0]) ? record->flags : 0;
    switch (record->kind) {
    case UMT_PAGING_THRASHING:
    case UMT_PAGING_THROTTLING:
        return "";
    case UMT_PAGING_CPU_FAULT:
    case UMT_PAGING_GPU_FAULT:
        return names[1][cause];
    case UMT_PAGING_REMOTE_MAP:
        return names[2][cause];
    default:
        return names[0][cause];
    }
}
