/* csv.c: tidy tables, with a row for each observation and whole numbers in plain digits. */
#include <inttypes.h>

#include "recording/demangle.h"
#include "recording/export/export.h"
#include "support/numbers.h"
#include "support/text.h"

struct csv {
    FILE *out;
    UMT_VEC(char *) kernels; /* demangled, as they are needed */
    umt_stretches stretches;
};

/* Every row begins with its source, so every later cell begins with a comma. */
static void begin_row(const struct csv *csv)
{
    fputs("\nmeasured", csv->out);
}

static void put_count(const struct csv *csv, uint64_t count)
{
    fprintf(csv->out, ",%" PRIu64, count);
}

/* A spreadsheet would run a cell that begins like a formula; an apostrophe keeps it text. */
static void put_text(const struct csv *csv, const char *text)
{
    char first = text[strspn(text, " ")];
    bool quoted = strpbrk(text, ",;\"\t\r\n");
    fputs(quoted ? ",\"" : ",", csv->out);
    if (first && strchr("=+-@\t\r\n", first))
        fputc('\'', csv->out);
    while (*text) {
        size_t length = umt_utf8_length(text);
        if (*text == '"')
            fputc('"', csv->out);
        fwrite(length ? text : "\xef\xbf\xbd", 1, length ? length : 3, csv->out);
        text += length ? length : 1;
    }
    fputs(quoted ? "\"" : "", csv->out);
}

static void put_kernel(struct csv *csv, const struct umt_scan *scan, size_t kernel)
{
    while (kernel != UMT_NO_KERNEL && csv->kernels.count <= kernel)
        umt_vec_push(&csv->kernels,
                     umt_demangle(scan->summary->kernels.items[csv->kernels.count].name, false));
    put_text(csv, kernel == UMT_NO_KERNEL ? "" : csv->kernels.items[kernel]);
}

#define PLACE_TITLES ",object,group,allocation,offset,bytes"

static void put_place(const struct csv *csv, const struct umt_scan *scan,
                      const struct umt_alloc *alloc, uint64_t address, uint64_t bytes)
{
    if (alloc) {
        const struct umt_object_total *object = umt_scan_object(scan, alloc);
        put_text(csv, object->usage.name);
        put_text(csv, scan->summary->groups.items[object->group].name);
        put_count(csv, alloc->id);
        put_count(csv, address - alloc->address);
    } else {
        fputs(",,,,", csv->out);
    }
    put_count(csv, bytes);
}

#define LAUNCH_TITLES "source,rank,launch,kernel"

static void begin_launch_row(struct csv *csv, const struct umt_scan *scan)
{
    begin_row(csv);
    put_count(csv, scan->process->run.rank);
    put_count(csv, scan->launches);
    put_kernel(csv, scan, scan->kernel);
}

static void put_stat_titles(const struct csv *csv, enum umt_stat end)
{
    for (enum umt_stat stat = 0; stat < end; stat++)
        put_text(csv, umt_stat_name(stat));
}

static void put_stats(const struct csv *csv, const struct umt_stats *stats, enum umt_stat end)
{
    for (enum umt_stat stat = 0; stat < end; stat++)
        put_count(csv, stats->of[stat]);
}

static void put_objects(const struct csv *csv, const struct umt_summary *summary)
{
    fputs("source,object,group,site,kind,allocations,bytes,touched_bytes", csv->out);
    put_stat_titles(csv, umt_stats_known(&summary->run));
    umt_vec_each (object, &summary->objects) {
        begin_row(csv);
        put_text(csv, object->usage.name);
        put_text(csv, summary->groups.items[object->group].name);
        put_text(csv, object->site);
        put_text(csv, umt_memory_kind_name(object->kind));
        put_count(csv, object->allocations);
        put_count(csv, object->usage.bytes.peak);
        put_count(csv, object->usage.touched.peak);
        put_stats(csv, &object->usage.stats, umt_stats_known(&summary->run));
    }
}

static void put_page(void *context, const struct umt_scan *scan, const struct umt_stretch *stretch,
                     const struct umt_stats *stats)
{
    struct csv *csv = context;
    begin_launch_row(csv, scan);
    put_place(csv, scan, stretch->alloc, stretch->address, stretch->bytes);
    put_stats(csv, stats, UMT_STAT_COPIED_IN_BYTES);
}

