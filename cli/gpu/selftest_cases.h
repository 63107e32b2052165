/* selftest_cases.h: run the test program under each policy and in half of the memory that it needs,
 * predict the same, and fit the model's cost of a fault. */
#pragma once

#include "model/predict.h"

struct umt_selftest_case {
    const char *name;
    enum umt_policy policy;
    bool evicts;
    struct umt_cost measured, predicted; /* the latter before the fit */
    uint64_t dropped_records;
    bool agrees; /* in its counts; times are only shown */
};

struct umt_selftest {
    uint64_t bytes, headroom_bytes; /* given: the array, and what ballast leaves beyond a budget */
    UMT_VEC(struct umt_selftest_case) cases;
    struct umt_machine machine;
    bool is_fitted;
};

/* A case that differs is no failure here. Free the cases whatever it returns. */
bool umt_selftest_run(struct umt_selftest *test, struct umt_error *err);
