/* Tells the titles and the header of an edge list from its first edge. */
#include <inttypes.h>

#include "workloads/louvain/edge_survey.h"

#define MOST_HEADINGS 8

/* Whether the cell is among the first of a later line, other than a repeat of its own. */
static bool recurs(const struct survey *survey, size_t row, size_t column)
{
    struct cell cell = cells_at(&survey->rows[row], column);
    struct line own = survey->lines[row];
    const char *at = own.end, *end = survey->text.end;
    cell_list cells = {0};
    bool found = false;
    while (!found && cell.length && (at = memmem(at, end - at, cell.chars, cell.length))) {
        struct line line = {(const char *)memrchr(own.end, '\n', at - own.end) + 1,
                            strchrnul(at, '\n'), 0};
        edge_layout_split(survey->layout, line, &cells);
        if (!lines_equal(line, own) && !is_comment(line))
            found =
                cells_equal(cells_at(&cells, 0), cell) || cells_equal(cells_at(&cells, 1), cell);
        at = line.end;
    }
    umt_vec_free(&cells);
    return found;
}

/* Whether it has text or nothing above a column of numbers; -1 if it has a number there. */
static int stands_above_numbers(const struct survey *survey, size_t row)
{
    int verdict = 0;
    for (size_t column = 0; column < survey->rows[row].count; column++)
        if (holds_numbers(survey, row + 1, column)) {
            if (is_number(survey->rows[row].items[column]))
                return -1;
            verdict = 1;
        }
    return verdict;
}

static bool header_follows(const struct survey *survey, size_t row)
{
    while (++row < UMT_MIN(survey->count, MOST_HEADINGS))
        if (names_both_ends(&survey->rows[row]))
            return true;
    return false;
}

/* R's write.table puts no title over the row numbers. */
static bool lacks_first_title(const struct survey *survey, size_t row)
{
    const cell_list *next = row + 1 < survey->count ? &survey->rows[row + 1] : NULL;
    return next && survey->rows[row].count >= 2 && next->count == survey->rows[row].count + 1 &&
           is_number(next->items[0]) &&
           (next->items[0].quoted
                ? survey->rows[row].items[0].quoted
                : cell_is(next->items[0], "1") && row + 2 < survey->count &&
                      cell_is(cells_at(next + 1, 0), "2") &&
                      (names_both_ends(next - 1) || umt_are_numbered_titles(next - 1)));
}

enum heading { DATA, TITLE, HEADER, DOUBTFUL };

/* A name that occurs again is a vertex, unless its row is plainly a title or a header. */
static enum heading judge_row(const struct survey *survey, size_t row)
{
    const struct edge_layout *layout = survey->layout;
    const cell_list *cells = &survey->rows[row];
    int has_header = layout->options.text.header;
    bool words = opens_with_words(cells), numbered = umt_are_numbered_titles(cells);
    bool fits = cells->count == layout->width || lacks_first_title(survey, row);
    if (has_header == UMT_YES && (fits || !words || names_both_ends(cells)))
        return HEADER;
    if (!words && (has_header == UMT_NO || !numbered))
        return DATA;
    if (!words && !cells->items[0].length)
        return HEADER;
    if (!words) /* pandas' 0,1 */
        return layout->delimiter != ' ' && survey->lines[row].number == 1 &&
                       (cells->count > 2 || !recurs(survey, row, 0))
                   ? DOUBTFUL
                   : DATA;
    static const char *const plain_titles[] = {"source", "from", NULL};
    if (has_header == UMT_AUTO && !fits && header_follows(survey, row))
        return TITLE;
    if (has_header == UMT_AUTO && names_both_ends(cells) &&
        (cell_is_among(cells->items[0], plain_titles) || stands_above_numbers(survey, row) > 0))
        return HEADER;
    if (recurs(survey, row, 0) || recurs(survey, row, 1))
        return DATA;
    if (has_header == UMT_NO)
        return fits ? DATA : TITLE;
    if (numbered || names_both_ends(cells))
        return HEADER;
    if (!fits || header_follows(survey, row))
        return TITLE;
    int above_numbers = stands_above_numbers(survey, row);
    if (above_numbers > 0)
        return row + 2 < survey->count && opens_with_words(&survey->rows[row + 1]) &&
                       stands_above_numbers(survey, row + 1) > 0
                   ? TITLE
                   : HEADER;
    return above_numbers < 0 ? DATA : DOUBTFUL;
}

/* NumPy, SNAP and STRING write the header as a comment, just above the data. */
static void take_header_from_comment(const struct survey *survey)
{
    struct edge_layout *layout = survey->layout;
    struct line text = survey->text, line = text;
    while (text.at < survey->lines[survey->first].at)
        take_line(&text, &line);
    if (*line.at != '#' || !is_comment(line))
        return;
    line.at++;
    edge_layout_split(layout, line, &layout->titles);
    if (layout->titles.count == layout->width && names_both_ends(&layout->titles)) {
        layout->header = line;
        layout->body = text;
    } else {
        layout->titles.count = 0;
    }
}

bool find_header(struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    layout->body = survey->text;
    for (size_t row = 0; row < UMT_MIN(survey->count, MOST_HEADINGS) && !layout->header.number;
         row++) {
        struct line line = survey->lines[row];
        enum heading heading = judge_row(survey, row);
        if (heading == DATA)
            break;
        if (heading == DOUBTFUL)
            return fail_at(err, line.number,
                           "'%.*s' may be an edge, or name the columns; give --header no or "
                           "--header yes",
                           (int)UMT_MIN(line.end - line.at, 60), line.at);
        survey->first = row + 1;
        layout->body = (struct line){line.end + (line.end < survey->text.end), survey->text.end,
                                     line.number + 1};
        if (heading == TITLE) {
            umt_list(&layout->skipped_lines, "%" PRIu64, line.number);
            continue;
        }
        layout->header = line;
        edge_layout_split(layout, line, &layout->titles);
        if (lacks_first_title(survey, row))
            umt_vec_insert(&layout->titles, 0, (struct cell){.chars = ""});
        layout->width = UMT_MAX(layout->width, layout->titles.count);
    }
    if (!layout->header.number && layout->options.text.header != UMT_NO &&
        layout->options.text.comments != UMT_NO && survey->first < survey->count)
        take_header_from_comment(survey);
    return true;
}
