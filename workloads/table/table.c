#include "workloads/table/table.h"

#include <inttypes.h>
#include <strings.h>

#include "support/numbers.h"
#include "support/size.h"
#include "workloads/common/input.h"
#include "workloads/table/layout.h"

#define LARGEST_TEXT (64 * UMT_GIB)
#define QUOTED_CHARS 40 /* of a cell, in a message */
#define LISTED_NAMES 12

struct reader {
    struct umt_table_opts opts;
    struct records records;
    struct layout layout;
    UMT_VEC(char *) names;  /* from the header, by the file's column */
    UMT_VEC(size_t) chosen; /* the file's column, for each that is read */
};

static const char *name_of(const struct reader *reader, size_t column)
{
    return column < reader->names.count ? reader->names.items[column] : NULL;
}

static size_t count_matches(const struct reader *reader, const char *wanted,
                            int (*compare)(const char *, const char *), size_t *column)
{
    size_t matches = 0;
    for (size_t i = 0; i < reader->names.count; i++)
        if (name_of(reader, i) && compare(name_of(reader, i), wanted) == 0) {
            *column = i;
            matches++;
        }
    return matches;
}

static bool fail_unknown_column(const struct reader *reader, const char *wanted,
                                struct umt_error *err)
{
    struct umt_text names = {0};
    for (size_t i = 0; i < UMT_MIN(reader->names.count, LISTED_NAMES); i++)
        if (name_of(reader, i))
            umt_text_printf(&names, "%s'%.*s'", names.length ? ", " : ", or one of ", QUOTED_CHARS,
                            name_of(reader, i));
    umt_error_set(err, "it has no column '%s'; give a number from 1 to %zu%s%s", wanted,
                  reader->layout.end_column, names.length ? names.chars : "",
                  reader->names.count > LISTED_NAMES ? ", ..." : "");
    umt_text_free(&names);
    return false;
}

/* A name that is a number too counts as the number, where there is such a column. */
static bool find_column(const struct reader *reader, const char *wanted, size_t *column,
                        struct umt_error *err)
{
    uint64_t number = 0;
    bool is_number = umt_count_parse(wanted, &number, NULL) && number >= 1;
    *column = number - 1;
    if (is_number && number <= reader->layout.end_column)
        return true;
    size_t matches = count_matches(reader, wanted, strcmp, column);
    if (!matches)
        matches = count_matches(reader, wanted, strcasecmp, column);
    if (matches > 1)
        return umt_fail(err, "%zu columns are named '%s'; give the number of one, from 1", matches,
                        wanted);
    /* Rows may be longer than the header, so a larger number is checked against each row. */
    return matches || is_number || fail_unknown_column(reader, wanted, err);
}

static void choose_numeric_columns(struct reader *reader)
{
    const struct layout *layout = &reader->layout;
    for (size_t column = layout->first_column, texts = 0; column < layout->end_column; column++) {
        if (texts < layout->text_columns.count && layout->text_columns.items[texts] == column)
            texts++;
        else
            umt_vec_push(&reader->chosen, column);
    }
}

static bool choose_columns(struct reader *reader, struct umt_error *err)
{
    umt_vec_each (cell, &reader->layout.header)
        umt_vec_push(&reader->names, cell_name(*cell));
    for (size_t i = 0, column; i < reader->opts.column_count; i++) {
        if (!find_column(reader, reader->opts.columns[i], &column, err))
            return false;
        umt_vec_push(&reader->chosen, column);
    }
    if (!reader->opts.column_count)
        choose_numeric_columns(reader);
    return reader->chosen.count || umt_fail(err, "it has row names, but no column of numbers");
}

static bool check_length(const struct reader *reader, size_t row, const cell_list *cells,
                         struct umt_error *err)
{
    uint64_t line = reader->records.rows.items[row].line;
    size_t length = cells->count, expected = reader->layout.end_column;
    for (size_t i = 0; i < reader->opts.column_count; i++)
        if (reader->chosen.items[i] >= length)
            return umt_fail(err,
                            "line %" PRIu64 " has %zu cells, and so no column %zu; choose another "
                            "column, or complete the line",
                            line, length, reader->chosen.items[i] + 1);
    while (length > expected && !cells->items[length - 1].length)
        length--;
    if (reader->opts.column_count || length == expected)
        return true;
    return umt_fail(err,
                    "line %" PRIu64 " has %zu cells, but the %s has %zu; the file may be cut "
                    "short, or a cell may need quotes",
                    line, length, reader->layout.header.count ? "header" : "first row", expected);
}

static bool fail_cell(const struct reader *reader, size_t row, size_t column, struct cell cell,
                      struct umt_error *err)
{
    const char *cure = "correct it, or write NA for a missing value";
    if (cell_kind(cell) == CELL_VALUE)
        cure = "use one decimal mark throughout, or name it with --decimal";
    else if (row == reader->layout.first_row && !reader->layout.header.count)
        cure = "correct it, or give --header yes if this line names the columns";
    const char *name = name_of(reader, column);
    return umt_fail(err,
                    "line %" PRIu64 ", column %zu%s%s%s: '%.*s' is neither a finite number nor a "
                    "date such as 2024-12-31; %s",
                    reader->records.rows.items[row].line, column + 1, name ? " (" : "",
                    name ? name : "", name ? ")" : "", (int)UMT_MIN(cell.length, QUOTED_CHARS),
                    cell.chars, cure);
}

