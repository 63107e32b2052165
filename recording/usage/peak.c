#include "recording/usage/peak.h"

#include <inttypes.h>

#include "recording/print.h"
#include "support/columns.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

/* In a row, `object` is a group if that is the view. */
typedef UMT_VEC(struct umt_change) peak_rows;

static int largest_first(const void *left, const void *right)
{
    const struct umt_change *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->object > b->object) - (a->object < b->object);
}

static peak_rows rows_at_peak(const struct umt_summary *summary,
                              const struct umt_histories *histories, enum umt_view view)
{
    peak_rows rows = {0};
    bool by_group = view == UMT_BY_GROUP;
    for (size_t i = 0; i < (by_group ? summary->groups.count : summary->objects.count); i++)
        umt_vec_push(&rows, (struct umt_change){.object = i});
    umt_vec_each (history, &histories->processes)
        umt_vec_each (change, &history->changes) {
            if (change->call > history->peak.call || !rows.items)
                break;
            size_t group = summary->objects.items[change->object].group;
            struct umt_change *row = &rows.items[by_group ? group : change->object];
            row->bytes += change->bytes;
            row->unused_bytes += change->unused_bytes;
            row->allocations += change->allocations;
        }
    umt_vec_sort(&rows, largest_first);
    while (rows.count && !rows.items[rows.count - 1].bytes)
        rows.count--;
    return rows;
}

static bool knows_use(const struct umt_summary *summary)
{
    return summary->run.probes != UMT_PROBES_OFF;
}

static void add_titles(struct umt_columns *table, const struct umt_summary *summary,
                       enum umt_view view)
{
    if (view == UMT_BY_OBJECT)
        umt_columns_left(table, "object");
    umt_columns_left(table, "group");
    umt_columns_right(table, "size");
    umt_columns_right(table, "share");
    umt_columns_right(table, "allocations");
    if (knows_use(summary))
        umt_columns_right(table, "unused");
    if (view == UMT_BY_OBJECT && !umt_run_imported(&summary->run))
        umt_columns_left(table, "site");
    umt_columns_next_row(table);
}

static bool is_pool(const struct umt_histories *histories, size_t object)
{
    umt_vec_each (history, &histories->processes)
        if (umt_map_find(&history->pools, object))
            return true;
    return false;
}

static void add_row(struct umt_columns *table, const struct umt_summary *summary,
                    const struct umt_histories *histories, enum umt_view view,
                    const struct umt_change *row)
{
    const struct umt_object_total *object =
        view == UMT_BY_OBJECT ? &summary->objects.items[row->object] : NULL;
    char share[16];
    snprintf(share, sizeof share, "%.1f%%",
             100 * (double)row->bytes / (double)summary->totals.peak_bytes);
    if (object) {
        char *name = umt_format(is_pool(histories, row->object) ? "%s (rest of pool)" : "%s",
                                object->usage.name);
        umt_columns_left(table, name);
        free(name);
    }
    umt_columns_left(table, summary->groups.items[object ? object->group : row->object].name);
    umt_columns_size(table, row->bytes);
    umt_columns_right(table, share);
    umt_columns_count(table, row->allocations);
    if (knows_use(summary))
        umt_columns_right(table, row->unused_bytes ? umt_size_label(row->unused_bytes).text : "-");
    if (object && *object->site)
        umt_columns_left(table, object->site);
    umt_columns_next_row(table);
}

void umt_peak_print(const struct umt_summary *summary, const struct umt_histories *histories,
                    enum umt_view view, size_t most_rows, FILE *out)
{
    peak_rows rows = rows_at_peak(summary, histories, view);
    size_t shown = most_rows ? UMT_MIN(most_rows, rows.count) : rows.count;
    umt_summary_print_head(summary, out);
    if (!rows.count)
        fputs("No GPU memory is known.\n", out);
    else if (histories->processes.count > 1)
        fputs("Alive at each process's peak:\n\n", out);
    else if (!histories->processes.items->peak.launches)
        fputs("Alive at the peak, before any launch:\n\n", out);
    else
        fprintf(out, "Alive at the peak, after launch %" PRIu64 ":\n\n",
                histories->processes.items->peak.launches);
    struct umt_columns table = {0};
    uint64_t rest = 0, unused = 0;
    if (rows.count)
        add_titles(&table, summary, view);
    for (size_t i = 0; i < rows.count; i++) {
        if (i < shown)
            add_row(&table, summary, histories, view, &rows.items[i]);
        rest += i < shown ? 0 : rows.items[i].bytes;
        unused += rows.items[i].unused_bytes;
    }
    umt_columns_print(&table, out);
    if (shown < rows.count)
        fprintf(out, "... and %zu more with %s; --top 0 lists all\n", rows.count - shown,
                umt_size_label(rest).text);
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
                   struct umt_json *json)
{
    peak_rows rows = rows_at_peak(summary, histories, UMT_BY_OBJECT);
    umt_json_array(json, "at_peak");
    umt_vec_each (row, &rows) {
        const struct umt_object_total *object = &summary->objects.items[row->object];
        umt_json_object(json, NULL);
        umt_json_string(json, "name", object->usage.name);
        umt_json_bool(json, "rest_of_pool", is_pool(histories, row->object));
        umt_json_count(json, "bytes", row->bytes);
        umt_json_count(json, "allocations", row->allocations);
        if (knows_use(summary))
            umt_json_count(json, "unused_bytes", row->unused_bytes);
        umt_json_string(json, "group", summary->groups.items[object->group].name);
        umt_json_string(json, "site", object->site);
        umt_json_string(json, "stack", object->stack);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_vec_free(&rows);
}
