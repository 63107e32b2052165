#include "workloads/table/layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "support/numbers.h"

#define LONGEST_TIME_POINT 4 /* characters, as in 0.25 */

struct survey {
    struct layout *layout;
    size_t numeric_columns;
    cell_list cells; /* of the row at hand */
};

/* "patient_id" and "patientID", but not "lipid" or the gene BID. */
static bool ends_in_id(struct cell title)
{
    if (title.length < 3)
        return false;
    const char *id = title.chars + title.length - 2;
    return !strncasecmp(id, "id", 2) &&
           (strchr(" _.-", id[-1]) || (islower((unsigned char)id[-1]) && *id == 'I'));
}

bool is_label_title(struct cell title)
{
    static const char *const titles[] = {
        "id",        "id_ref",      "index",          "name",        "gene",        "genes",
        "gene_id",   "gene_name",   "gene_symbol",    "symbol",      "Hugo_Symbol", "entrez",
        "entrez_id", "entrez_gene", "entrez_gene_id", "probe",       "probe_id",    "probe_set",
        "sample",    "samples",     "sample_id",      "sample_name", "patient_id",  "subject_id",
        "row_names", NULL};
    return cell_spells_any(title, titles) || ends_in_id(title);
}

static void count_cell(const struct survey *survey, size_t column, struct tally *tally)
{
    struct cell cell = survey->cells.items[column];
    tally->of[records_kind(survey->layout->records, cell)]++;
    tally->whole += cell_is_whole(cell);
}

/* Of the row at hand, in all columns or in those that hold numbers. */
static struct tally tally_row(const struct survey *survey, bool numeric_only)
{
    struct tally tally = {0};
    for (size_t i = 0; i < survey->cells.count; i++)
        if (!numeric_only || !layout_holds_text(survey->layout, i))
            count_cell(survey, i, &tally);
    return tally;
}

static void survey_columns(struct survey *survey, size_t first_row, size_t end_row)
{
    struct layout *layout = survey->layout;
    layout->tallies.count = survey->numeric_columns = 0;
    for (size_t row = UMT_MAX(first_row, records_first_sample(layout->records)); row < end_row;
         row++) {
        records_split(layout->records, row, &survey->cells);
        if (!tally_row(survey, false).of[CELL_VALUE])
            continue;
        while (layout->tallies.count < survey->cells.count)
            umt_vec_push(&layout->tallies, (struct tally){0});
        for (size_t i = 0; i < survey->cells.count; i++)
            count_cell(survey, i, &layout->tallies.items[i]);
    }
    for (size_t i = 0; i < layout->tallies.count; i++)
        survey->numeric_columns +=
            layout_tally(layout, i).of[CELL_VALUE] && !layout_holds_text(layout, i);
}

/* How well the row at hand could name the columns: 0 for a title or for units in brackets. Units
 * without brackets, and the names of groups of columns, repeat themselves. */
static size_t rate_as_header(const struct survey *survey)
{
    const cell_list *cells = &survey->cells;
    size_t names = tally_filled(tally_row(survey, false)), bracketed = 0, repeats = 0;
    for (size_t i = 0; i < cells->count; i++) {
        struct cell cell = cells->items[i];
        bracketed += cell.length && strchr("([", cell.chars[0]);
        repeats += i && cell.length && cells_equal(cell, cells->items[i - 1]);
    }
    return 2 * names > survey->numeric_columns && 2 * bracketed < names ? 2 * names - repeats : 0;
}

/* Walks down to the first row that is mostly values, or that has any below a full header. The data
 * start after the last row of text above it. Returns the best such row as header, or SIZE_MAX. */
