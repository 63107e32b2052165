#include "workloads/louvain/edge_layout.h"

#include <inttypes.h>

#define SAMPLE_LINES 64
#define MOST_HEADINGS 8
#define LEAST_COUNTED_ROWS 8
#define FIRST_TIMESTAMP 3e8 /* seconds since 1970, in 1979 */

static const char *const role_titles[COLUMN_ROLES][20] = {
    [COLUMN_FROM] = {"source", "from", "src", "node1", "u", "id1", "source_id", "from_id",
                     "FromNodeId", "node_a", "vertex1", "gene1", "gene_a", "protein1", "origin"},
    [COLUMN_TO] = {"target", "to", "dst", "node2", "v", "id2", "target_id", "to_id", "ToNodeId",
                   "node_b", "vertex2", "gene2", "gene_b", "protein2", "destination", "dest"},
    [COLUMN_WEIGHT] = {"weight", "weights", "edge_weight", "value", "w", "count", "strength",
                       "freq", "frequency", "combined_score"},
};
static const char *const row_titles[] = {"id", "index", "X", "edge", "edge_id", "row", NULL};
static const char *const no_weight_titles[] = {
    "time", "timestamp", "ts", "unixts", "date", "datetime", "year", "label", "type", "key", NULL};

/* The first lines that are neither blank nor comments. */
struct survey {
    struct edge_layout *layout;
    struct line text, lines[SAMPLE_LINES];
    cell_list rows[SAMPLE_LINES];
    size_t count, first; /* the data start at `first` */
};

static bool is_number(struct cell cell)
{
    return cell_kind(cell) == CELL_VALUE ||
           (cell.length && strspn(cell.chars, "0123456789 ") >= cell.length);
}

static struct cell cell_at(const cell_list *cells, size_t column)
{
    return column < cells->count ? cells->items[column] : (struct cell){.chars = ""};
}

static const char *start_of_attributes(struct line line)
{
    while (line.end > line.at && strchr(" \t", line.end[-1]))
        line.end--;
    const char *brace =
        line.end > line.at && line.end[-1] == '}' ? memchr(line.at, '{', line.end - line.at) : NULL;
    return brace && brace > line.at && strchr(" \t,;", brace[-1]) && strchr("'}", brace[1]) ? brace
                                                                                            : NULL;
}

struct line edge_layout_split(const struct edge_layout *layout, struct line line, cell_list *cells)
{
    const char *brace = layout->has_attributes ? start_of_attributes(line) : NULL;
    struct line attributes = {brace ? brace : line.end, line.end, line.number, false};
    cells_split(line.at, attributes.at - line.at, layout->delimiter, cells);
    while (cells->count && !cells->items[cells->count - 1].length)
        cells->count--;
    return attributes;
}

/* Returns how many lines the delimiter cuts, other than between numbers that blanks part. */
static size_t split_sample(struct survey *survey, char delimiter)
{
    size_t cut = 0;
    survey->layout->delimiter = delimiter;
    for (size_t i = 0; i < survey->count; i++) {
        edge_layout_split(survey->layout, survey->lines[i], &survey->rows[i]);
        struct cell first = cell_at(&survey->rows[i], 0);
        cut += survey->rows[i].count >= 2 &&
               !(is_number(first) && memchr(first.chars, ' ', first.length));
    }
    return cut;
}

static void take_sample(struct survey *survey)
{
    struct edge_layout *layout = survey->layout;
    struct line rest = survey->text, line;
    while (survey->count < SAMPLE_LINES && take_line(&rest, &line))
        if (count_fields(line) && (layout->options.text.comments == UMT_NO || !is_comment(line))) {
            survey->lines[survey->count++] = line;
            layout->has_attributes |= start_of_attributes(line) != NULL;
        }
    /* The first that does about as well as any: commas cut "1;2;0,5" too. */
    static const char delimiters[] = "\t;,| ";
    size_t most = 0, chosen = 0;
    for (size_t i = 0; delimiters[i]; i++) {
        size_t cut = split_sample(survey, delimiters[i]);
        most = UMT_MAX(most, cut);
    }
    while (2 * split_sample(survey, delimiters[chosen]) <= most && delimiters[chosen + 1])
        chosen++;
}

