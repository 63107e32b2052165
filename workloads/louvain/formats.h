/* formats.h: the readers of graphs in text, and what they share. Each fills a `reading`. */
#pragma once

#include "workloads/louvain/files.h"
#include "workloads/louvain/lines.h"

/* What the first lines of a file say, and the entries of the rest. */
struct reading {
    const char *path;
    struct read_options options;
    bool has_weights;
    uint64_t vertices, promised; /* by the header: vertices, and entries or edges */
    uint64_t header_line;
    uint64_t vertex_fields; /* METIS: the sizes and weights of a vertex, before its neighbours */
    bool both_ends;         /* METIS: each edge is listed twice */
    uint64_t *ids;          /* edge lists */
    char **names;           /* edge lists */
    struct parsed parsed;
};

bool read_edges(struct line text, struct reading *reading, struct umt_error *err);
bool read_mtx(struct line text, struct reading *reading, struct umt_error *err);
bool read_metis(struct line text, struct reading *reading, struct umt_error *err);
bool has_mtx_banner(struct line text);

/* Takes the next line that is neither blank nor a comment. */
bool take_content(struct line *text, struct line *line);
/* The same for the line with the sizes, of which it also takes the vertex count. */
bool take_header(struct line *text, struct line *header, struct reading *reading,
                 struct umt_error *err);
bool check_size(const struct reading *reading, struct umt_error *err);
/* For a file that has `found` of `what`, and promised another number. */
bool fail_count(const struct reading *reading, uint64_t found, const char *what,
                struct umt_error *err);
/* A vertex of a file that counts them from 1. */
bool take_vertex(const struct reading *reading, struct line *line, uint64_t *vertex,
                 struct umt_error *err);
/* The end of an entry: its weight if the file has them, and nothing more. */
bool finish_entry(const struct reading *reading, struct line line, struct entry entry,
                  entry_list *entries, struct umt_error *err);
