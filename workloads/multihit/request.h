/* request.h: what the command line asks for. */
#pragma once

#include "workloads/common/workload.h"
#include "workloads/multihit/layout.h"
#include "workloads/multihit/search.h"

struct mh_request {
    struct umt_workload work;
    struct mh_method method;
    const char *tumor_path, *normal_path, *checkpoint_path, *samples_path, *cover_path;
    struct mh_read_opts reading[2]; /* for the tumours, and for the normals */
    int reduction;
    uint64_t most_steps, seed;
    bool classify;
};

/* Ends the process for a wrong call. */
struct mh_request mh_request_parse(int argc, char **argv);
