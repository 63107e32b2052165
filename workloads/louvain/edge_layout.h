/* edge_layout.h: find an edge list's header, its columns, and whether vertices have names. */
#pragma once

#include "workloads/louvain/files.h"
#include "workloads/louvain/lines.h"

#define NO_COLUMN SIZE_MAX
#define WEIGHT_KEY "'weight':"

enum column_role { COLUMN_FROM, COLUMN_TO, COLUMN_WEIGHT, COLUMN_ROLES };

struct edge_layout {
    struct read_options options;
    char delimiter;     /* a blank stands for any run of blanks */
    struct line header; /* its number is 0 if there is none */
    struct line body;   /* the text below the titles and the header */
    cell_list titles;   /* by column; empty without a header */
    size_t width, places[COLUMN_ROLES];
    bool has_names, has_weights;
    bool has_attributes; /* each line ends as networkx's do: {'weight': 4} */
    struct umt_listing skipped_lines;
};

/* `layout` starts zeroed but for its options, and is freed in any case. */
bool edge_layout_find(struct line text, struct edge_layout *layout, struct umt_error *err);
void edge_layout_note(const char *path, struct edge_layout *layout);
void edge_layout_free(struct edge_layout *layout);

/* Leaves out empty cells at the end. Returns the attributes, which may be empty. */
struct line edge_layout_split(const struct edge_layout *layout, struct line line, cell_list *cells);

/* Whether each line is FROM TO [WEIGHT] in numbers, which parse faster without cells. */
static inline bool edge_layout_is_plain(const struct edge_layout *layout)
{
    return !layout->has_names && !layout->has_attributes && layout->delimiter != '|' &&
           layout->places[COLUMN_FROM] == 0 && layout->places[COLUMN_TO] == 1 &&
           layout->width == 2U + layout->has_weights;
}

/* Reads the body of a list that is not plain. With names, the entries count them from 0 in byte
 * order, and `names` gets them in that order. */
bool edge_cells_parse(const struct edge_layout *layout, struct parsed *parsed, char ***names,
                      struct umt_error *err);
