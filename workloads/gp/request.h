/* request.h: what the command line asks for. */
#pragma once

#include "workloads/common/workload.h"
#include "workloads/gp/sample.h"

struct gp_request {
    struct umt_workload work;
    const char *columns[GP_MOST_DIMENSIONS + 1]; /* those of x, and then that of y */
    int dimensions;
    const char *predict_path, *draws_path;
    struct umt_table_opts table;
    int kernel;                  /* enum gp_kernel */
    struct gp_vector parameters; /* NaN where the data are to suggest one */
    uint64_t block, repeats, starts;
    bool standardize, fit;
    struct gp_sampling sampling; /* has no draws without --sample */
    struct gp_prior prior;
};

/* Ends the process for a wrong call. */
struct gp_request gp_request_parse(int argc, char **argv);
