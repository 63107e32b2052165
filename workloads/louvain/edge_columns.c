/* Finds the columns of an edge list that hold the ends and the weight. */
#include "workloads/louvain/edge_survey.h"

#define LEAST_COUNTED_ROWS 8
#define FIRST_TIMESTAMP 3e8 /* seconds since 1970, in 1979 */

static const char *const row_titles[] = {"id", "index", "X", "edge", "edge_id", "row", NULL};
static const char *const no_weight_titles[] = {
    "time", "timestamp", "ts", "unixts", "date", "datetime", "year", "label", "type", "key", NULL};

static double number_at(const struct survey *survey, size_t row, size_t column)
{
    double value;
    cell_read(cells_at(&survey->rows[row], column), '.', &value);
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
        all = cell_is_whole(cells_at(&survey->rows[row], column)) &&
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
    if (places[COLUMN_WEIGHT] != UMT_NO_COLUMN || layout->options.unweighted)
        return true;
    for (size_t column = 0; column < layout->width; column++) {
        struct cell title = cells_at(&layout->titles, column);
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
    struct cell last = cells_at(&survey->rows[survey->count - 1], third);
    if (find_role(titles, COLUMN_WEIGHT) == third || (is_number(last) && !cell_is_whole(last)))
        return false;
    return cell_spells_any(cells_at(titles, column), row_titles) ||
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
    if (cell_spells(cells_at(titles, from + 1), "weight"))
        return umt_fail(err, "its header has a weight where the second end of an edge should be; "
                             "is a column missing? If not, give --columns FROM,TO");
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

bool find_columns(const struct survey *survey, struct umt_error *err)
{
    struct edge_layout *layout = survey->layout;
    const cell_list *titles = &layout->titles;
    layout->places[COLUMN_WEIGHT] = UMT_NO_COLUMN;
    if (layout->options.columns)
        return umt_find_columns(titles, layout->width, layout->options.columns, 2, COLUMN_ROLES,
                                layout->places, err);
    if (!names_both_ends(titles))
        return find_columns_by_place(survey, err);
    layout->places[COLUMN_FROM] = find_role(titles, COLUMN_FROM);
    layout->places[COLUMN_TO] = find_role(titles, COLUMN_TO);
    return find_titled_weight(survey, err);
}
