#include "workloads/louvain/edge_layout.h"

#include <inttypes.h>

const char *start_of_attributes(struct line line)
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
    struct line attributes = {brace ? brace : line.end, line.end, line.number};
    cells_split(line.at, attributes.at - line.at, layout->delimiter, cells);
    cells_drop_empty_end(cells);
    return attributes;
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
    size_t weight = layout->options.unweighted ? UMT_NO_COLUMN : places[COLUMN_WEIGHT];
    if (weight != UMT_NO_COLUMN)
        umt_list_column(&listing, &layout->titles, weight);
    else if (layout->has_weights && !layout->options.unweighted)
        umt_note(path, "weights: the attribute 'weight'");
    else
        umt_note(path, "no weights");
    umt_note_listing(path, "weights: column", &listing);
    if (layout->decimal_mark == ',')
        umt_note(path, "numbers have decimal commas");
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
