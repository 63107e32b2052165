/* output.h: the files that a run writes. Variables are numbered from 0, and rows are sorted.
 * The caller checks the streams for errors. */
#pragma once

#include <stdio.h>

#include "workloads/pcstable/orient.h"
#include "workloads/table/table.h"

/* i, j */
void pc_write_edges(FILE *out, const struct pc_skeleton *skeleton);
/* i, j, p-value, set: the pairs that went at level 1 or later. */
void pc_write_separations(FILE *out, const struct pc_skeleton *skeleton);
/* from, to, directed|undirected|conflict */
void pc_write_cpdag(FILE *out, const struct pc_cpdag *cpdag);
/* An edge without one direction is two arcs, as few tools read a graph with both kinds of edge. */
void pc_write_graphml(FILE *out, const struct pc_cpdag *cpdag, char *const *names);
/* The values alone, with commas, in digits enough to read back exactly. */
void pc_write_observations(FILE *out, const struct umt_table *table);
