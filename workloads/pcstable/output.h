/* output.h: the files that a run writes. Rows are sorted by the variables' numbers, from 0.
 * The caller checks the streams for errors. */
#pragma once

#include <stdio.h>

#include "workloads/pcstable/orient.h"

struct pc_results {
    const struct pc_skeleton *skeleton;
    const struct umt_table *table;
    bool by_name;                 /* --names */
    const struct pc_graph *graph; /* these three may be NULL, if no file needs them */
    const uint8_t *directions;
    const double *strengths;
};

/* Gives every variable a name of its own, by adding its number where need be. */
void pc_names_make_distinct(struct umt_table *table);

/* i, j */
void pc_write_edges(FILE *out, const struct pc_results *results);
/* i, j, p-value */
void pc_write_strengths(FILE *out, const struct pc_results *results);
/* i, j, p-value, set: the pairs that went at level 1 or later. */
void pc_write_separations(FILE *out, const struct pc_results *results);
/* from, to, directed|undirected|conflict */
void pc_write_cpdag(FILE *out, const struct pc_results *results);
/* An edge without one direction is two arcs, as few tools read a graph with both kinds of edge. */
void pc_write_graphml(FILE *out, const struct pc_results *results);
/* With commas, in digits enough to read back exactly. */
void pc_write_observations(FILE *out, const struct pc_results *results);
