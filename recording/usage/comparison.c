#include "recording/usage/comparison.h"

#include <math.h>

#include "recording/demangle.h"
#include "support/columns.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

#define MOST_FIGURES 4

enum unit { BYTES, COUNT, SECONDS };
enum need { ANY_RUN, PROBES, FAULTS };

struct figure {
    const char *key, *title;
    enum unit unit;
    enum need need;
};

struct row {
    const char *name, *site;
    bool exists[2]; /* before, and after */
    double values[2][MOST_FIGURES];
};
typedef UMT_VEC(struct row) rows;

/* Rows stand by the change of the first figure. */
static const struct list {
    const char *key, *title;
    struct figure figures[MOST_FIGURES];
} totals = {"totals",
            "",
            {{"peak_bytes", "peak", BYTES, ANY_RUN},
             {"seconds", "time", SECONDS, ANY_RUN},
             {"launches", "launches", COUNT, ANY_RUN},
             {"faults", "faults", COUNT, FAULTS}}},
  objects = {"objects",
             "object",
             {{"bytes", "size", BYTES, ANY_RUN},
              {"allocations", "allocations", COUNT, ANY_RUN},
              {"touched_bytes", "touched", BYTES, PROBES},
              {"faults", "faults", COUNT, FAULTS}}},
  kernels = {"kernels",
             "kernel",
             {{"seconds", "time", SECONDS, ANY_RUN},
              {"launches", "launches", COUNT, ANY_RUN},
              {"working_set_bytes", "working set", BYTES, PROBES},
              {"faults", "faults", COUNT, FAULTS}}};

static void fill(struct row *row, int side, const double *values)
{
    row->exists[side] = true;
    memcpy(row->values[side], values, sizeof row->values[side]);
}

static struct row *row_named(rows *found, struct umt_names *names, const char *name)
{
    size_t number = umt_names_intern(names, name);
    if (number == found->count)
        umt_vec_push(found, (struct row){.name = name, .site = ""});
    return &found->items[number];
}

static void add_side(rows *found, struct umt_names *names, const struct list *list,
                     const struct umt_summary *summary, int side)
{
    const struct umt_totals *sum = &summary->totals;
    if (list == &totals)
        fill(row_named(found, names, "all"), side,
             (double[]){(double)sum->peak_bytes, sum->seconds, (double)sum->launches,
                        (double)sum->stats.of[UMT_STAT_FAULTS]});
    for (size_t i = 0; list == &objects && i < summary->objects.count; i++) {
        const struct umt_object_total *object = &summary->objects.items[i];
        struct row *row = row_named(found, names, object->usage.name);
        row->site = object->site;
        fill(row, side,
             (double[]){(double)object->usage.bytes.peak, (double)object->allocations,
                        (double)object->usage.touched.peak,
                        (double)object->usage.stats.of[UMT_STAT_FAULTS]});
    }
    for (size_t i = 0; list == &kernels && i < summary->kernels.count; i++) {
        const struct umt_kernel_total *kernel = &summary->kernels.items[i];
        fill(row_named(found, names, kernel->name), side,
             (double[]){kernel->seconds, (double)kernel->launches,
                        (double)kernel->working_set_bytes,
                        (double)kernel->stats.of[UMT_STAT_FAULTS]});
    }
}

static bool is_known(const struct figure *figure, const struct umt_summary *const sides[2])
{
    for (int side = 0; side < 2; side++)
        if ((figure->need == PROBES && sides[side]->run.probes == UMT_PROBES_OFF) ||
            (figure->need == FAULTS && !sides[side]->run.faults))
            return false;
    return true;
}

