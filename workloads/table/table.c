#include "workloads/table/table.h"

#include <inttypes.h>

#include "support/input.h"
#include "support/numbers.h"
#include "workloads/common/names.h"
#include "workloads/table/dates.h"
#include "workloads/table/notation.h"

#define LARGEST_TEXT (64 * UMT_GIB)

struct reader {
    struct umt_table_opts opts;
    struct records records;
    struct layout layout;
    struct columns columns;
    struct notation notation;
};

static bool check_length(const struct reader *reader, size_t row, const cell_list *cells,
                         struct umt_error *err)
{
    uint64_t line = reader->records.rows.items[row].line;
    size_t length = cells->count, expected = reader->columns.width;
    for (size_t i = 0; i < reader->opts.column_count; i++)
        if (reader->columns.data.items[i] >= length)
            return umt_fail(err,
                            "line %" PRIu64 " has %zu cells, and so no column %zu; choose another "
                            "column, or complete the line",
                            line, length, reader->columns.data.items[i] + 1);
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
    const char *cure = "correct it, or name it with --na if it stands for a missing value";
    if (cell_kind(cell) == CELL_VALUE)
        cure = "use one decimal mark throughout, or name it with --decimal";
    else if (is_date(cell))
        cure = "write all dates alike, and name their order with --dates";
    else if (row == reader->layout.first_row && !reader->layout.header.count)
        cure = "correct it, name it with --na, or give --header yes if this line names the columns";
    struct umt_listing listing = {0};
    umt_list_column(&listing, &reader->layout.header, column);
    char *place = umt_listing_take(&listing);
    umt_error_set(err,
                  "line %" PRIu64 ", column %s: '%.*s' is neither a finite number nor a date with "
                  "a year of four digits; %s",
                  reader->records.rows.items[row].line, place,
                  (int)UMT_MIN(cell.length, UMT_QUOTED_CHARS), cell.chars, cure);
    free(place);
    return false;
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
    for (size_t i = 0; i < reader->columns.data.count; i++) {
        size_t column = reader->columns.data.items[i];
        if (!notation_read(&reader->records, reader->notation, cells->items[column],
                           &values[i * stride]))
            return fail_cell(reader, row, column, cells->items[column], err);
    }
    if (!reader->opts.transpose)
        table->lines[place] = reader->records.rows.items[row].line;
    else if (reader->columns.names < cells->count && !table->names[place])
        table->names[place] = umt_name_of(cells->items[reader->columns.names]);
    return true;
}

static void allocate_table(const struct reader *reader, struct umt_table *table)
{
    size_t rows = reader->layout.end_row - reader->layout.first_row,
           columns = reader->columns.data.count;
    table->rows = reader->opts.transpose ? columns : rows;
    table->columns = reader->opts.transpose ? rows : columns;
    table->values = umt_calloc(rows * columns, sizeof *table->values);
    table->names = umt_calloc(table->columns, sizeof *table->names);
    if (reader->opts.transpose)
        return;
    table->lines = umt_calloc(rows, sizeof *table->lines);
    const cell_list *header = &reader->layout.header;
    for (size_t i = 0; i < columns; i++)
        if (reader->columns.data.items[i] < header->count)
            table->names[i] = umt_name_of(header->items[reader->columns.data.items[i]]);
}

/* Every cell takes a byte of text, so a table that claims more has a short row: find it. */
static bool check_size(const struct reader *reader, size_t text_bytes, struct umt_error *err)
{
    const struct layout *layout = &reader->layout;
    if ((layout->end_row - layout->first_row) * reader->columns.data.count <= text_bytes)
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

static void note_layout(const char *path, const struct reader *reader)
{
    const struct layout *layout = &reader->layout;
    const struct record *rows = reader->records.rows.items;
    struct umt_listing listing = {0};
    if (layout->header.count)
        umt_note(path, "the header is line %" PRIu64, layout->header_line);
    else
        umt_note(path, "no header");
    umt_vec_each (column, &reader->columns.data)
        umt_list_column(&listing, &layout->header, *column);
    char *data = umt_format("data%s: lines %" PRIu64 " to %" PRIu64 " of columns",
                            reader->notation.decimal_mark == ',' ? " with decimal commas" : "",
                            rows[layout->first_row].line, rows[layout->end_row - 1].line);
    umt_note_listing(path, data, &listing);
    free(data);
    umt_vec_each (column, &reader->columns.labels)
        umt_list_column(&listing, &layout->header, *column);
    umt_note_listing(path, "labels, not data: columns", &listing);
    for (size_t row = 0; row < reader->records.rows.count; row++)
        if ((row < layout->first_row || row >= layout->end_row) &&
            rows[row].line != layout->header_line)
            umt_list(&listing, "%" PRIu64, rows[row].line);
    umt_note_listing(path, "passed over as titles, units or totals: lines", &listing);
    umt_vec_each (comment, &reader->records.comments)
        if (comment->line != layout->header_line)
            umt_list(&listing, "%" PRIu64, comment->line);
    umt_note_listing(path, "passed over as comments: lines", &listing);
}

static bool parse_table(const char *path, const struct umt_text *text, struct reader *reader,
                        struct umt_table *table, struct umt_error *err)
{
    const struct umt_table_opts *opts = &reader->opts;
    if (records_find(text->chars, opts, &reader->records, err) &&
        layout_find(&reader->records, &opts->text, &reader->layout, err) &&
        columns_find(&reader->layout, opts, &reader->columns, err) &&
        notation_find(&reader->layout, &reader->columns, opts, &reader->notation, err) &&
        check_size(reader, text->length, err) && read_rows(reader, table, err)) {
        note_layout(path, reader);
        umt_check_names(path, table->names, table->columns);
        return true;
    }
    umt_table_free(table);
    return umt_fail(err, "%s: %s", path, err->message);
}

bool umt_table_read(const char *path, const struct umt_table_opts *opts, struct umt_table *table,
                    struct umt_error *err)
{
    *table = (struct umt_table){0};
    struct reader reader = {.opts = *opts};
    struct umt_text text = {0};
    bool ok = umt_input_whole(path, opts->text.encoding, LARGEST_TEXT, &text, err) &&
              parse_table(path, &text, &reader, table, err);
    columns_free(&reader.columns);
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