static bool opens_with_words(const cell_list *cells)
{
    return !is_number(cell_at(cells, 0)) && !is_number(cell_at(cells, 1));
}

static size_t usual_width(const struct survey *survey)
{
    size_t width = 0, most = 0;
    for (size_t i = 0; i < survey->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < survey->count; j++)
            alike += survey->rows[j].count == survey->rows[i].count;
        if (alike > most || (alike == most && opens_with_words(&survey->rows[i - 1]))) {
            most = alike;
            width = survey->rows[i].count;
        }
    }
    return UMT_MAX(width, 2);
}

/* In most sampled rows from `first` on. */
static bool holds_numbers(const struct survey *survey, size_t first, size_t column)
{
    size_t numbers = 0;
    for (size_t i = first; i < survey->count; i++)
        numbers += is_number(cell_at(&survey->rows[i], column));
    return 2 * numbers > survey->count - first;
}

/* Whether the cell is among the first of a later line, other than a repeat of its own. */
static bool recurs(const struct survey *survey, size_t row, size_t column)
{
    struct cell cell = cell_at(&survey->rows[row], column);
    struct line own = survey->lines[row];
    const char *at = own.end, *end = survey->text.end;
    cell_list cells = {0};
    bool found = false;
    while (!found && cell.length && (at = memmem(at, end - at, cell.chars, cell.length))) {
        struct line line = {(const char *)memrchr(own.end, '\n', at - own.end) + 1,
                            strchrnul(at, '\n'), 0, false};
        edge_layout_split(survey->layout, line, &cells);
        if (!lines_equal(line, own) && !is_comment(line))
            found = cells_equal(cell_at(&cells, 0), cell) || cells_equal(cell_at(&cells, 1), cell);
        at = line.end;
    }
    umt_vec_free(&cells);
    return found;
}

static size_t find_role(const cell_list *titles, enum column_role role)
{
    for (const char *const *title = role_titles[role]; *title; title++)
        for (size_t column = 0; column < titles->count; column++)
            if (cell_spells(titles->items[column], *title))
                return column;
    return NO_COLUMN;
}

static bool names_both_ends(const cell_list *titles)
{
    return find_role(titles, COLUMN_FROM) != NO_COLUMN && find_role(titles, COLUMN_TO) != NO_COLUMN;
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
static bool lacks_corner(const struct survey *survey, size_t row)
{
    const cell_list *next = row + 1 < survey->count ? &survey->rows[row + 1] : NULL;
    return next && survey->rows[row].count >= 2 && next->count == survey->rows[row].count + 1 &&
           is_number(next->items[0]) &&
           (next->items[0].quoted
                ? survey->rows[row].items[0].quoted
                : cell_is(next->items[0], "1") && row + 2 < survey->count &&
                      cell_is(cell_at(next + 1, 0), "2") &&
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
    bool fits = cells->count == layout->width || lacks_corner(survey, row);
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

static bool find_header(struct survey *survey, struct umt_error *err)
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
                                     line.number + 1, false};
        if (heading == TITLE) {
            umt_list(&layout->skipped_lines, "%" PRIu64, line.number);
            continue;
        }
        layout->header = line;
        edge_layout_split(layout, line, &layout->titles);
        if (lacks_corner(survey, row))
            umt_vec_insert(&layout->titles, 0, (struct cell){.chars = ""});
        layout->width = UMT_MAX(layout->width, layout->titles.count);
    }
    return true;
}

static double number_at(const struct survey *survey, size_t row, size_t column)
{
    double value;
    cell_read(cell_at(&survey->rows[row], column), '.', &value);
    return value;
}

/* Whether each sampled row has `step` more than the one above. */
static bool steps_by(const struct survey *survey, size_t column, double step)
{
    bool steps = survey->count - survey->first >= LEAST_COUNTED_ROWS;
    for (size_t row = survey->first + 1; steps && row < survey->count; row++)
        steps = number_at(survey, row, column) == number_at(survey, row - 1, column) + step;
    return steps;
}

