/* options.h: the command line of umtune-pcstable. */
#pragma once

#include "workloads/common/workload.h"
#include "workloads/pcstable/observations.h"
#include "workloads/pcstable/triples.h"

/* Besides that of -o. */
enum pc_file {
    PC_STRENGTHS_FILE,
    PC_SEPARATIONS_FILE,
    PC_CPDAG_FILE,
    PC_GRAPHML_FILE,
    PC_DATA_FILE,
    PC_FILE_COUNT
};

struct pc_options {
    struct umt_workload work;
    struct pc_recipe recipe; /* if work.generate is given */
    struct umt_table_opts table;
    int missing;     /* enum pc_missing */
    int orientation; /* enum pc_orientation */
    bool by_name;
    struct pc_search_opts search;
    struct pc_gpus gpus;
    uint64_t device_budget;           /* 0 if it is not given */
    const char *paths[PC_FILE_COUNT]; /* NULL if not given */
};

/* Ends the process for --help, --version and a wrong call. */
struct pc_options pc_options_parse(int argc, char **argv);
