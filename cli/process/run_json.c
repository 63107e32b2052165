#include "cli/process/run_json.h"

#include "cli/common/scenario.h"
#include "support/json.h"

/* The peak that --oversubscribe goes by: for one GPU, and in whole blocks. */
static uint64_t fitting_budget(const struct umt_call *call, const struct umt_outcome *outcome)
{
    struct umt_trace *trace =
        outcome->output.files.count ? umt_outcome_sizes(outcome, call, NULL) : NULL;
    uint64_t bytes = trace ? umt_trace_peak_bytes(trace) : 0;
    umt_trace_free(trace);
    return bytes;
}

void umt_run_print_json(const struct umt_call *call, const struct umt_settings *settings,
                        const struct umt_outcome *outcome, FILE *out)
{
    const struct umt_summary *summary = &outcome->summary;
    struct umt_json json = {.out = out};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_string(&json, "backend", umt_backend_name(settings->backend));
    umt_json_count(&json, "budget_bytes",
                   settings->budget_bytes ? settings->budget_bytes : summary->run.budget_bytes);
    umt_json_count(&json, "peak_bytes", summary->totals.peak_bytes);
    umt_json_count(&json, "fitting_budget_bytes", fitting_budget(call, outcome));
    umt_json_count(&json, "device_peak_bytes", summary->end.device_peak_bytes);
    umt_json_count(&json, "host_peak_bytes", summary->end.host_peak_bytes);
    umt_json_count(&json, "ballast_bytes", summary->end.ballast_bytes);
    umt_json_count(&json, "h2d_bytes", summary->end.h2d_bytes);
    umt_json_count(&json, "d2h_bytes", summary->end.d2h_bytes);
    umt_json_number(&json, "seconds", summary->totals.seconds);
    umt_json_number(&json, "elapsed_seconds", summary->totals.elapsed_seconds);
    umt_json_number(&json, "kernel_seconds", summary->totals.kernel_seconds);
    umt_json_number(&json, "copy_seconds", summary->totals.copy_seconds);
    umt_json_number(&json, "wall_seconds", outcome->result.wall_seconds);
    umt_json_count(&json, "launches", summary->totals.launches);
    umt_json_count(&json, "processes", summary->processes.count);
    umt_json_count(&json, "managed_requests", summary->totals.managed_requests);
    umt_json_bool(&json, "probes", settings->probes);
    umt_json_bool(&json, "dry_run", settings->dry_run);
    umt_json_bool(&json, "complete", summary->complete);
    umt_json_bool(&json, "stopped", summary->end.stopped);
    umt_json_bool(&json, "timed_out", outcome->result.timed_out);
    umt_json_integer(&json, "exit_status", outcome->result.status);
    umt_json_array(&json, "recordings");
    for (size_t i = 0; settings->output && i < outcome->output.files.count; i++)
        umt_json_string(&json, NULL, outcome->output.files.items[i]);
    umt_json_end(&json);
    umt_json_end(&json);
}
