/* perfetto.c: a process for each recording, with a track for each stream.
 *
 * Where a recording does not know when work began, that stands at its submission, or at the end of
 * what came before it on its stream. */
#include "recording/demangle.h"
#include "recording/export/export.h"
#include "support/json.h"
#include "support/numbers.h"
#include "support/text.h"

/* What work of unknown length is drawn as, so that it can be seen. */
#define NOMINAL_NS 1000

enum track { TRACK_PHASES = 1, TRACK_MEMORY, TRACK_PAGING, FIRST_STREAM_TRACK };

struct trace {
    struct umt_json json;
    size_t process;             /* from 1 */
    uint64_t origin_ns, now_ns; /* the recordings' first time; and the latest, counted from it */
    struct umt_map stream_ends;
    UMT_VEC(char *) kernels; /* demangled, as they are defined */
    size_t open_phases;
};

/* Leaves the event's arguments open. Each process has thread numbers of its own. */
static void begin_event(struct trace *trace, const char *phase, const char *name, uint64_t track,
                        uint64_t time_ns, uint64_t duration_ns)
{
    struct umt_json *json = &trace->json;
    umt_json_object(json, NULL);
    umt_json_string(json, "ph", phase);
    umt_json_string(json, "name", name);
    umt_json_count(json, "pid", trace->process);
    umt_json_count(json, "tid", trace->process * 100000 + track);
    umt_json_number(json, "ts", (double)time_ns / 1000);
    if (duration_ns)
        umt_json_number(json, "dur", (double)duration_ns / 1000);
    umt_json_object(json, "args");
}

static void end_event(struct trace *trace)
{
    umt_json_end(&trace->json);
    umt_json_end(&trace->json);
}

static void put_name(struct trace *trace, const char *what, uint64_t track, const char *name)
{
    begin_event(trace, "M", what, track, 0, 0);
    umt_json_string(&trace->json, "name", name);
    end_event(trace);
}

static void end_phase(struct trace *trace)
{
    trace->open_phases--;
    begin_event(trace, "E", "", TRACK_PHASES, trace->now_ns, 0);
    end_event(trace);
}

static void end_process(struct trace *trace)
{
    while (trace->open_phases)
        end_phase(trace);
    umt_map_free(&trace->stream_ends);
}

static void begin_process(struct trace *trace, const struct umt_scan *scan)
{
    end_process(trace);
    trace->process = scan->summary->processes.count;
    trace->now_ns = 0;
    char *name = umt_format("%s (%s)", scan->process->path,
                            umt_run_imported(&scan->process->run) ? "no times" : "measured");
    put_name(trace, "process_name", 0, name);
    free(name);
    put_name(trace, "thread_name", TRACK_PHASES, "phases");
    put_name(trace, "thread_name", TRACK_MEMORY, "allocations");
    put_name(trace, "thread_name", TRACK_PAGING, "paging");
}

static uint64_t since_origin(const struct trace *trace, uint64_t time_ns)
{
    return time_ns - UMT_MIN(time_ns, trace->origin_ns);
}

static void begin_work(struct trace *trace, const struct umt_scan *scan, const char *name,
                       uint32_t stream, uint64_t start_ns, uint64_t duration_ns)
{
    uint64_t *end = umt_map_at(&trace->stream_ends, stream);
    uint64_t track = FIRST_STREAM_TRACK + (uint64_t)stream;
    if (!*end) {
        char *title = umt_format("stream %u", stream);
        put_name(trace, "thread_name", track, title);
        free(title);
    }
    /* The nanosecond between keeps rounding from making neighbours overlap. */
    uint64_t start = UMT_MAX(start_ns ? since_origin(trace, start_ns) : trace->now_ns, *end);
    uint64_t length = duration_ns ? duration_ns : NOMINAL_NS;
    *end = start + length + 1;
    if (umt_run_imported(&scan->process->run))
        trace->now_ns = *end;
    begin_event(trace, "X", name, track, start, length);
    umt_json_bool(&trace->json, "timed", duration_ns);
}

static void put_launch(struct trace *trace, const struct umt_scan *scan,
                       const struct umt_launch *launch)
{
    begin_work(trace, scan, trace->kernels.items[scan->kernel], launch->stream, launch->start_ns,
               launch->duration_ns);
    umt_json_count(&trace->json, "launch", scan->launches);
    umt_json_count(&trace->json, "working_set_bytes", scan->working_set_bytes);
    umt_json_bool(&trace->json, "probed", launch->flags & UMT_LAUNCH_PROBED);
    end_event(trace);
}