static bool holds_timestamps(const struct survey *survey, size_t column)
{
    bool all = true;
    for (size_t row = survey->first; all && row < survey->count; row++)
        all = cell_is_whole(cell_at(&survey->rows[row], column)) &&
              number_at(survey, row, column) >= FIRST_TIMESTAMP;
    return all;
}

static bool fail_weight_in_doubt(const struct survey *survey, size_t column, struct umt_error *err)
{
    const size_t *places = survey->layout->places;
    struct umt_listing listing = {0};
    umt_list_column(&listing, &survey->layout->titles, column);
    char *name = umt_listing_take(&listing);
    umt_error_set(err,
                  "column %s may or may not hold weights; give --columns %zu,%zu,%zu if it does, "
                  "or else --unweighted",
                  name, places[COLUMN_FROM] + 1, places[COLUMN_TO] + 1, column + 1);
    free(name);
    return false;
}

static bool find_titled_weight(const struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    size_t *places = layout->places, weight = find_role(&layout->titles, COLUMN_WEIGHT);
    if (weight != places[COLUMN_FROM] && weight != places[COLUMN_TO])
        places[COLUMN_WEIGHT] = weight;
    if (places[COLUMN_WEIGHT] != NO_COLUMN || layout->options.unweighted)
        return true;
    for (size_t column = 0; column < layout->width; column++) {
        struct cell title = cell_at(&layout->titles, column);
        bool is_label = (column < layout->titles.count && umt_is_untitled(title)) ||
                        cell_spells_any(title, row_titles) ||
                        cell_spells_any(title, no_weight_titles);
        if (column != places[COLUMN_FROM] && column != places[COLUMN_TO] && !is_label &&
            holds_numbers(survey, survey->first, column))
            return fail_weight_in_doubt(survey, column, err);
    }
    return true;
}

/* KONECT's files open with "% sym unweighted", and have a time in their fourth column. */
static bool opens_with(const struct survey *survey, const char *start)
{
    return !strncmp(survey->text.at, start, strlen(start));
}

/* Or else it is the first end of each edge of a weighted path or tree. */
static bool may_number_rows(const struct survey *survey, size_t column)
{
    const cell_list *titles = &survey->layout->titles;
    size_t third = column + 2;
    struct cell last = cell_at(&survey->rows[survey->count - 1], third);
    if (find_role(titles, COLUMN_WEIGHT) == third || (is_number(last) && !cell_is_whole(last)))
        return false;
    return cell_spells_any(cell_at(titles, column), row_titles) ||
           (steps_by(survey, column, 1) && !steps_by(survey, column + 1, 1) &&
            !steps_by(survey, third, 0));
}

/* The ends are the first two columns after any row numbers. */
static bool find_columns_by_place(const struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    const cell_list *titles = &layout->titles;
    size_t *places = layout->places, from = 0;
    while (from + 2 < titles->count &&
           (umt_is_untitled(titles->items[from]) ||
            (!from && cell_spells_any(titles->items[0], row_titles) && steps_by(survey, 0, 1))))
        from++;
    places[COLUMN_FROM] = from;
    places[COLUMN_TO] = from + 1;
    size_t third = from + 2;
    if (opens_with(survey, "% bip "))
        return umt_fail(err, "KONECT numbers each side of a bipartite graph from 1; number them "
                             "apart, or give --columns 1,2 if they are");
    if (layout->width <= third)
        return true;
    bool is_konect = opens_with(survey, "% sym ") || opens_with(survey, "% asym ");
    bool is_titled = titles->count && !umt_are_numbered_titles(titles);
    bool has_numbers = holds_numbers(survey, survey->first, third);
    bool too_many = layout->width > third + 1 && !is_konect;
    bool three_names =
        !has_numbers && !is_titled && !holds_numbers(survey, survey->first, from + 1);
    if (too_many || three_names || may_number_rows(survey, from))
        return umt_fail(err,
                        "it is unclear which of its %zu columns are the ends of an edge; give "
                        "--columns FROM,TO or FROM,TO,WEIGHT, by name or by number from 1",
                        layout->width);
    if (is_titled)
        return find_titled_weight(survey, err);
    if (has_numbers || !layout->options.unweighted)
        places[COLUMN_WEIGHT] = third;
    return layout->options.unweighted || !holds_timestamps(survey, third) ||
           fail_weight_in_doubt(survey, third, err);
}

