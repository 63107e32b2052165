/* edge_layout.h: an edge list's header, its columns, and whether vertices have names. */
#pragma once

#include "workloads/common/titles.h"
#include "workloads/louvain/files.h"
#include "workloads/louvain/lines.h"

#define WEIGHT_KEY "'weight':"

enum column_role { COLUMN_FROM, COLUMN_TO, COLUMN_WEIGHT, COLUMN_ROLES };

struct edge_layout {
    struct read_options options;
    char delimiter;     /* a blank stands for any run of blanks */
    char decimal_mark;  /* 0 until it is needed */
    struct line header; /* its number is 0 if there is none */
    struct line body;   /* the text below the titles and the header */
    cell_list titles;   /* by column; empty without a header */
    size_t width, places[COLUMN_ROLES];
    bool has_names, has_weights;
    bool has_attributes; /* each line ends as networkx's do: {'weight': 4} */
    struct umt_listing skipped_lines;
};

void edge_layout_note(const char *path, struct edge_layout *layout);
void edge_layout_free(struct edge_layout *layout);

/* 007 is a name, as it differs from 7. */
static inline bool has_leading_zero(struct cell cell)
{
    return cell.length > 1 && *cell.chars == '0' && cell_is_whole(cell);
}

/* NULL if the line has none. */
const char *start_of_attributes(struct line line);
/* Leaves out empty cells at the end. Returns the attributes, which may be empty. */
struct line edge_layout_split(const struct edge_layout *layout, struct line line, cell_list *cells);

/* Reads the body of any list, and finds its decimal mark. With names, the entries count them from 0
 * in byte order, and `names` gets them in that order. */
bool edge_cells_parse(struct edge_layout *layout, struct parsed *parsed, char ***names,
                      struct umt_error *err);
