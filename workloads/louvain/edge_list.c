/* Edge lists. */
#include <ctype.h>
#include <inttypes.h>

#include "workloads/common/names.h"
#include "workloads/louvain/edge_survey.h"
#include "workloads/louvain/formats.h"

/* SNAP's files open with "# Nodes: 5242 Edges: 28980". */
static void find_snap_header(struct line text, struct reading *reading)
{
    struct line line;
    while (take_line(&text, &line) && (is_comment(line) || !has_field(&line))) {
        const char *nodes = memmem(line.at, line.end - line.at, "Nodes:", 6);
        const char *edges = nodes ? memmem(nodes, line.end - nodes, "Edges:", 6) : NULL;
        struct line rest = {edges ? edges + 6 : line.end, line.end, line.number};
        if (take_count(&rest, "", &reading->promised, NULL))
            reading->header_line = line.number;
    }
}

/* Digits without a leading zero. Any other vertex needs the care of edge_cells_parse. */
static bool take_plain_id(struct line *line, uint64_t *id)
{
    return has_field(line) && !(line->at[0] == '0' && isdigit((unsigned char)line->at[1])) &&
           take_count(line, "", id, NULL);
}

/* edge = FROM TO [WEIGHT] */
static bool parse_plain_edge(const void *reading, struct line line, uint64_t index,
                             entry_list *entries, struct umt_error *err)
{
    struct entry entry;
    (void)index;
    return is_blank(line) ||
           (take_plain_id(&line, &entry.from) && take_plain_id(&line, &entry.to) &&
            finish_entry(reading, line, entry, entries, NULL)) ||
           umt_fail(err, "not plain");
}

/* Most large files are plain, and parse several times as fast without cells. */
static bool parse_if_plain(const struct edge_layout *layout, struct reading *reading)
{
    if (layout->has_names || layout->has_attributes || strchr(";|", layout->delimiter) ||
        layout->options.decimal == UMT_DECIMAL_COMMA || layout->places[COLUMN_FROM] != 0 ||
        layout->places[COLUMN_TO] != 1 || layout->width != 2U + layout->has_weights)
        return false;
    if (parse_lines(layout->body, parse_plain_edge, reading, &reading->parsed, NULL))
        return true;
    free(reading->parsed.entries);
    reading->parsed = (struct parsed){0};
    return false;
}

/* Many lists open with the number of vertices and of edges, which looks like an edge. */
static bool check_first_edge(const struct edge_layout *layout, const struct parsed *parsed,
                             struct umt_error *err)
{
    if (layout->header.number || layout->options.text.header != UMT_AUTO || layout->has_weights ||
        parsed->count < 3 || parsed->entries[0].to != parsed->count - 1)
        return true;
    uint64_t vertices = parsed->entries[0].from, largest = 0;
    for (uint64_t i = 1; i < parsed->count; i++)
        largest = UMT_MAX(largest, UMT_MAX(parsed->entries[i].from, parsed->entries[i].to));
    return (vertices != largest && vertices != largest + 1) ||
           umt_fail(err,
                    "'%" PRIu64 " %" PRIu64 "' may be its first edge, or count the vertices and "
                    "edges; give --header no or --header yes",
                    vertices, parsed->count - 1);
}

static bool read_body(struct edge_layout *layout, struct reading *reading, struct umt_error *err)
{
    struct parsed *parsed = &reading->parsed;
    reading->has_weights = layout->has_weights;
    if (!parse_if_plain(layout, reading) && !edge_cells_parse(layout, parsed, &reading->names, err))
        return false;
    if (parsed->count < reading->promised)
        return fail_count(reading, parsed->count, "edges", err);
    if (layout->has_names) {
        while (reading->names[reading->vertices])
            reading->vertices++;
        umt_check_names(reading->path, reading->names, reading->vertices);
        return true;
    }
    if (!check_first_edge(layout, parsed, err))
        return false;
    reading->ids = number_vertices(parsed, &reading->vertices);
    return true;
}

bool read_edges(struct line text, struct reading *reading, struct umt_error *err)
{
    struct edge_layout layout = {.options = reading->options};
    find_snap_header(text, reading);
    bool good = edge_layout_find(text, &layout, err) && read_body(&layout, reading, err);
    if (good)
        edge_layout_note(reading->path, &layout);
    edge_layout_free(&layout);
    return good;
}
