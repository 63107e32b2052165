#include "recording/print.h"

#include <inttypes.h>

#include "recording/demangle.h"
#include "support/columns.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

#define LINES_SHOWN 3

struct stat_column {
    const char *title;
    enum umt_stat stat;
    void (*add)(struct umt_columns *table, uint64_t value);
};

static const struct stat_column access_columns[] = {
    {"read", UMT_STAT_READ_BYTES, umt_columns_size},
    {"written", UMT_STAT_WRITTEN_BYTES, umt_columns_size},
    {"accesses", UMT_STAT_ACCESSES, umt_columns_count},
};

static const struct stat_column paging_columns[] = {
    {"faults", UMT_STAT_FAULTS, umt_columns_count},
    {"CPU faults", UMT_STAT_CPU_FAULTS, umt_columns_count},
    {"evictions", UMT_STAT_EVICTIONS, umt_columns_count},
    {"to GPU", UMT_STAT_H2D_BYTES, umt_columns_size},
    {"to host", UMT_STAT_D2H_BYTES, umt_columns_size},
    {"coherence", UMT_STAT_COHERENCE_MIGRATIONS, umt_columns_count},
};

struct printer {
    const struct umt_summary *summary;
    struct umt_columns table;
    bool probed;
};

static bool knows_accesses(const struct umt_summary *summary)
{
    const struct umt_totals *totals = &summary->totals;
    return summary->run.probes != UMT_PROBES_OFF && (totals->traced_launches || !totals->launches);
}

/* A profile does not say which counters were on, so one that counted nothing may have been off. */
static bool is_known(const struct umt_summary *summary, enum umt_stat stat)
{
    return summary->run.faults && (!*summary->run.profiler || summary->totals.stats.of[stat]);
}

static void add_stat(struct printer *printer, const struct stat_column *column,
                     const struct umt_stats *stats)
{
    if (stats)
        column->add(&printer->table, stats->of[column->stat]);
    else
        umt_columns_right(&printer->table, column->title);
}

/* Their titles, if `stats` is NULL. */
static void add_stats(struct printer *printer, const struct umt_stats *stats)
{
    for (size_t i = 0; knows_accesses(printer->summary) && i < UMT_COUNT(access_columns); i++)
        add_stat(printer, &access_columns[i], stats);
    for (size_t i = 0; i < UMT_COUNT(paging_columns); i++)
        if (is_known(printer->summary, paging_columns[i].stat))
            add_stat(printer, &paging_columns[i], stats);
}

static void add_size(struct umt_columns *table, uint64_t bytes, bool guessed)
{
    char *text = umt_format("%s%s", guessed ? "~" : "", umt_size_label(bytes).text);
    umt_columns_right(table, text);
    free(text);
}

/* The titles, if `usage` is NULL. */
static void add_usage(struct printer *printer, const struct umt_usage *usage, bool guessed)
{
    umt_columns_right(&printer->table, usage ? umt_size_label(usage->bytes.peak).text : "size");
    if (printer->probed && usage)
        add_size(&printer->table, usage->touched.peak, guessed);
    else if (printer->probed)
        umt_columns_right(&printer->table, "touched");
    add_stats(printer, usage ? &usage->stats : NULL);
}

static void add_object(struct printer *printer, const struct umt_object_total *object)
{
    struct umt_columns *table = &printer->table;
    umt_columns_left(table, object ? object->usage.name : "object");
    umt_columns_left(table, object ? printer->summary->groups.items[object->group].name : "group");
    add_usage(printer, object ? &object->usage : NULL, object && object->guessed);
    if (object && (object->is_pool || object->kind != UMT_MEMORY_DEVICE)) {
        char *site = umt_format("%s%s(%s)", object->site, *object->site ? " " : "",
                                object->is_pool ? "pool" : umt_memory_kind_name(object->kind));
        umt_columns_left(table, site);
        free(site);
    } else if (!umt_run_imported(&printer->summary->run)) {
        umt_columns_left(table, object ? object->site : "site");
    }
}

