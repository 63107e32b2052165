#include "workloads/table/labels.h"

#include "workloads/table/dates.h"

#define LEAST_COUNTED_ROWS 5

static bool is_margin(const struct layout *layout, size_t column)
{
    return umt_is_untitled(cells_at(&layout->header, column)) &&
           !tally_filled(layout_tally(layout, column)) &&
           !cells_at(&layout->first_cells, column).length;
}

/* R's write.table puts nothing over the row names, which are text, quoted, or count from 1. */
static bool header_lacks_first_title(const struct layout *layout)
{
    const cell_list *cells = &layout->first_cells;
    return layout->header.count && layout->header.count + 1 == cells->count &&
           !is_margin(layout, cells->count - 1) &&
           (layout_holds_text(layout, 0) || cell_is(cells->items[0], "1") ||
            (cells->items[0].quoted && !cells->items[1].quoted));
}

static bool holds_whole_numbers(const struct layout *layout, size_t column)
{
    struct tally tally = layout_tally(layout, column);
    return tally.whole == tally.of[CELL_VALUE];
}

/* Whether the column holds whole numbers that rise from row to row, by `most` at most. */
static bool counts_up(const struct layout *layout, size_t column, uint64_t most)
{
    cell_list cells = {0};
    uint64_t last = 0;
    bool counts = true;
    for (size_t row = layout->first_row; counts && row < layout->end_row; row++) {
        records_split(layout->records, row, &cells);
        counts = column < cells.count && cell_is_whole(cells.items[column]);
        uint64_t number = counts ? strtoull(cells.items[column].chars, NULL, 10) : 0;
        counts &= row == layout->first_row || (number > last && number - last <= most);
        last = number;
    }
    umt_vec_free(&cells);
    return counts;
}

/* Whether a leading column names the rows, though it may read as numbers. */
static bool holds_row_names(const struct layout *layout, size_t column)
{
    static const char *const numbered[] = {"patient", "subject", "participant", "case",
                                           "row",     "obs",     "observation", "no",
                                           "nr",      "#",       NULL};
    struct cell title = cells_at(&layout->header, column);
    if (is_date(cells_at(&layout->first_cells, column)))
        return true;
    if (layout->header.count && (umt_is_untitled(title) || is_label_title(title)))
        return true;
    bool from_r = cell_is(title, "X"); /* read.csv's name for no name */
    return (from_r || cell_spells_any(title, numbered)) && counts_up(layout, column, UINT64_MAX);
}

/* Where rows are genes, such columns describe the gene, and are no samples. */
static bool is_annotation(struct cell title)
{
    static const char *const titles[] = {
        "chr",      "chrom",      "chromosome",  "chromosome_name",   "seqnames",         "strand",
        "start",    "end",        "stop",        "start_position",    "end_position",     "pos",
        "position", "length",     "gene_length", "transcript_length", "effective_length", "width",
        "gc",       "gc_content", NULL};
    return cell_spells_any(title, titles);
}

static bool rows_are_genes(const struct layout *layout, const struct umt_table_opts *opts)
{
    static const char *const loci[] = {"chr", "chrom", "chromosome", "seqnames", "strand", NULL};
    umt_vec_each (title, &layout->header)
        if (cell_spells_any(*title, loci))
            return true;
    return opts->transpose;
}

static bool mark_ignored(const struct layout *layout, const char *list, size_t width, bool *ignored,
                         struct umt_error *err)
{
    cell_list wanted = {0};
    if (list)
        cells_split(list, strlen(list), ',', &wanted);
    bool ok = true;
    for (size_t i = 0, column; ok && i < wanted.count; i++) {
        ok = umt_find_column(&layout->header, width, wanted.items[i], &column, err);
        if (ok && column < width)
            ignored[column] = true;
    }
    umt_vec_free(&wanted);
    return ok;
}

static void sort_columns(const struct layout *layout, const struct umt_table_opts *opts,
                         size_t first, const bool *ignored, struct columns *columns)
{
    bool guess = opts->row_names != UMT_NO, of_genes = rows_are_genes(layout, opts);
    for (size_t column = first; column < columns->width; column++) {
        struct cell title = cells_at(&layout->header, column);
        bool is_text = layout_holds_text(layout, column);
        /* A later column with any number among its text is data, so the text is an error. */
        bool is_label =
            ignored[column] || (is_text && !layout_tally(layout, column).of[CELL_VALUE]);
        is_label |= column == first && opts->row_names == UMT_YES;
        if (guess)
            is_label |= (!columns->data.count && (is_text || holds_row_names(layout, column))) ||
                        (of_genes && is_annotation(title)) ||
                        (title.length && umt_is_untitled(title)) ||
                        (is_label_title(title) && holds_whole_numbers(layout, column));
        if (is_label)
            umt_vec_push(&columns->labels, column);
        else
            umt_vec_push(&columns->data, column);
        /* Of the leading labels, names are better than row numbers. */
        if (is_label && !ignored[column] && !columns->data.count &&
            (columns->names == UMT_NO_COLUMN ||
             (is_text && umt_is_untitled(cells_at(&layout->header, columns->names)) &&
              !layout_holds_text(layout, columns->names))))
            columns->names = column;
    }
}

static bool choose_all(const struct layout *layout, const struct umt_table_opts *opts,
                       struct columns *columns, struct umt_error *err)
{
    size_t first = 0;
    while (first < columns->width && is_margin(layout, first))
        first++;
    bool *ignored = umt_calloc(columns->width, sizeof *ignored);
    bool ok = mark_ignored(layout, opts->ignored, columns->width, ignored, err);
    sort_columns(layout, opts, first, ignored, columns);
    free(ignored);
    if (!ok)
        return false;
    if (!columns->data.count)
        return umt_fail(err, "it has row names, but no column of numbers");
    size_t column = columns->data.items[0];
    if (opts->row_names == UMT_AUTO && column == first &&
        layout->end_row - layout->first_row >= LEAST_COUNTED_ROWS && counts_up(layout, column, 1))
        return umt_fail(err,
                        "column %zu counts up by one, so it may number the rows; give --ignore %zu "
                        "if it does, or --row-names no if it is data",
                        column + 1, column + 1);
    return true;
}

static bool choose_named(const struct layout *layout, const struct umt_table_opts *opts,
                         struct columns *columns, struct umt_error *err)
{
    size_t width = layout->tallies.count > columns->width ? layout->tallies.count : columns->width;
    for (size_t i = 0, column; i < opts->column_count; i++) {
        struct cell wanted = {.chars = opts->columns[i], .length = strlen(opts->columns[i])};
        if (!umt_find_column(&layout->header, width, wanted, &column, err))
            return false;
        umt_vec_push(&columns->data, column);
    }
    return true;
}

bool columns_find(struct layout *layout, const struct umt_table_opts *opts, struct columns *columns,
                  struct umt_error *err)
{
    if (header_lacks_first_title(layout))
        umt_vec_insert(&layout->header, 0, (struct cell){.chars = ""});
    columns->names = UMT_NO_COLUMN;
    columns->width = layout->header.count ? layout->header.count : layout->first_cells.count;
    while (columns->width && is_margin(layout, columns->width - 1))
        columns->width--;
    return (opts->column_count ? choose_named : choose_all)(layout, opts, columns, err);
}

void columns_free(struct columns *columns)
{
    umt_vec_free(&columns->data);
    umt_vec_free(&columns->labels);
}