static size_t pass_titles(struct survey *survey)
{
    struct layout *layout = survey->layout;
    size_t header = SIZE_MAX, best = 1, header_names = 0;
    for (size_t row = 0; row < layout->end_row; row++) {
        records_split(layout->records, row, &survey->cells);
        struct tally all = tally_row(survey, false), numeric = tally_row(survey, true);
        size_t texts = numeric.of[CELL_TEXT], values = numeric.of[CELL_VALUE];
        bool is_text = texts > values || (texts && texts == values && header == SIZE_MAX) ||
                       (all.of[CELL_TEXT] && !tally_filled(numeric) && header == SIZE_MAX);
        if ((!is_text && 2 * (values + texts) > survey->numeric_columns) ||
            (values && header_names >= survey->numeric_columns))
            break;
        if (!is_text)
            continue;
        layout->first_row = row + 1;
        size_t rating = rate_as_header(survey);
        if (rating >= best) {
            header = row;
            best = rating;
            header_names = tally_filled(all);
        }
    }
    return header;
}

/* A closing row such as "Source: ..." or "Total". */
static bool is_footer(struct survey *survey, size_t row)
{
    static const char *const summaries[] = {"total", "totals", "total:",  "grand total",
                                            "sum",   "mean",   "average", NULL};
    records_split(survey->layout->records, row, &survey->cells);
    struct tally all = tally_row(survey, false);
    struct cell first = survey->cells.items[0];
    bool is_note = all.of[CELL_TEXT] == tally_filled(all) && memchr(first.chars, ' ', first.length);
    return is_note || cell_is_among(first, summaries);
}

/* What sets a row of numbered samples, time points or ids apart from a row of data. */
struct traits {
    bool rises, whole, named_by_word;
    size_t values;
};

static struct traits traits_of(const struct survey *survey)
{
    const cell_list *cells = &survey->cells;
    struct traits traits = {.rises = true, .whole = true};
    double last = -INFINITY, value;
    for (size_t i = 0; i < cells->count; i++) {
        if (cell_kind(cells->items[i]) != CELL_VALUE)
            continue;
        if (cell_read(cells->items[i], '.', &value) != CELL_VALUE)
            cell_read(cells->items[i], ',', &value);
        traits.rises &= value > last && (cell_is_whole(cells->items[i]) ||
                                         cells->items[i].length <= LONGEST_TIME_POINT);
        traits.whole &= cell_is_whole(cells->items[i]) && value != last;
        traits.values++;
        last = value;
    }
    traits.named_by_word =
        cell_kind(cells->items[0]) == CELL_TEXT && !cell_has_digit(cells->items[0]);
    return traits;
}

/* Whether the first row has a trait of a header that no sampled row shares. */
static bool stands_out(struct survey *survey)
{
    const struct layout *layout = survey->layout;
    struct traits first = traits_of(survey);
    size_t end = UMT_MIN(layout->end_row, layout->first_row + SAMPLE_RECORDS);
    first.rises &= first.values >= 5;
    first.named_by_word &= first.whole;
    for (size_t row = layout->first_row + 1; row < end; row++) {
        records_split(layout->records, row, &survey->cells);
        struct traits other = traits_of(survey);
        first.rises &= !other.rises;
        first.whole &= !other.whole;
        first.named_by_word &= !other.named_by_word;
    }
    return first.values >= 3 && end > layout->first_row + 2 &&
           (first.rises || first.whole || first.named_by_word);
}

/* Whether the first row, which is mostly numbers, names the columns. UMT_AUTO: it may. */
static enum umt_answer judge_numeric_header(struct survey *survey)
{
    const struct layout *layout = survey->layout;
    records_split(layout->records, layout->first_row, &survey->cells);
    struct cell first = survey->cells.items[0];
    if ((!first.length && layout_holds_text(layout, 0)) || is_label_title(first) ||
        (first.length && umt_is_untitled(first)))
        return UMT_YES;
    if (umt_are_numbered_titles(&survey->cells)) {
        if (survey->cells.count >= 3 || !first.length)
            return UMT_YES;
        if (layout->records->delimiter != ' ')
            return UMT_AUTO;
    }
    return stands_out(survey) ? UMT_AUTO : UMT_NO;
}