static int largest_change_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    for (size_t i = 0; i < MOST_FIGURES; i++) {
        double of_a = fabs(a->values[1][i] - a->values[0][i]);
        double of_b = fabs(b->values[1][i] - b->values[0][i]);
        if (of_a != of_b)
            return of_a > of_b ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

/* Only those that changed, but for the totals. */
static rows rows_of(const struct list *list, const struct umt_summary *const sides[2])
{
    rows found = {0};
    struct umt_names names = {0};
    add_side(&found, &names, list, sides[0], 0);
    add_side(&found, &names, list, sides[1], 1);
    umt_names_free(&names);
    size_t kept = 0;
    umt_vec_each (row, &found) {
        bool has_changed = list == &totals || row->exists[0] != row->exists[1];
        for (size_t i = 0; i < MOST_FIGURES; i++)
            has_changed |=
                is_known(&list->figures[i], sides) && row->values[0][i] != row->values[1][i];
        if (has_changed)
            found.items[kept++] = *row;
    }
    found.count = kept;
    umt_vec_sort(&found, largest_change_first);
    return found;
}

static struct umt_label label_of(enum unit unit, double value)
{
    struct umt_label label;
    snprintf(label.text, sizeof label.text, "%.0f", value);
    if (unit == COUNT || value == 0)
        return label;
    return unit == BYTES ? umt_size_label((uint64_t)fmin(value, 0x1p63))
                         : umt_duration_label(value);
}

static void add_cells(struct umt_columns *table, const struct figure *figure, double before,
                      double after)
{
    char *change = umt_format("%c%s", after > before ? '+' : '-',
                              label_of(figure->unit, fabs(after - before)).text);
    umt_columns_right(table, label_of(figure->unit, after).text);
    umt_columns_left(table, after == before ? "" : change);
    free(change);
}

static char *name_of(const struct list *list, const struct row *row)
{
    return list == &kernels ? umt_demangle(row->name, false) : umt_strdup(row->name);
}

static const char *status_of(const struct row *row)
{
    return !row->exists[0] ? "new" : !row->exists[1] ? "gone" : "changed";
}

static void add_row(struct umt_columns *table, const struct list *list, const struct row *row,
                    const struct umt_summary *const sides[2])
{
    char *name = row ? name_of(list, row) : NULL;
    umt_columns_left(table, row ? name : list->title);
    umt_columns_left(table, row && row->exists[0] != row->exists[1] ? status_of(row) : "");
    for (size_t i = 0; i < MOST_FIGURES; i++) {
        if (!is_known(&list->figures[i], sides))
            continue;
        if (row) {
            add_cells(table, &list->figures[i], row->values[0][i], row->values[1][i]);
        } else {
            umt_columns_right(table, list->figures[i].title);
            umt_columns_left(table, "");
        }
    }
    if (row && *row->site)
        umt_columns_left(table, row->site);
    umt_columns_next_row(table);
    free(name);
}

static void print_list(const struct list *list, const struct umt_summary *const sides[2],
                       size_t most_rows, FILE *out)
{
    rows found = rows_of(list, sides);
    size_t shown = most_rows ? UMT_MIN(most_rows, found.count) : found.count;
    struct umt_columns table = {0};
    fputc('\n', out);
    if (found.count)
        add_row(&table, list, NULL, sides);
    else
        fprintf(out, "No %s changed.\n", list->title);
    for (size_t i = 0; i < shown; i++)
        add_row(&table, list, &found.items[i], sides);
    umt_columns_print(&table, out);
    if (shown < found.count)
        fprintf(out, "... and %zu more; --top 0 lists all\n", found.count - shown);
    umt_vec_free(&found);
}

void umt_comparison_print(const struct umt_summary *before, const struct umt_summary *after,
                          size_t most_rows, FILE *out)
{
    const struct umt_summary *const sides[] = {before, after};
    umt_print_line(out, "Measured in %s, each with its change from %s",
                   after->processes.items->path, before->processes.items->path);
    print_list(&totals, sides, most_rows, out);
    print_list(&objects, sides, most_rows, out);
    print_list(&kernels, sides, most_rows, out);
}

static void put_sides(const struct list *list, const struct row *row,
                      const struct umt_summary *const sides[2], struct umt_json *json)
{
    for (int side = 0; side < 2; side++) {
        umt_json_object(json, side ? "after" : "before");
        for (size_t i = 0; i < MOST_FIGURES; i++) {
            const struct figure *figure = &list->figures[i];
            if (is_known(figure, sides) && figure->unit == SECONDS)
                umt_json_number(json, figure->key, row->values[side][i]);
            else if (is_known(figure, sides))
                umt_json_count(json, figure->key, (uint64_t)fmin(row->values[side][i], 0x1p63));
        }
        umt_json_end(json);
    }
}

static void put_list(const struct list *list, const struct umt_summary *const sides[2],
                     struct umt_json *json)
{
    rows found = rows_of(list, sides);
    umt_json_array(json, list->key);
    umt_vec_each (row, &found) {
        char *name = name_of(list, row);
        umt_json_object(json, NULL);
        umt_json_string(json, "name", name);
        umt_json_string(json, "status", status_of(row));
        if (list == &objects)
            umt_json_string(json, "site", row->site);
        put_sides(list, row, sides, json);
        umt_json_end(json);
        free(name);
    }
    umt_json_end(json);
    umt_vec_free(&found);
}

void umt_comparison_json(const struct umt_summary *before, const struct umt_summary *after,
                         struct umt_json *json)
{
    const struct umt_summary *const sides[] = {before, after};
    rows sums = rows_of(&totals, sides);
    umt_json_string(json, "source", "measured");
    umt_vec_each (row, &sums)
        put_sides(&totals, row, sides, json);
    umt_vec_free(&sums);
    put_list(&objects, sides, json);
    put_list(&kernels, sides, json);
}
