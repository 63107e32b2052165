/* edge_survey.h: find an edge list's layout from a sample of its lines. */
#pragma once

#include "workloads/louvain/edge_layout.h"

#define SAMPLE_LINES 64

/* `layout` starts zeroed but for its options, and is freed in any case. */
bool edge_layout_find(struct line text, struct edge_layout *layout, struct umt_error *err);

/* The first lines that are neither blank nor comments. */
struct survey {
    struct edge_layout *layout;
    struct line text, lines[SAMPLE_LINES];
    cell_list rows[SAMPLE_LINES];
    size_t count, first; /* the data start at `first` */
};

/* Its steps, in this order. */
bool find_header(struct survey *survey, struct umt_error *err);
bool find_columns(const struct survey *survey, struct umt_error *err);

bool is_number(struct cell cell);
bool opens_with_words(const cell_list *cells);
/* In most sampled rows from `first` on. */
bool holds_numbers(const struct survey *survey, size_t first, size_t column);
size_t find_role(const cell_list *titles, enum column_role role);
bool names_both_ends(const cell_list *titles);