static void add_group(struct printer *printer, const struct umt_usage *group)
{
    umt_columns_left(&printer->table, group ? group->name : "group");
    add_usage(printer, group, false);
}

static void add_kernel(struct printer *printer, const struct umt_kernel_total *kernel)
{
    struct umt_columns *table = &printer->table;
    if (!kernel) {
        umt_columns_left(table, "kernel");
        umt_columns_right(table, "launches");
        umt_columns_right(table, "time");
        if (printer->probed)
            umt_columns_right(table, "working set");
        add_stats(printer, NULL);
        return;
    }
    char *name = umt_demangle(kernel->name, false);
    umt_columns_left(table, name);
    free(name);
    umt_columns_count(table, kernel->launches);
    umt_columns_right(table, kernel->seconds > 0 ? umt_duration_label(kernel->seconds).text : "-");
    if (printer->probed)
        add_size(table, kernel->working_set_bytes, *kernel->untraced);
    add_stats(printer, &kernel->stats);
    if (*kernel->untraced)
        umt_columns_left(table, "(untraced)");
}

/* The titles, if `index` is SIZE_MAX. */
static void add_row(struct printer *printer, enum umt_view view, size_t index)
{
    const struct umt_summary *summary = printer->summary;
    bool titles = index == SIZE_MAX;
    if (view == UMT_BY_OBJECT)
        add_object(printer, titles ? NULL : &summary->objects.items[index]);
    else if (view == UMT_BY_GROUP)
        add_group(printer, titles ? NULL : &summary->groups.items[index]);
    else
        add_kernel(printer, titles ? NULL : &summary->kernels.items[index]);
    umt_columns_next_row(&printer->table);
}

static void print_origin(const struct umt_summary *summary, FILE *out)
{
    const struct umt_run *run = &summary->run;
    umt_vec_each (process, &summary->processes) {
        const char *what =
            umt_run_imported(&process->run) ? "an imported log" : process->run.command;
        if (summary->processes.count == 1)
            umt_print_line(out, "%s: %s", process->path, what);
        else
            umt_print_line(out, "%s: rank %u, peak %s: %s", process->path, process->run.rank,
                           umt_size_label(process->totals.peak_bytes).text, what);
    }
    if (*run->profiler)
        umt_print_line(out, "Measured by %s on %s", run->profiler, *run->gpu ? run->gpu : "a GPU");
    if (!*run->backend)
        return;
    struct umt_text details = {0};
    umt_text_printf(&details, "%s back end", run->backend);
    if (run->budget_bytes)
        umt_text_printf(&details, ", budget %s", umt_size_label(run->budget_bytes).text);
    if (knows_accesses(summary) && run->sample_rate > 1)
        umt_text_printf(&details, ", counts sampled 1 in %u", run->sample_rate);
    umt_print_line(out, "Measured on %s, %s", *run->gpu ? run->gpu : "a GPU", details.chars);
    umt_text_free(&details);
}

