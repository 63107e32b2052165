#include "workloads/table/notation.h"

#include <inttypes.h>
#include <math.h>

#include "support/numbers.h"
#include "workloads/table/dates.h"

/* A cell can be read one way or the other: 1,500 by its decimal mark, 3/4/2024 by its order. */
typedef bool cell_reader(struct cell cell, bool other_way, double *value);

struct evidence {
    bool decided, other_way; /* by a cell that reads only one way */
    struct cell doubtful;    /* else one that has two values, if its length is not 0 */
    uint64_t line;
};

static bool read_number(struct cell cell, bool with_comma, double *value)
{
    return cell_read(cell, with_comma ? ',' : '.', value) == CELL_VALUE;
}

static void weigh_cell(cell_reader *read, struct cell cell, uint64_t line,
                       struct evidence *evidence)
{
    double one, other;
    bool one_way = read(cell, false, &one), other_way = read(cell, true, &other);
    evidence->decided = one_way != other_way;
    evidence->other_way = other_way;
    /* A comma is the graver doubt, as most files have decimal points. */
    if (one_way && other_way && one != other &&
        (!evidence->doubtful.length ||
         (memchr(cell.chars, ',', cell.length) &&
          !memchr(evidence->doubtful.chars, ',', evidence->doubtful.length)))) {
        evidence->doubtful = cell;
        evidence->line = line;
    }
}

/* Only rows and cells with one of `marks` can tell. */
static struct evidence seek_evidence(const struct layout *layout, const struct columns *columns,
                                     const char *marks, cell_reader *read)
{
    struct evidence evidence = {0};
    cell_list cells = {0};
    for (size_t row = layout->first_row; row < layout->end_row && !evidence.decided; row++) {
        struct record record = layout->records->rows.items[row];
        if (!memchr(record.chars, marks[0], record.length) &&
            !memchr(record.chars, marks[1], record.length))
            continue;
        records_split(layout->records, row, &cells);
        for (size_t i = 0; i < columns->data.count && !evidence.decided; i++)
            if (columns->data.items[i] < cells.count &&
                !cell_is_whole(cells.items[columns->data.items[i]]))
                weigh_cell(read, cells.items[columns->data.items[i]], record.line, &evidence);
    }
    umt_vec_free(&cells);
    return evidence;
}

/* Without evidence, semicolons suggest decimal commas, and any other delimiter decimal points. */
static bool find_decimal_mark(const struct layout *layout, const struct columns *columns,
                              char *mark, struct umt_error *err)
{
    struct evidence found = seek_evidence(layout, columns, ".,", read_number);
    struct cell cell = found.doubtful;
    bool comma =
        found.decided ? found.other_way : cell.length && memchr(cell.chars, ',', cell.length);
    *mark = comma ? ',' : '.';
    return found.decided || !cell.length || comma == (layout->records->delimiter == ';') ||
           umt_fail(err,
                    "line %" PRIu64 ": the %s in %.*s may mark decimals or thousands; give "
                    "--decimal comma or --decimal point",
                    found.line, comma ? "comma" : "point", (int)cell.length, cell.chars);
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
    struct evidence found = seek_evidence(layout, columns, "/-", date_read);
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
            find_decimal_mark(layout, columns, &notation->decimal_mark, err)) &&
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
