#include "recording/usage/peak.h"

#include <inttypes.h>

#include "recording/print.h"
#include "support/columns.h"
#include "support/size.h"

typedef UMT_VEC(struct umt_change) peak_rows;

static int largest_first(const void *left, const void *right)
{
    const struct umt_change *a = left, *b = right;
    if (a->bytes != b->bytes)
        return umt_falling(a->bytes, b->bytes);
    return umt_falling(b->alloc, a->alloc);
}

static const struct umt_peak *peak_of(const struct umt_history *history, enum umt_view view)
{
    return view == UMT_BY_ALLOCATION ? &history->peak_without_rest : &history->peak;
}

/* Changes with the same key make one row. */
static uint64_t key_of(const struct umt_summary *summary, enum umt_view view,
                       const struct umt_change *change)
{
    if (view == UMT_BY_ALLOCATION) /* what looked like pieces may have got two names */
        return change->alloc * summary->objects.count + change->object;
    if (view == UMT_BY_GROUP && !change->is_rest_of_pool)
        return 2 * summary->objects.items[change->object].group;
    return umt_change_owner(change);
}

static peak_rows rows_at_peak(const struct umt_summary *summary,
                              const struct umt_histories *histories, enum umt_view view)
{
    peak_rows rows = {0};
    struct umt_map numbers = {0}; /* by key, from 1 */
    umt_vec_each (history, &histories->processes) {
        if (view == UMT_BY_ALLOCATION) /* each process has its own ids */
            umt_map_free(&numbers);
        umt_vec_each (change, &history->changes) {
            if (change->call > peak_of(history, view)->call)
                break;
            if (view == UMT_BY_ALLOCATION && change->is_rest_of_pool)
                continue;
            uint64_t *number = umt_map_at(&numbers, key_of(summary, view, change));
            if (!*number || !rows.items) {
                umt_vec_push(&rows, *change);
                *number = rows.count;
                continue;
            }
            struct umt_change *row = &rows.items[*number - 1];
            row->bytes += change->bytes;
            row->unused_bytes += change->unused_bytes;
            row->allocations += change->allocations;
        }
    }
    umt_map_free(&numbers);
    umt_vec_sort(&rows, largest_first);
    while (rows.count && !rows.items[rows.count - 1].bytes)
        rows.count--;
    umt_vec_each (row, &rows)
        row->allocations += !row->allocations; /* it looked like a later piece */
    return rows;
}

static bool knows_use(const struct umt_summary *summary)
{
    return summary->run.probes != UMT_PROBES_OFF;
}

static void add_titles(struct umt_columns *table, const struct umt_summary *summary,
                       enum umt_view view)
{
    if (view != UMT_BY_GROUP)
        umt_columns_left(table, "object");
    umt_columns_left(table, "group");
    umt_columns_right(table, "size");
    umt_columns_right(table, "share");
    if (view != UMT_BY_ALLOCATION)
        umt_columns_right(table, "allocations");
    if (knows_use(summary))
        umt_columns_right(table, "unused");
    if (view != UMT_BY_GROUP && !umt_run_imported(&summary->run))
        umt_columns_left(table, "site");
    umt_columns_next_row(table);
}

static void add_row(struct umt_columns *table, const struct umt_summary *summary,
                    enum umt_view view, const struct umt_change *row, uint64_t peak_bytes)
{
    const struct umt_object_total *object = &summary->objects.items[row->object];
    char share[16];
    snprintf(share, sizeof share, "%.1f%%", 100 * (double)row->bytes / (double)peak_bytes);
    if (view != UMT_BY_GROUP)
        umt_columns_left(table, object->usage.name);
    umt_columns_left(table, summary->groups.items[object->group].name);
    umt_columns_size(table, row->bytes);
    umt_columns_right(table, share);
    if (view != UMT_BY_ALLOCATION)
        umt_columns_count(table, row->allocations);
    if (knows_use(summary))
        umt_columns_right(table, row->unused_bytes ? umt_size_label(row->unused_bytes).text : "-");
    if (view != UMT_BY_GROUP && *object->site)
        umt_columns_left(table, object->site);
    umt_columns_next_row(table);
}

