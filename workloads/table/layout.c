#include "workloads/table/layout.h"

#include <inttypes.h>

#include "support/numbers.h"

#define DECIMAL_SEARCH_ROWS 1000

struct tally {
    size_t of[CELL_TEXT + 1]; /* cells, by kind */
};

struct survey {
    const struct records *records;
    UMT_VEC(struct tally) columns; /* over the sampled rows that hold a value */
    size_t numeric_columns;
    cell_list cells; /* of the row at hand */
};

static size_t filled(struct tally tally)
{
    return tally.of[CELL_MISSING] + tally.of[CELL_VALUE] + tally.of[CELL_TEXT];
}

static struct tally column_tally(const struct survey *survey, size_t column)
{
    return column < survey->columns.count ? survey->columns.items[column] : (struct tally){0};
}

static bool holds_text(const struct survey *survey, size_t column)
{
    struct tally tally = column_tally(survey, column);
    return tally.of[CELL_TEXT] > tally.of[CELL_VALUE];
}

static struct tally tally_cells(const cell_list *cells)
{
    struct tally tally = {0};
    for (size_t i = 0; i < cells->count; i++)
        tally.of[cell_kind(cells->items[i])]++;
    return tally;
}

/* Of the row at hand, in the columns that hold numbers. */
static struct tally tally_numeric_cells(const struct survey *survey)
{
    struct tally tally = {0};
    for (size_t i = 0; i < survey->cells.count; i++)
        if (!holds_text(survey, i))
            tally.of[cell_kind(survey->cells.items[i])]++;
    return tally;
}

static void survey_columns(struct survey *survey)
{
    const struct records *records = survey->records;
    for (size_t row = records_first_sample(records); row < records->rows.count; row++) {
        records_split(records, row, &survey->cells);
        if (!tally_cells(&survey->cells).of[CELL_VALUE])
            continue;
        while (survey->columns.count < survey->cells.count)
            umt_vec_push(&survey->columns, (struct tally){0});
        for (size_t i = 0; i < survey->cells.count; i++)
            survey->columns.items[i].of[cell_kind(survey->cells.items[i])]++;
    }
    for (size_t i = 0; i < survey->columns.count; i++)
        survey->numeric_columns += column_tally(survey, i).of[CELL_VALUE] && !holds_text(survey, i);
}

/* Whether the row at hand could name the columns. A row of units in brackets cannot. */
static bool could_be_header(struct survey *survey)
{
    size_t names = filled(tally_cells(&survey->cells)), bracketed = 0;
    umt_vec_each (cell, &survey->cells)
        bracketed += cell->length && strchr("([", cell->chars[0]);
    return 2 * names > survey->numeric_columns && 2 * bracketed < names;
}

/* Walks down to the first row that is mostly values. The data start after the last row of text
 * above it, and the header is the fullest such row. Returns that, or SIZE_MAX. */
static size_t pass_titles(struct survey *survey, struct layout *layout)
{
    size_t header = SIZE_MAX, most_names = 0;
    for (size_t row = 0; row < layout->end_row; row++) {
        records_split(survey->records, row, &survey->cells);
        struct tally all = tally_cells(&survey->cells), numeric = tally_numeric_cells(survey);
        size_t texts = numeric.of[CELL_TEXT], values = numeric.of[CELL_VALUE];
        bool is_text = texts > values || (texts && texts == values && header == SIZE_MAX) ||
                       (all.of[CELL_TEXT] && !filled(numeric) && header == SIZE_MAX);
        if (!is_text && 2 * (values + texts) > survey->numeric_columns)
            break;
        if (!is_text)
            continue;
        layout->first_row = row + 1;
        if (could_be_header(survey) && filled(all) >= most_names) {
            header = row;
            most_names = filled(all);
        }
    }
    return header;
}

