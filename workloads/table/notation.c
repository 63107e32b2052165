#include "workloads/table/notation.h"

#include <inttypes.h>
#include <math.h>

#include "support/numbers.h"
#include "workloads/table/dates.h"

/* Only rows and cells with one of `marks` can tell. */
static struct umt_evidence seek_evidence(const struct layout *layout, const struct columns *columns,
                                         const char *marks, umt_cell_reader *read)
{
    struct umt_evidence evidence = {0};
    cell_list cells = {0};
    for (size_t row = layout->first_row; row < layout->end_row && !evidence.decided; row++) {
        struct record record = layout->records->rows.items[row];
        if (!memchr(record.chars, marks[0], record.length) &&
            !memchr(record.chars, marks[1], record.length))
            continue;
        records_split(layout->records, row, &cells);
        umt_vec_each (column, &columns->data)
            umt_evidence_add(&evidence, read, cells_at(&cells, *column), record.line);
    }
    umt_vec_free(&cells);
    return evidence;
}

/* Spares a large table of numbers the search for dates. */
static bool holds_dates(const struct layout *layout, const struct columns *columns)
{
    cell_list cells = {0};
    bool found = false;
    for (size_t row = layout->first_row; !found && row < layout->end_row; row++) {
        if (row == layout->first_row + SAMPLE_RECORDS)
            row = UMT_MAX(row, records_first_sample(layout->records));
        records_split(layout->records, row, &cells);
        umt_vec_each (column, &columns->data)
            found |= *column < cells.count && cell_kind(cells.items[*column]) == CELL_TEXT &&
                     is_date(cells.items[*column]);
    }
    umt_vec_free(&cells);
    return found;
}

static bool find_date_order(const struct layout *layout, const struct columns *columns,
                            bool *month_first, struct umt_error *err)
{
    struct umt_evidence found = seek_evidence(layout, columns, "/-", date_read);
    *month_first = found.decided && found.other_way;
    return found.decided || !found.doubtful.length ||
           umt_fail(err,
                    "line %" PRIu64 ": %.*s may begin with the day or the month; give --dates dmy "
                    "or --dates mdy",
                    found.line, (int)found.doubtful.length, found.doubtful.chars);
}

bool notation_find(const struct layout *layout, const struct columns *columns,
                   const struct umt_table_opts *opts, struct notation *notation,
                   struct umt_error *err)
{
    *notation = (struct notation){opts->decimal == UMT_DECIMAL_COMMA ? ',' : '.',
                                  opts->dates == UMT_MONTH_FIRST};
    return (opts->decimal != UMT_DECIMAL_AUTO ||
            umt_decimal_mark(seek_evidence(layout, columns, ".,", umt_read_number),
                             layout->records->delimiter, &notation->decimal_mark, err)) &&
           (opts->dates != UMT_DATES_AUTO || !holds_dates(layout, columns) ||
            find_date_order(layout, columns, &notation->month_first, err));
}

bool notation_read(const struct records *records, struct notation notation, struct cell cell,
                   double *value)
{
    *value = NAN;
    return records_is_missing(records, cell) ||
           cell_read(cell, notation.decimal_mark, value) != CELL_TEXT ||
           date_read(cell, notation.month_first, value);
}