static void put_launch(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    struct csv *csv = context;
    if (event->type != UMT_EVENT_LAUNCH)
        return;
    begin_launch_row(csv, scan);
    put_count(csv, event->launch.stream);
    put_count(csv, event->time_ns - UMT_MIN(event->time_ns, scan->process->first_ns));
    put_count(csv, event->launch.duration_ns);
    put_count(csv, scan->working_set_bytes);
    put_count(csv, scan->live.bytes);
}

static void put_accesses(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    static const char *const ops[] = {"read", "write", "atomic"};
    struct csv *csv = context;
    for (size_t i = 0; event->type == UMT_EVENT_ACCESSES && i < event->accesses.count; i++) {
        const struct umt_access *access = &event->accesses.items[i];
        umt_live_split(&scan->live, access->address, access->bytes, &csv->stretches);
        umt_vec_each (stretch, &csv->stretches) {
            begin_launch_row(csv, scan);
            put_count(csv, access->offset_ns);
            put_text(csv, ops[access->kind]);
            put_place(csv, scan, stretch->alloc, stretch->address, stretch->bytes);
        }
    }
}

static void put_paging(void *context, const struct umt_scan *scan,
                       const struct umt_attributed *paging)
{
    struct csv *csv = context;
    begin_row(csv);
    put_count(csv, scan->process->run.rank);
    if (paging->timed)
        fprintf(csv->out, ",%" PRId64, (int64_t)(paging->time_ns - scan->process->first_ns));
    else
        put_text(csv, "");
    put_kernel(csv, scan, paging->kernel);
    put_text(csv, umt_paging_kind_name(paging->record->kind));
    put_text(csv, umt_paging_cause_name(paging->record));
    put_place(csv, scan, paging->alloc, paging->address, paging->bytes);
    put_count(csv, paging->stats.of[UMT_STAT_FAULTS]);
}

/* Writes the titles of a table whose rows come during the pass. */
static struct umt_observer begin_table(struct csv *csv, enum umt_export_table table)
{
    struct umt_observer observer = {.context = csv};
    if (table == UMT_CSV_PAGES) {
        fputs(LAUNCH_TITLES PLACE_TITLES, csv->out);
        put_stat_titles(csv, UMT_STAT_COPIED_IN_BYTES);
        observer.page = put_page;
    } else if (table == UMT_CSV_ACCESSES) {
        fputs(LAUNCH_TITLES ",time_ns,op" PLACE_TITLES, csv->out);
        observer.event = put_accesses;
    } else if (table == UMT_CSV_LAUNCHES) {
        fputs(LAUNCH_TITLES ",stream,time_ns,duration_ns,working_set_bytes,live_bytes", csv->out);
        observer.event = put_launch;
    } else if (table == UMT_CSV_FAULTS) {
        fputs("source,rank,time_ns,kernel,kind,cause" PLACE_TITLES ",faults", csv->out);
        observer.paging = put_paging;
    }
    return observer;
}

/* An empty table would pass for a program without any such event. */
static bool check_recorded(const struct umt_run *run, enum umt_export_table table,
                           struct umt_error *err)
{
    if (table == UMT_CSV_PAGES && run->probes == UMT_PROBES_OFF)
        return umt_fail(err, "the recording has no pages, as probes were off; record again "
                             "without --faults, or add --probes");
    if (table == UMT_CSV_ACCESSES && run->probes != UMT_PROBES_EXACT)
        return umt_fail(err, "the recording has no single accesses; record again with --exact, or "
                             "export --table pages");
    if (table == UMT_CSV_FAULTS && !run->faults)
        return umt_fail(err, "the recording has no faults; record again with --faults, or get "
                             "predicted ones from `umtune predict`");
    return true;
}

bool umt_export_csv(struct umt_export *export, enum umt_export_table table, struct umt_error *err)
{
    struct csv csv = {.out = export->out};
    struct umt_observer observer = begin_table(&csv, table);
    bool ok =
        umt_export_pass(export, &observer, err) && check_recorded(&export->summary.run, table, err);
    if (ok && table == UMT_CSV_OBJECTS)
        put_objects(&csv, &export->summary);
    fputs(ok || table != UMT_CSV_OBJECTS ? "\n" : "", csv.out);
    umt_vec_each (name, &csv.kernels)
        free(*name);
    umt_vec_free(&csv.kernels);
    umt_vec_free(&csv.stretches);
    return ok;
}