/* A closing row such as "Source: ..." or "Total". */
static bool is_footer(struct survey *survey, size_t row)
{
    static const char *const summaries[] = {"total", "totals", "total:",  "grand total",
                                            "sum",   "mean",   "average", NULL};
    records_split(survey->records, row, &survey->cells);
    struct tally all = tally_cells(&survey->cells);
    struct cell first = survey->cells.items[0];
    bool is_note = all.of[CELL_TEXT] == filled(all) && memchr(first.chars, ' ', first.length);
    return is_note || cell_is_among(first, summaries);
}

/* Headers made of numbers: those of pandas (0, 1, 2, ...), and one with a gap over row names. */
static bool is_numeric_header(const struct survey *survey)
{
    const cell_list *cells = &survey->cells;
    size_t gap = cells->items[0].length == 0;
    if (gap && holds_text(survey, 0))
        return true;
    for (size_t i = gap; i < cells->count; i++) {
        double value;
        cell_read(cells->items[i], '.', &value);
        if (value != (double)(i - gap) ||
            memchr(cells->items[i].chars, '.', cells->items[i].length))
            return false;
    }
    return cells->count >= 3;
}

/* NumPy writes the header as a comment, just above the data. */
static void take_header_from_comment(const struct survey *survey, struct layout *layout)
{
    const struct records *records = survey->records;
    for (size_t i = 0; i < records->comments.count; i++) {
        struct record comment = records->comments.items[i];
        if (comment.line + 1 == records->rows.items[layout->first_row].line)
            cells_split(comment.chars, comment.length, records->delimiter, &layout->header);
    }
    if (layout->header.count != survey->cells.count)
        layout->header.count = 0;
}

static void find_rows(struct survey *survey, int has_header, struct layout *layout)
{
    layout->end_row = survey->records->rows.count;
    while (layout->end_row && is_footer(survey, layout->end_row - 1))
        layout->end_row--;
    size_t header = pass_titles(survey, layout);
    if (header != SIZE_MAX && has_header == UMT_TABLE_NO)
        layout->first_row = header;
    if (layout->first_row == layout->end_row || has_header == UMT_TABLE_NO)
        return;
    records_split(survey->records, layout->first_row, &survey->cells);
    if (header == SIZE_MAX && (has_header == UMT_TABLE_YES || is_numeric_header(survey)))
        header = layout->first_row++;
    if (header != SIZE_MAX)
        records_split(survey->records, header, &layout->header);
    else
        take_header_from_comment(survey, layout);
}

static bool is_named(const struct layout *layout, size_t column)
{
    static const char *const no_names[] = {"", "Unnamed: 0", NULL};
    return column < layout->header.count && !cell_is_among(layout->header.items[column], no_names);
}

static bool is_margin(const struct survey *survey, const struct layout *layout, size_t column)
{
    return !is_named(layout, column) && !filled(column_tally(survey, column)) &&
           (column >= survey->cells.count || !survey->cells.items[column].length);
}

/* R's write.table puts nothing over the row names, which are text, quoted, or count from 1. */
static bool header_lacks_corner(const struct survey *survey, const struct layout *layout)
{
    static const char *const one[] = {"1", NULL};
    const cell_list *cells = &survey->cells;
    return layout->header.count && layout->header.count + 1 == cells->count &&
           !is_margin(survey, layout, cells->count - 1) &&
           (holds_text(survey, 0) || cell_is_among(cells->items[0], one) ||
            (cells->items[0].quoted && !cells->items[1].quoted));
}

/* Whether a leading column labels the rows though it reads as numbers, by the first row of data. */
static bool holds_labels(const struct survey *survey, const struct layout *layout, size_t column)
{
    static const char *const labels[] = {"id",        "id_ref",    "index", "gene",     "gene_id",
                                         "geneid",    "entrez_id", "probe", "probe_id", "sample",
                                         "sample_id", "name",      NULL};
    if (column < survey->cells.count && cell_is_date(survey->cells.items[column]))
        return true;
    return column < layout->header.count &&
           (!is_named(layout, column) || cell_is_among(layout->header.items[column], labels));
}

