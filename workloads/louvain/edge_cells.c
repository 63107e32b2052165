/* The lines of an edge list, cell by cell. */
#include <errno.h>
#include <math.h>

#include "workloads/common/names.h"
#include "workloads/louvain/edge_layout.h"

/* A table that was saved from an array of floats has 1.0 or 1e+00 for 1. */
static bool read_count(struct cell cell, char decimal_mark, uint64_t *count)
{
    if (cell_is_whole(cell)) {
        errno = 0;
        *count = strtoull(cell.chars, NULL, 10);
        return !errno;
    }
    double value;
    cell_read(cell, decimal_mark, &value);
    bool whole = value >= 0 && value < 0x1p53 && value == floor(value);
    *count = whole ? (uint64_t)value : 0;
    return whole;
}

static bool read_vertex(const struct edge_layout *layout, struct cell cell, uint64_t line,
                        struct umt_names *names, uint64_t *vertex, struct umt_error *err)
{
    int shown = (int)UMT_MIN(cell.length, UMT_QUOTED_CHARS);
    if (!cell.length)
        return fail_at(err, line, "%s", "a vertex is missing; is the file truncated?");
    if (layout->has_names) {
        char *name = umt_name_of(cell);
        *vertex = umt_names_intern(names, name);
        free(name);
        return true;
    }
    if (layout->options.vertices == UMT_AUTO && has_leading_zero(cell))
        return fail_at(err, line,
                       "'%.*s' may be a name, or a number with leading zeros; give --vertices "
                       "names or --vertices numbers",
                       shown, cell.chars);
    return read_count(cell, layout->decimal_mark, vertex) ||
           fail_at(err, line,
                   "a vertex must be a whole number from 0 to 2^64 - 1, not '%.*s'; --vertices "
                   "names takes any text",
                   shown, cell.chars);
}

static bool read_weight(const struct edge_layout *layout, struct cell cell, uint64_t line,
                        double *weight, struct umt_error *err)
{
    uint64_t whole;
    if (cell_is_whole(cell) && read_count(cell, '.', &whole)) { /* for speed */
        *weight = (double)whole;
        return true;
    }
    if (!cell.length)
        return fail_at(err, line, "%s", "the weight is missing; is the file truncated?");
    if (cell_read(cell, layout->decimal_mark, weight) != CELL_VALUE &&
        cell_kind(cell) == CELL_VALUE)
        return fail_at(err, line, "%s",
                       "the weight has another decimal mark; use one throughout, or name it with "
                       "--decimal");
    return check_weight((struct line){cell.chars, cell.chars + cell.length, line}, *weight, false,
                        weight, err);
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
                       "more than the %zu cells of an edge in this file; a name or number that "
                       "holds the delimiter needs quotes",
                       layout->width);
    struct entry entry = {.weight = 1};
    bool ignored = layout->options.unweighted;
    const size_t *places = layout->places;
    if (!read_vertex(layout, cells_at(cells, places[COLUMN_FROM]), line.number, names, &entry.from,
                     err) ||
        !read_vertex(layout, cells_at(cells, places[COLUMN_TO]), line.number, names, &entry.to,
                     err) ||
        !read_attributes(attributes, ignored, &entry.weight, err) ||
        (places[COLUMN_WEIGHT] != UMT_NO_COLUMN && !ignored &&
         !read_weight(layout, cells_at(cells, places[COLUMN_WEIGHT]), line.number, &entry.weight,
                      err)))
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

static bool holds_mark(struct line line, char delimiter)
{
    size_t length = line.end - line.at;
    return memchr(line.at, '.', length) || memchr(line.at, delimiter == ',' ? '"' : ',', length);
}

static bool find_decimal_mark(struct edge_layout *layout, struct umt_error *err)
{
    int given = layout->options.decimal;
    struct umt_evidence evidence = {given != UMT_DECIMAL_AUTO,
                                    .other_way = given == UMT_DECIMAL_COMMA};
    int first = layout->has_names ? COLUMN_WEIGHT : COLUMN_FROM;
    int last = layout->options.unweighted || layout->places[COLUMN_WEIGHT] == UMT_NO_COLUMN
                   ? COLUMN_TO
                   : COLUMN_WEIGHT;
    cell_list cells = {0};
    struct line text = layout->body, line;
    while (first <= last && !evidence.decided && take_line(&text, &line)) {
        if (!holds_mark(line, layout->delimiter) || is_comment(line))
            continue;
        edge_layout_split(layout, line, &cells);
        for (int role = first; role <= last; role++)
            umt_evidence_add(&evidence, umt_read_number, cells_at(&cells, layout->places[role]),
                             line.number);
    }
    umt_vec_free(&cells);
    return umt_decimal_mark(evidence, layout->delimiter, &layout->decimal_mark, err);
}

bool edge_cells_parse(struct edge_layout *layout, struct parsed *parsed, char ***names,
                      struct umt_error *err)
{
    if (!find_decimal_mark(layout, err))
        return false;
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
    struct umt_sorted_names sorted = umt_names_sort(&found, NULL);
    umt_vec_each (entry, &entries)
        *entry =
            (struct entry){sorted.places[entry->from], sorted.places[entry->to], entry->weight};
    free(sorted.places);
    *names = sorted.names;
    *parsed = (struct parsed){entries.items, entries.count, .last_line = text.number - 1};
    umt_names_free(&found);
    umt_vec_free(&cells);
    return good;
}