/* Fills the table's row, or its column if the table is transposed. */
static bool read_row(const struct reader *reader, size_t row, cell_list *cells,
                     struct umt_table *table, struct umt_error *err)
{
    const struct layout *layout = &reader->layout;
    records_split(&reader->records, row, cells);
    if (!check_length(reader, row, cells, err))
        return false;
    size_t place = row - layout->first_row, stride = reader->opts.transpose ? table->columns : 1;
    double *values = table->values + (reader->opts.transpose ? place : place * table->columns);
    for (size_t i = 0; i < reader->chosen.count; i++) {
        size_t column = reader->chosen.items[i];
        if (cell_read(cells->items[column], layout->decimal_mark, &values[i * stride]) == CELL_TEXT)
            return fail_cell(reader, row, column, cells->items[column], err);
    }
    if (!reader->opts.transpose)
        table->lines[place] = reader->records.rows.items[row].line;
    else if (layout->name_column < UMT_MIN(layout->first_column, cells->count) &&
             !table->names[place])
        table->names[place] = cell_name(cells->items[layout->name_column]);
    return true;
}

static void allocate_table(const struct reader *reader, struct umt_table *table)
{
    size_t rows = reader->layout.end_row - reader->layout.first_row, columns = reader->chosen.count;
    table->rows = reader->opts.transpose ? columns : rows;
    table->columns = reader->opts.transpose ? rows : columns;
    table->text_columns = reader->opts.column_count ? 0 : reader->layout.text_columns.count;
    table->values = umt_calloc(rows * columns, sizeof *table->values);
    table->names = umt_calloc(table->columns, sizeof *table->names);
    if (reader->opts.transpose)
        return;
    table->lines = umt_calloc(rows, sizeof *table->lines);
    for (size_t i = 0; i < columns; i++) {
        const char *name = name_of(reader, reader->chosen.items[i]);
        table->names[i] = name ? umt_strdup(name) : NULL;
    }
}

/* Every cell takes a byte of text, so a table that claims more has a short row: find it. */
static bool check_size(const struct reader *reader, size_t text_bytes, struct umt_error *err)
{
    const struct layout *layout = &reader->layout;
    if ((layout->end_row - layout->first_row) * reader->chosen.count <= text_bytes)
        return true;
    cell_list cells = {0};
    bool ok = true;
    for (size_t row = layout->first_row; ok && row < layout->end_row; row++) {
        records_split(&reader->records, row, &cells);
        ok = check_length(reader, row, &cells, err);
    }
    umt_vec_free(&cells);
    return ok;
}

static bool read_rows(const struct reader *reader, struct umt_table *table, struct umt_error *err)
{
    allocate_table(reader, table);
    size_t first_bad = SIZE_MAX;
#pragma omp parallel reduction(min : first_bad)
    {
        cell_list cells = {0};
#pragma omp for schedule(static)
        for (size_t row = reader->layout.first_row; row < reader->layout.end_row; row++)
            if (row < first_bad && !read_row(reader, row, &cells, table, NULL))
                first_bad = row;
        umt_vec_free(&cells);
    }
    if (first_bad == SIZE_MAX)
        return true;
    cell_list cells = {0};
    read_row(reader, first_bad, &cells, table, err);
    umt_vec_free(&cells);
    return false;
}

static bool parse_table(const char *path, const struct umt_text *text, struct reader *reader,
                        struct umt_table *table, struct umt_error *err)
{
    if (records_find(text->chars, &reader->records, err) &&
        layout_find(&reader->records, &reader->opts, &reader->layout, err) &&
        choose_columns(reader, err) && check_size(reader, text->length, err) &&
        read_rows(reader, table, err))
        return true;
    umt_table_free(table);
    return err && umt_fail(err, "%s: %s", path, err->message);
}

bool umt_table_read(const char *path, const struct umt_table_opts *opts, struct umt_table *table,
                    struct umt_error *err)
{
    *table = (struct umt_table){0};
    struct reader reader = {.opts = opts ? *opts : (struct umt_table_opts){0}};
    struct umt_text text = {0};
    bool ok = umt_input_whole(path, LARGEST_TEXT, &text, err) &&
              parse_table(path, &text, &reader, table, err);
    umt_vec_each (name, &reader.names)
        free(*name);
    umt_vec_free(&reader.names);
    umt_vec_free(&reader.chosen);
    layout_free(&reader.layout);
    records_free(&reader.records);
    umt_text_free(&text);
    return ok;
}

void umt_table_free(struct umt_table *table)
{
    for (size_t i = 0; table->names && i < table->columns; i++)
        free(table->names[i]);
    free(table->names);
    free(table->values);
    free(table->lines);
    *table = (struct umt_table){0};
}