static void find_columns(struct survey *survey, int has_row_names, struct layout *layout)
{
    records_split(survey->records, layout->first_row, &survey->cells);
    if (header_lacks_corner(survey, layout))
        umt_vec_insert(&layout->header, 0, (struct cell){.chars = ""});
    size_t first = 0, end = layout->header.count ? layout->header.count : survey->cells.count;
    while (end && is_margin(survey, layout, end - 1))
        end--;
    while (first < end && is_margin(survey, layout, first))
        first++;
    layout->name_column = first;
    if (has_row_names == UMT_TABLE_YES ||
        (has_row_names == UMT_TABLE_AUTO && holds_labels(survey, layout, first)))
        first++;
    while (has_row_names != UMT_TABLE_NO && first < end && holds_text(survey, first))
        first++;
    layout->first_column = UMT_MIN(first, end);
    layout->end_column = end;
    for (size_t column = first; column < end; column++)
        if (holds_text(survey, column) && !column_tally(survey, column).of[CELL_VALUE])
            umt_vec_push(&layout->text_columns, column);
}

/* A number such as 1,500 or 1.500, whose mark could stand for decimals or for thousands. */
struct doubt {
    struct cell cell;
    uint64_t line;
    char mark;
};

/* Semicolons suggest decimal commas, and any other delimiter decimal points. */
static bool settle_doubt(struct doubt doubt, char delimiter, struct layout *layout,
                         struct umt_error *err)
{
    layout->decimal_mark = doubt.mark ? doubt.mark : '.';
    if (!doubt.mark || doubt.mark == (delimiter == ';' ? ',' : '.'))
        return true;
    return umt_fail(err,
                    "line %" PRIu64 ": the %s in %.*s may mark decimals or thousands; give "
                    "--decimal comma or --decimal point",
                    doubt.line, doubt.mark == ',' ? "comma" : "point", (int)doubt.cell.length,
                    doubt.cell.chars);
}

/* The first cell that reads with only one of the marks decides. */
static bool find_decimal_mark(struct survey *survey, struct layout *layout, struct umt_error *err)
{
    const struct records *records = survey->records;
    struct doubt doubt = {0};
    size_t end_row = UMT_MIN(layout->end_row, layout->first_row + DECIMAL_SEARCH_ROWS);
    for (size_t row = layout->first_row; row < end_row; row++) {
        records_split(records, row, &survey->cells);
        for (size_t i = layout->first_column; i < survey->cells.count; i++) {
            struct cell cell = survey->cells.items[i];
            double by_point, by_comma;
            bool with_point = cell_read(cell, '.', &by_point) == CELL_VALUE;
            bool with_comma = cell_read(cell, ',', &by_comma) == CELL_VALUE;
            layout->decimal_mark = with_point ? '.' : ',';
            if (with_point != with_comma)
                return true;
            if (with_point && by_point != by_comma && doubt.mark != ',')
                doubt = (struct doubt){cell, records->rows.items[row].line,
                                       memchr(cell.chars, ',', cell.length) ? ',' : '.'};
        }
    }
    return settle_doubt(doubt, records->delimiter, layout, err);
}

static bool survey_table(struct survey *survey, const struct umt_table_opts *opts,
                         struct layout *layout, struct umt_error *err)
{
    survey_columns(survey);
    find_rows(survey, opts->header, layout);
    if (layout->first_row == layout->end_row || !survey->numeric_columns)
        return umt_fail(err, "it has no row of numbers; give a table with commas, tabs, semicolons "
                             "or spaces between its cells");
    find_columns(survey, opts->row_names, layout);
    layout->decimal_mark = opts->decimal == UMT_DECIMAL_COMMA ? ',' : '.';
    return opts->decimal != UMT_DECIMAL_AUTO || find_decimal_mark(survey, layout, err);
}

bool layout_find(const struct records *records, const struct umt_table_opts *opts,
                 struct layout *layout, struct umt_error *err)
{
    struct survey survey = {.records = records};
    bool ok = survey_table(&survey, opts, layout, err);
    umt_vec_free(&survey.columns);
    umt_vec_free(&survey.cells);
    return ok;
}

void layout_free(struct layout *layout)
{
    umt_vec_free(&layout->header);
    umt_vec_free(&layout->text_columns);
}
