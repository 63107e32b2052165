#include "workloads/louvain/edge_survey.h"

static const char *const role_titles[COLUMN_ROLES][20] = {
    [COLUMN_FROM] = {"source", "from", "src", "node1", "u", "id1", "source_id", "from_id",
                     "FromNodeId", "node_a", "vertex1", "gene1", "gene_a", "protein1", "origin"},
    [COLUMN_TO] = {"target", "to", "dst", "node2", "v", "id2", "target_id", "to_id", "ToNodeId",
                   "node_b", "vertex2", "gene2", "gene_b", "protein2", "destination", "dest"},
    [COLUMN_WEIGHT] = {"weight", "weights", "edge_weight", "value", "w", "count", "strength",
                       "freq", "frequency", "combined_score"},
};

size_t find_role(const cell_list *titles, enum column_role role)
{
    return umt_find_title(titles, role_titles[role]);
}

bool names_both_ends(const cell_list *titles)
{
    return find_role(titles, COLUMN_FROM) != UMT_NO_COLUMN &&
           find_role(titles, COLUMN_TO) != UMT_NO_COLUMN;
}

bool is_number(struct cell cell)
{
    return cell_kind(cell) == CELL_VALUE ||
           (cell.length && strspn(cell.chars, "0123456789 ") >= cell.length);
}

/* Returns how many lines the delimiter cuts, other than between numbers that blanks part. */
static size_t split_sample(struct survey *survey, char delimiter)
{
    size_t cut = 0;
    survey->layout->delimiter = delimiter;
    for (size_t i = 0; i < survey->count; i++) {
        edge_layout_split(survey->layout, survey->lines[i], &survey->rows[i]);
        struct cell first = cells_at(&survey->rows[i], 0);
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
        if (!is_blank(line) && (layout->options.text.comments == UMT_NO || !is_comment(line))) {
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

bool opens_with_words(const cell_list *cells)
{
    return !is_number(cells_at(cells, 0)) && !is_number(cells_at(cells, 1));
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

bool holds_numbers(const struct survey *survey, size_t first, size_t column)
{
    size_t numbers = 0;
    for (size_t i = first; i < survey->count; i++)
        numbers += is_number(cells_at(&survey->rows[i], column));
    return 2 * numbers > survey->count - first;
}

/* A stray word among numbers is rather a mistake. */
static bool vertices_have_names(const struct survey *survey)
{
    size_t words = 0;
    for (size_t row = survey->first; row < survey->count; row++)
        for (enum column_role end = COLUMN_FROM; end <= COLUMN_TO; end++) {
            struct cell cell = cells_at(&survey->rows[row], survey->layout->places[end]);
            if (has_leading_zero(cell))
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
    layout->has_weights = layout->places[COLUMN_WEIGHT] != UMT_NO_COLUMN ||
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
