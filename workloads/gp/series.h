/* series.h: the observations (x, y), from a table or made up. */
#pragma once

#include "support/error.h"
#include "workloads/table/table.h"

/* Two matrices of this size take 4 TB. */
#define GP_MOST_POINTS 500000

struct gp_series {
    int count, dimensions;
    double *x, *y;            /* a point's coordinates lie side by side */
    double y_offset, y_scale; /* the file's y is y_offset + y_scale * y */
    size_t skipped_rows;      /* for a missing x or y */
};

/* `opts` names the columns of x, and then that of y. If it names x alone, y is 0. */
bool gp_series_read(const char *path, const struct umt_table_opts *opts, int dimensions,
                    struct gp_series *series, struct umt_error *err);
/* The example of Cesnovar et al.: a cubic and a sine on [-10, 10], with Gaussian noise. */
bool gp_series_generate(const char *spec, struct gp_series *series, struct umt_error *err);
/* Gives y a mean of 0 and a standard deviation (divisor n) of 1. */
bool gp_series_standardize(struct gp_series *series, struct umt_error *err);
/* The root mean square of y, and the range of a coordinate of x. */
double gp_series_size(const struct gp_series *series);
double gp_series_range(const struct gp_series *series, int dimension);
void gp_series_free(struct gp_series *series);
