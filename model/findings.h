/* findings.h: what is wrong with a predicted run, in plain words and with the fix. */
#pragma once

#include "model/predict.h"

struct umt_finding {
    const char *kind;   /* "thrashing", "ping-pong", "untouched", "sparse" or "cliff" */
    const char *object; /* the trace's own string; NULL for the cliff */
    double bytes;       /* that are moved or held in vain */
    char *problem, *fix;
};

/* By kind, and the worst of each first. A zeroed one is empty. */
struct umt_findings {
    UMT_VEC(struct umt_finding) list;
    uint64_t cliff_bytes; /* the least budget that keeps the time within twice that of the peak */
};

/* `plan` is the one that was predicted: the cliff takes a few more predictions of it. */
void umt_findings_collect(struct umt_findings *findings, const struct umt_prediction *prediction,
                          const struct umt_plan *plan);
void umt_findings_free(struct umt_findings *findings);
