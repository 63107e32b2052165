/* predict.h: replay a trace under a plan and a budget. Every figure here is a prediction. */
#pragma once

#include "model/machine.h"

struct umt_scenario {
    const struct umt_trace *trace;
    const struct umt_machine *machine;
    enum umt_backend backend;
    uint64_t budget_bytes; /* for a GPU */
};

struct umt_cost {
    double faults, cpu_faults, evictions;
    double h2d_bytes, d2h_bytes, remote_bytes;
    double refetched_bytes; /* of h2d_bytes: evicted earlier, and needed again */
    double bounced_bytes;   /* of h2d_bytes: taken by the CPU earlier, and needed again */
    double seconds;         /* an object's or group's: the stalls that it causes */
};

/* A stretch of the predicted run. */
struct umt_period {
    double end_seconds;
    struct umt_cost cost;
};

/* A zeroed one may be freed. */
struct umt_prediction {
    struct umt_scenario scenario;
    struct umt_cost total;                       /* its seconds are those of the whole run */
    struct umt_cost *objects, *groups, *kernels; /* by the trace's numbers */
    UMT_VEC(struct umt_period) timeline;
    uint64_t device_peak_bytes;
};

/* Fails if the budget cannot hold what must stay on the device. */
bool umt_predict(const struct umt_scenario *scenario, const struct umt_plan *plan,
                 struct umt_prediction *prediction, struct umt_error *err);
void umt_prediction_free(struct umt_prediction *prediction);