static void put_object(struct trace *trace, const struct umt_scan *scan, const char *key,
                       const struct umt_alloc *alloc)
{
    if (alloc)
        umt_json_string(&trace->json, key, umt_scan_object(scan, alloc)->usage.name);
}

static void put_copy(struct trace *trace, const struct umt_scan *scan, const struct umt_copy *copy)
{
    begin_work(trace, scan, copy->source ? "copy" : "memset", copy->stream, copy->start_ns,
               copy->duration_ns);
    umt_json_count(&trace->json, "bytes", copy->bytes);
    put_object(trace, scan, "from", umt_live_at(&scan->live, copy->source));
    put_object(trace, scan, "to", umt_live_at(&scan->live, copy->destination));
    end_event(trace);
}

/* `alloc` is NULL for a free. */
static void put_memory(struct trace *trace, const struct umt_scan *scan,
                       const struct umt_alloc *alloc)
{
    if (alloc) {
        begin_event(trace, "i", umt_scan_object(scan, alloc)->usage.name, TRACK_MEMORY,
                    trace->now_ns, 0);
        umt_json_count(&trace->json, "bytes", alloc->bytes);
        end_event(trace);
    }
    begin_event(trace, "C", "live", 0, trace->now_ns, 0);
    umt_json_count(&trace->json, "bytes", scan->live.bytes);
    end_event(trace);
}

static void name_new_kernels(struct trace *trace, const struct umt_summary *summary)
{
    while (trace->kernels.count < summary->kernels.count)
        umt_vec_push(&trace->kernels,
                     umt_demangle(summary->kernels.items[trace->kernels.count].name, false));
}

static void put_event(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    struct trace *trace = context;
    if (trace->process != scan->summary->processes.count)
        begin_process(trace, scan);
    name_new_kernels(trace, scan->summary);
    uint64_t time_ns = since_origin(trace, event->time_ns);
    if (event->type != UMT_EVENT_PAGING && event->type != UMT_EVENT_KERNEL_SPAN)
        trace->now_ns = UMT_MAX(trace->now_ns, time_ns);

    if (event->type == UMT_EVENT_LAUNCH) {
        put_launch(trace, scan, &event->launch);
    } else if (event->type == UMT_EVENT_COPY) {
        put_copy(trace, scan, &event->copy);
    } else if (event->type == UMT_EVENT_ALLOC || event->type == UMT_EVENT_FREE) {
        put_memory(trace, scan, event->type == UMT_EVENT_ALLOC ? &event->alloc : NULL);
    } else if (event->type == UMT_EVENT_PHASE_BEGIN) {
        trace->open_phases++;
        begin_event(trace, "B", event->message.text, TRACK_PHASES, trace->now_ns, 0);
        end_event(trace);
    } else if (event->type == UMT_EVENT_PHASE_END && trace->open_phases) {
        end_phase(trace);
    }
}

/* Instants, as the records of one batch overlap. */
static void put_paging(void *context, const struct umt_scan *scan,
                       const struct umt_attributed *paging)
{
    struct trace *trace = context;
    begin_event(trace, "i", umt_paging_kind_name(paging->record->kind), TRACK_PAGING,
                since_origin(trace, paging->time_ns), 0);
    put_object(trace, scan, "object", paging->alloc);
    if (paging->alloc)
        umt_json_count(&trace->json, "offset", paging->address - paging->alloc->address);
    umt_json_count(&trace->json, "bytes", paging->bytes);
    umt_json_string(&trace->json, "cause", umt_paging_cause_name(paging->record));
    umt_json_bool(&trace->json, "timed", paging->timed);
    end_event(trace);
}

bool umt_export_perfetto(struct umt_export *export, struct umt_error *err)
{
    if (!umt_export_pass(export, NULL, err))
        return false;
    struct trace trace = {.json.out = export->out, .origin_ns = UINT64_MAX};
    umt_vec_each (process, &export->summary.processes)
        if (process->first_ns)
            trace.origin_ns = UMT_MIN(trace.origin_ns, process->first_ns);
    struct umt_observer observer = {.context = &trace, .event = put_event, .paging = put_paging};
    umt_json_object(&trace.json, NULL);
    umt_json_array(&trace.json, "traceEvents");
    bool ok = umt_export_pass(export, &observer, err);
    end_process(&trace);
    umt_json_end(&trace.json);
    umt_json_end(&trace.json);
    umt_vec_each (name, &trace.kernels)
        free(*name);
    umt_vec_free(&trace.kernels);
    return ok;
}