/* NumPy writes the header as a comment, just above the data. */
static void take_header_from_comment(struct survey *survey)
{
    struct layout *layout = survey->layout;
    const struct records *records = layout->records;
    umt_vec_each (comment, &records->comments) {
        if (comment->line + 1 != records->rows.items[layout->first_row].line)
            continue;
        cells_split(comment->chars + 1, comment->length - 1, records->delimiter, &survey->cells);
        if (survey->cells.count == layout->first_cells.count &&
            tally_row(survey, true).of[CELL_TEXT]) {
            cells_split(comment->chars + 1, comment->length - 1, records->delimiter,
                        &layout->header);
            layout->header_line = comment->line;
        }
    }
}

static bool find_header(struct survey *survey, int has_header, struct umt_error *err)
{
    struct layout *layout = survey->layout;
    const struct records *records = layout->records;
    size_t header = pass_titles(survey);
    if (header != SIZE_MAX && has_header == UMT_NO)
        layout->first_row = header;
    if (layout->first_row == layout->end_row || has_header == UMT_NO)
        return true;
    if (header == SIZE_MAX) {
        has_header = has_header == UMT_YES ? UMT_YES : judge_numeric_header(survey);
        if (has_header == UMT_AUTO)
            return umt_fail(err,
                            "line %" PRIu64 " may be data, or name the columns by numbers; give "
                            "--header no or --header yes",
                            records->rows.items[layout->first_row].line);
        if (has_header == UMT_NO)
            return true;
        header = layout->first_row++;
    }
    records_split(records, header, &layout->header);
    layout->header_line = records->rows.items[header].line;
    return true;
}

/* "#b,1,2" among named rows may be a row that was taken out, or the row of "#b". */
static bool check_comments(struct survey *survey, struct umt_error *err)
{
    const struct layout *layout = survey->layout;
    umt_vec_each (comment, &layout->records->comments) {
        if (comment->line <= layout->header_line || strchr(" \t#", comment->chars[1]))
            continue;
        cells_split(comment->chars, comment->length, layout->records->delimiter, &survey->cells);
        struct tally numeric = tally_row(survey, true);
        if (survey->cells.count == layout->first_cells.count && layout_holds_text(layout, 0) &&
            numeric.of[CELL_VALUE] && !numeric.of[CELL_TEXT])
            return umt_fail(err,
                            "line %" PRIu64 " may be a comment, or a row whose name begins with "
                            "%c; give --comments yes or --comments no",
                            comment->line, comment->chars[0]);
    }
    return true;
}

static bool survey_table(struct survey *survey, const struct umt_text_opts *opts,
                         struct umt_error *err)
{
    struct layout *layout = survey->layout;
    layout->end_row = layout->records->rows.count;
    survey_columns(survey, 0, layout->end_row);
    while (layout->end_row && is_footer(survey, layout->end_row - 1))
        layout->end_row--;
    if (survey->numeric_columns && !find_header(survey, opts->header, err))
        return false;
    survey_columns(survey, layout->first_row, layout->end_row);
    if (!survey->numeric_columns)
        return umt_fail(err, "it has no row of numbers; give a table with commas, tabs, semicolons "
                             "or spaces between its cells");
    records_split(layout->records, layout->first_row, &layout->first_cells);
    if (!layout->header.count && opts->header != UMT_NO)
        take_header_from_comment(survey);
    return opts->comments != UMT_AUTO || check_comments(survey, err);
}

bool layout_find(const struct records *records, const struct umt_text_opts *opts,
                 struct layout *layout, struct umt_error *err)
{
    struct survey survey = {.layout = layout};
    layout->records = records;
    bool ok = survey_table(&survey, opts, err);
    umt_vec_free(&survey.cells);
    return ok;
}

void layout_free(struct layout *layout)
{
    umt_vec_free(&layout->header);
    umt_vec_free(&layout->first_cells);
    umt_vec_free(&layout->tallies);
}
