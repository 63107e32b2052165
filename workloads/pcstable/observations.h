/* observations.h: the table that a search starts from, with a column for each variable.
 *
 * A variable keeps its number whatever is wrong with it. One that is set aside holds zeros, and so
 * gets no edge. A failure ends the process. */
#pragma once

#include "workloads/table/table.h"

#define PC_MOST_VARIABLES 1000000
#define PC_LEAST_OBSERVATIONS 4 /* Fisher's z has n - 3 degrees of freedom */

enum pc_missing { PC_DROP_ROWS, PC_DROP_COLUMNS };

/* Warns of missing values, constant columns and identical columns. No NaN is left. */
struct umt_table pc_observations_read(const char *path, const struct umt_table_opts *opts,
                                      enum pc_missing missing);

struct pc_recipe {
    uint64_t variables, observations, factors, seed;
};

struct pc_recipe pc_recipe_parse(const char *spec);
/* Like gene expression: a few hidden factors reach all variables, and each has one parent. */
struct umt_table pc_observations_generate(const struct pc_recipe *recipe);

/* Gives each column mean 0 and length 1, so that correlations are plain products. */
void pc_observations_standardize(struct umt_table *table);