static bool find_columns(const struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    const cell_list *titles = &layout->titles;
    layout->places[COLUMN_WEIGHT] = NO_COLUMN;
    if (layout->options.columns)
        return umt_find_columns(titles, layout->width, layout->options.columns, 2, COLUMN_ROLES,
                                layout->places, err);
    if (!names_both_ends(titles))
        return find_columns_by_place(survey, err);
    layout->places[COLUMN_FROM] = find_role(titles, COLUMN_FROM);
    layout->places[COLUMN_TO] = find_role(titles, COLUMN_TO);
    return find_titled_weight(survey, err);
}

/* A stray word among numbers is rather a mistake. 007 is a name, as it differs from 7. */
static bool vertices_have_names(const struct survey *survey)
{
    size_t words = 0;
    for (size_t row = survey->first; row < survey->count; row++)
        for (enum column_role end = COLUMN_FROM; end <= COLUMN_TO; end++) {
            struct cell cell = cell_at(&survey->rows[row], survey->layout->places[end]);
            if (cell.length > 1 && *cell.chars == '0' && cell_is_whole(cell))
                return true;
            words += cell_kind(cell) == CELL_TEXT && !is_number(cell);
        }
    return 2 * words > survey->count - survey->first;
}

static bool survey_list(struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    take_sample(survey);
    layout->width = usual_width(survey);
    if (!find_header(survey, err))
        return false;
    if (survey->first == survey->count)
        return umt_fail(err,
                        "the file ends before its first edge, which is a line of two vertices; "
                        "is it empty or truncated, or does it need --comments no?");
    if (!find_columns(survey, err))
        return false;
    layout->has_names = layout->options.vertices == UMT_AUTO ? vertices_have_names(survey)
                                                             : layout->options.vertices == UMT_YES;
    struct line body = layout->body;
    layout->has_weights = layout->places[COLUMN_WEIGHT] != NO_COLUMN ||
                          (layout->has_attributes &&
                           memmem(body.at, body.end - body.at, WEIGHT_KEY, strlen(WEIGHT_KEY)));
    return true;
}

bool edge_layout_find(struct line text, struct edge_layout *layout, struct umt_error *err)
{
    struct survey survey = {.layout = layout, .text = text};
    bool good = survey_list(&survey, err);
    for (size_t i = 0; i < survey.count; i++)
        umt_vec_free(&survey.rows[i]);
    return good;
}

void edge_layout_note(const char *path, struct edge_layout *layout)
{
    const size_t *places = layout->places;
    struct umt_listing listing = {0};
    if (layout->header.number)
        umt_note(path, "an edge list, whose header is line %" PRIu64, layout->header.number);
    else
        umt_note(path, "an edge list without a header");
    umt_list_column(&listing, &layout->titles, places[COLUMN_FROM]);
    umt_list_column(&listing, &layout->titles, places[COLUMN_TO]);
    umt_note_listing(path, layout->has_names ? "vertex names: columns" : "vertex numbers: columns",
                     &listing);
    size_t weight = layout->options.unweighted ? NO_COLUMN : places[COLUMN_WEIGHT];
    if (weight != NO_COLUMN)
        umt_list_column(&listing, &layout->titles, weight);
    else if (layout->has_weights && !layout->options.unweighted)
        umt_note(path, "weights: the attribute 'weight'");
    else
        umt_note(path, "no weights");
    umt_note_listing(path, "weights: column", &listing);
    for (size_t column = 0; column < layout->width; column++)
        if (column != places[COLUMN_FROM] && column != places[COLUMN_TO] && column != weight)
            umt_list_column(&listing, &layout->titles, column);
    umt_note_listing(path, "passed over: columns", &listing);
    umt_note_listing(path, "passed over as titles: lines", &layout->skipped_lines);
}

void edge_layout_free(struct edge_layout *layout)
{
    umt_vec_free(&layout->titles);
    umt_text_free(&layout->skipped_lines.text);
}
