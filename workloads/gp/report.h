/* report.h: a finished run, as JSON and as a summary for people, and its draws as CSV. */
#pragma once

#include <stdio.h>

#include "workloads/gp/sample.h"

struct gp_report {
    const struct gp_series *series;
    enum gp_kernel kernel;
    struct gp_evaluation evaluation;
    struct {
        uint64_t starts, evaluations; /* 0 without --fit */
        bool converged;
    } fit;
    struct gp_posterior posterior; /* has no draws without --sample */
    double seconds;
};

void gp_report_json(const struct gp_report *report, FILE *out);
void gp_report_summary(const struct gp_report *report, FILE *out);
void gp_report_draws(const struct gp_posterior *posterior, FILE *out);
/* To standard error, if the draws cannot be trusted. */
void gp_report_doubts(const struct gp_posterior *posterior);
