/* The lines of an edge list that has names, further columns or attributes. */
#include "support/map.h"
#include "workloads/louvain/edge_layout.h"

static struct line line_of(const struct edge_layout *layout, const cell_list *cells,
                           enum column_role role, struct line line)
{
    size_t place = layout->places[role];
    struct cell cell = place < cells->count ? cells->items[place] : (struct cell){.chars = ""};
    /* Between commas, "1,015" in quotes might be either number, so it is refused. */
    return (struct line){cell.chars, cell.chars + cell.length, line.number,
                         layout->delimiter != ','};
}

static bool check_rest(struct line cell, const char *what, struct umt_error *err)
{
    return !has_field(&cell) ||
           fail_at(err, cell.number,
                   "%s is more than one number; write it without commas or blanks", what);
}

static bool read_vertex(const struct edge_layout *layout, const cell_list *cells,
                        enum column_role role, struct line line, struct umt_names *names,
                        uint64_t *vertex, struct umt_error *err)
{
    struct line cell = line_of(layout, cells, role, line);
    if (!layout->has_names)
        return take_vertex_id(&cell, vertex, err) && check_rest(cell, "a vertex", err);
    char *name = cell.at < cell.end ? cell_name(cells->items[layout->places[role]]) : NULL;
    if (!name)
        return fail_at(err, line.number, "%s", "a vertex is missing; is the file truncated?");
    *vertex = umt_names_intern(names, name);
    free(name);
    return true;
}

/* {'color': 'red', 'weight': 4}, or with np.float64(4.0). Without the key an edge weighs 1. */
static bool read_attributes(struct line attributes, bool ignored, double *weight,
                            struct umt_error *err)
{
    const char *key =
        memmem(attributes.at, attributes.end - attributes.at, WEIGHT_KEY, strlen(WEIGHT_KEY));
    if (!key)
        return true;
    attributes.at = key + strlen(WEIGHT_KEY);
    attributes.end = attributes.at + strcspn(attributes.at, ",)}");
    const char *bracket = memchr(attributes.at, '(', attributes.end - attributes.at);
    attributes.at = bracket ? bracket + 1 : attributes.at;
    return take_weight(&attributes, ignored, weight, err);
}

static bool read_line(const struct edge_layout *layout, struct line line, cell_list *cells,
                      struct umt_names *names, entry_list *entries, struct umt_error *err)
{
    struct line attributes = edge_layout_split(layout, line, cells);
    if (!cells->count || (layout->header.number && lines_equal(line, layout->header)))
        return true;
    if (cells->count > layout->width)
        return fail_at(err, line.number,
                       "more than the %zu cells of an edge in this file; a name that holds the "
                       "delimiter needs quotes",
                       layout->width);
    struct entry entry = {.weight = 1};
    bool ignored = layout->options.unweighted;
    struct line weight = line_of(layout, cells, COLUMN_WEIGHT, line);
    if (!read_vertex(layout, cells, COLUMN_FROM, line, names, &entry.from, err) ||
        !read_vertex(layout, cells, COLUMN_TO, line, names, &entry.to, err) ||
        !read_attributes(attributes, ignored, &entry.weight, err) ||
        (layout->places[COLUMN_WEIGHT] != NO_COLUMN && !ignored &&
         !(take_weight(&weight, false, &entry.weight, err) &&
           check_rest(weight, "the weight", err))))
        return false;
    umt_vec_push(entries, entry);
    return true;
}

static bool parse_numbered(const void *layout, struct line line, uint64_t index,
                           entry_list *entries, struct umt_error *err)
{
    cell_list cells = {0};
    bool good = read_line(layout, line, &cells, NULL, entries, err);
    umt_vec_free(&cells);
    (void)index;
    return good;
}

/* Hashtags are names too. */
static bool check_comment(const struct edge_layout *layout, struct line line, cell_list *cells,
                          struct umt_error *err)
{
    edge_layout_split(layout, line, cells);
    has_field(&line);
    return layout->options.text.comments == UMT_YES || cells->count != layout->width ||
           strchr(" \t#%\n", line.at[1]) ||
           fail_at(err, line.number,
                   "it may be a comment, or an edge from a name that begins with %c; give "
                   "--comments yes or --comments no",
                   *line.at);
}

static int compare_by_name(const void *a, const void *b, void *names)
{
    return strcmp(((char **)names)[*(const uint64_t *)a], ((char **)names)[*(const uint64_t *)b]);
}

/* So that the order of the lines never changes the answer. */
static char **sort_names(const struct umt_names *names, entry_list *entries)
{
    uint64_t *order = umt_calloc(names->count, sizeof *order);
    uint64_t *places = umt_calloc(names->count, sizeof *places);
    char **sorted = (char **)umt_calloc(names->count + 1, sizeof *sorted);
    for (size_t i = 0; i < names->count; i++)
        order[i] = i;
    qsort_r(order, names->count, sizeof *order, compare_by_name, (void *)names->names);
    for (size_t i = 0; i < names->count; i++) {
        places[order[i]] = i;
        sorted[i] = umt_strdup(names->names[order[i]]);
    }
    umt_vec_each (entry, entries)
        *entry = (struct entry){places[entry->from], places[entry->to], entry->weight};
    free(order);
    free(places);
    return sorted;
}

bool edge_cells_parse(const struct edge_layout *layout, struct parsed *parsed, char ***names,
                      struct umt_error *err)
{
    if (!layout->has_names)
        return parse_lines(layout->body, parse_numbered, layout, parsed, err);
    struct umt_names found = {0};
    entry_list entries = {0};
    cell_list cells = {0};
    struct line text = layout->body, line;
    bool good = true;
    while (good && take_line(&text, &line))
        good = layout->options.text.comments != UMT_NO && is_comment(line)
                   ? check_comment(layout, line, &cells, err)
                   : read_line(layout, line, &cells, &found, &entries, err);
    *names = sort_names(&found, &entries);
    *parsed = (struct parsed){entries.items, entries.count, .last_line = text.number - 1};
    umt_names_free(&found);
    umt_vec_free(&cells);
    return good;
}
