/* report.h: a finished run, as a table for -o, as JSON, and as a summary for people. */
#pragma once

#include <stdio.h>

#include "workloads/multihit/classifier.h"

struct mh_report {
    const struct mh_cover *cover;
    const struct mh_search *search;     /* with the part times of all ranks; NULL for --apply */
    const struct mh_accuracy *accuracy; /* NULL without --classify or --apply */
    size_t resumed_steps;
    double seconds;
};

void mh_report_table(const struct mh_cover *cover, FILE *out);
/* A row for each covered tumour: step, genes, sample. */
void mh_report_samples(const struct mh_cover *cover, FILE *out);
void mh_report_json(const struct mh_report *report, FILE *out);
void mh_report_summary(const struct mh_report *report, FILE *out);