/* Returns the size of the peak. */
static uint64_t print_moment(const struct umt_summary *summary,
                             const struct umt_histories *histories, enum umt_view view, FILE *out)
{
    struct umt_peak peak = {0};
    umt_vec_each (history, &histories->processes) {
        peak.bytes += peak_of(history, view)->bytes;
        peak.launches = peak_of(history, view)->launches;
    }
    fprintf(out, "Alive at %s peak", histories->processes.count > 1 ? "each process's" : "the");
    if (peak.bytes < summary->totals.peak_bytes)
        fprintf(out, " without the rest of pools, %s", umt_size_label(peak.bytes).text);
    if (histories->processes.count == 1 && peak.launches)
        fprintf(out, ", after launch %" PRIu64, peak.launches);
    else if (histories->processes.count == 1)
        fputs(", before any launch", out);
    fputs(":\n\n", out);
    return peak.bytes;
}

/* Returns the unused bytes. */
static uint64_t print_rows(const struct umt_summary *summary, const peak_rows *rows,
                           enum umt_view view, size_t most_rows, uint64_t peak_bytes, FILE *out)
{
    struct umt_columns table = {0};
    uint64_t shown = 0, more = 0, more_bytes = 0, rest_bytes = 0, unused_bytes = 0;
    const char *largest_pool = NULL;
    add_titles(&table, summary, view);
    umt_vec_each (row, rows) {
        unused_bytes += row->unused_bytes;
        if (row->is_rest_of_pool) {
            rest_bytes += row->bytes;
            if (!largest_pool)
                largest_pool = summary->objects.items[row->object].usage.name;
        } else if (!most_rows || shown++ < most_rows) {
            add_row(&table, summary, view, row, peak_bytes);
        } else {
            more++;
            more_bytes += row->bytes;
        }
    }
    umt_columns_print(&table, out);
    if (more)
        fprintf(out, "... and %" PRIu64 " more with %s; --top 0 lists all\n", more,
                umt_size_label(more_bytes).text);
    if (largest_pool)
        umt_print_line(out, "The rest of pools is %s (%.1f%%); %s has the most.",
                       umt_size_label(rest_bytes).text,
                       100 * (double)rest_bytes / (double)peak_bytes, largest_pool);
    return unused_bytes;
}

void umt_peak_print(const struct umt_summary *summary, const struct umt_histories *histories,
                    enum umt_view view, size_t most_rows, FILE *out)
{
    peak_rows rows = rows_at_peak(summary, histories, view);
    uint64_t unused = 0;
    umt_summary_print_head(summary, out);
    if (rows.count) {
        uint64_t peak_bytes = print_moment(summary, histories, view, out);
        unused = print_rows(summary, &rows, view, most_rows, peak_bytes, out);
    } else {
        fputs("No GPU memory is known.\n", out);
    }
    if (unused)
        fprintf(out,
                "\n%s is unused: around the peak, nothing touches it for %.0f%% of the GPU's time "
                "or more.\nAllocate it later or free it earlier, if the program allows.\n",
                umt_size_label(unused).text, 100 * UMT_UNUSED_SHARE);
    if (unused && summary->traced_share < 1)
        fputs("An untraced kernel is taken to use only what its parameters point into.\n", out);
    umt_summary_print_warnings(summary, out);
    umt_vec_free(&rows);
}

void umt_peak_json(const struct umt_summary *summary, const struct umt_histories *histories,
                   enum umt_view view, struct umt_json *json)
{
    peak_rows rows = rows_at_peak(summary, histories, view);
    umt_json_array(json, view == UMT_BY_ALLOCATION ? "allocations_at_peak" : "at_peak");
    umt_vec_each (row, &rows) {
        const struct umt_object_total *object = &summary->objects.items[row->object];
        umt_json_object(json, NULL);
        umt_json_string(json, "name", object->usage.name);
        umt_json_count(json, "bytes", row->bytes);
        if (knows_use(summary))
            umt_json_count(json, "unused_bytes", row->unused_bytes);
        umt_json_string(json, "group", summary->groups.items[object->group].name);
        umt_json_string(json, "kind", umt_memory_kind_name(object->kind));
        umt_json_string(json, "site", object->site);
        if (view != UMT_BY_ALLOCATION) {
            umt_json_string(json, "stack", object->stack);
            umt_json_count(json, "allocations", row->allocations);
            umt_json_bool(json, "rest_of_pool", row->is_rest_of_pool);
        }
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_vec_free(&rows);
}