static void print_totals(const struct umt_summary *summary, FILE *out)
{
    const struct umt_totals *totals = &summary->totals;
    bool knows_peak = summary->objects.count || !*summary->run.profiler;
    fprintf(out, "Peak %s", knows_peak ? umt_size_label(totals->peak_bytes).text : "unknown");
    if (totals->immovable_bytes)
        fprintf(out, " (%s immovable)", umt_size_label(totals->immovable_bytes).text);
    fprintf(out, ", %" PRIu64 " launch%s", totals->launches, totals->launches == 1 ? "" : "es");
    if (totals->seconds > 0)
        fprintf(out, ", %s in kernels and copies%s", umt_duration_label(totals->seconds).text,
                totals->traced_launches ? " with probes on" : "");
    if (*summary->run.backend && summary->run.probes != UMT_PROBES_OFF)
        fprintf(out, ", %.0f%% of kernel time traced", 100 * summary->traced_share);
    fputc('\n', out);
    if (*summary->run.backend)
        fprintf(out, "Managed requests: %" PRIu64 "\n", totals->managed_requests);
    if (summary->run.faults)
        fprintf(out, "%s migrated to the GPU, and %s to the host\n",
                umt_size_label(totals->stats.of[UMT_STAT_H2D_BYTES]).text,
                umt_size_label(totals->stats.of[UMT_STAT_D2H_BYTES]).text);
    if (is_known(summary, UMT_STAT_FAULTS))
        fprintf(out,
                "%" PRIu64 " GPU faults, %" PRIu64 " host-to-device coherence migrations, %" PRIu64
                " records dropped\n",
                totals->stats.of[UMT_STAT_FAULTS], totals->stats.of[UMT_STAT_COHERENCE_MIGRATIONS],
                totals->dropped_records);
}

static void print_lines(const struct umt_summary *summary, const size_t *order, size_t rows,
                        FILE *out)
{
    struct umt_columns table = {0};
    for (size_t row = 0; row < rows; row++) {
        const struct umt_object_total *object = &summary->objects.items[order[row]];
        for (size_t i = 0; i < UMT_MIN(object->line_count, LINES_SHOWN); i++) {
            char *place = umt_format("%s:%u", object->lines[i].file, object->lines[i].line);
            umt_columns_left(&table, i ? "" : object->usage.name);
            umt_columns_count(&table, object->lines[i].accesses);
            umt_columns_left(&table, place);
            umt_columns_next_row(&table);
            free(place);
        }
    }
    if (table.cells.count)
        fputs("\nThe source lines with the most accesses:\n", out);
    umt_columns_print(&table, out);
}

static void print_footnotes(const struct umt_summary *summary, enum umt_view view, FILE *out)
{
    bool guessed = false, has_pools = false;
    umt_vec_each (object, &summary->objects) {
        guessed |= object->guessed;
        has_pools |= object->is_pool;
    }
    if (guessed && view != UMT_BY_GROUP)
        fputs("~ All that an untraced kernel points to counts as touched.\n", out);
    if (has_pools && view != UMT_BY_KERNEL)
        fputs("A pool's size includes its parts; --at-peak counts each byte once.\n", out);
}

void umt_summary_print_head(const struct umt_summary *summary, FILE *out)
{
    print_origin(summary, out);
    print_totals(summary, out);
}

void umt_summary_print_warnings(const struct umt_summary *summary, FILE *out)
{
    struct umt_names warnings = {0};
    umt_summary_warnings(summary, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        fputs(i ? "" : "\n", out);
        umt_print_line(out, "Note: %s", warnings.names[i]);
    }
    umt_names_free(&warnings);
}

void umt_summary_print(const struct umt_summary *summary, enum umt_view view, size_t most_rows,
                       FILE *out)
{
    struct printer printer = {.summary = summary, .probed = summary->run.probes != UMT_PROBES_OFF};
    /* Of a profile without allocations, the kernels are all that there is to list. */
    if (!summary->objects.count && summary->kernels.count)
        view = UMT_BY_KERNEL;
    size_t count;
    size_t *order = umt_summary_ranking(summary, view, &count);
    size_t rows = most_rows ? UMT_MIN(most_rows, count) : count;
    umt_summary_print_head(summary, out);
    fputc('\n', out);
    add_row(&printer, view, SIZE_MAX);
    for (size_t row = 0; row < rows; row++)
        add_row(&printer, view, order[row]);
    umt_columns_print(&printer.table, out);
    if (rows < count)
        fprintf(out, "... and %zu more; --top 0 lists all\n", count - rows);
    if (view == UMT_BY_OBJECT)
        print_lines(summary, order, rows, out);
    print_footnotes(summary, view, out);
    umt_summary_print_warnings(summary, out);
    free(order);
}
