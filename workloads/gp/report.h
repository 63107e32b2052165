/* report.h: a finished run, as JSON and as a summary for people, and its predictions as CSV. */
#pragma once

#include <stdio.h>

#include "workloads/gp/fit.h"

struct gp_report {
    const struct gp_series *series;
    struct gp_evaluation evaluation;
    const struct gp_fit *fit; /* NULL without --fit */
    double seconds;
};

void gp_report_json(const struct gp_report *report, FILE *out);
void gp_report_summary(const struct gp_report *report, FILE *out);
/* The means and variances are in the series' units, and are written in the file's. */
void gp_report_predictions(const struct gp_report *report, const double *x, const double *means,
                           const double *variances, int count, FILE *out);
