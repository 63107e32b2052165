/* workload.h: what every workload's main function does.
 *
 *     struct umt_workload work = umt_workload_parse(&command, argc, argv);
 *     ... check the program's own options: umt_wrong_call("--hits is missing") ...
 *     FILE *out = umt_workload_start(&work);
 *     ... read, compute, write to `out`: umt_die("%s", err.message) ...
 *     umt_workload_commit();
 *     ... print the summary ...
 *     return umt_workload_finish();
 *
 * Outputs replace older files only in umt_workload_commit, so a failed run leaves them all. */
#pragma once

#include <stdio.h>

#include "support/options.h"
#include "workloads/common/messages.h"

UMT_BEGIN_C

enum umt_device { UMT_DEVICE_GPU, UMT_DEVICE_CPU };
/* Explicit is device memory too, through which the program itself moves blocks of its data. */
enum umt_memory { UMT_MEMORY_DEVICE, UMT_MEMORY_MANAGED, UMT_MEMORY_EXPLICIT };

#define UMT_MOST_OUTPUTS 6

struct umt_command {
    const char *name;                 /* "umtune-louvain" */
    const char *usage;                /* "GRAPH [OPTION]..." */
    const char *about;                /* for --help, before the options */
    const char *epilogue;             /* after them: the keys of --generate, and an example */
    const struct umt_option *options; /* the program's own */
    /* The targets of those FILE options that are written. The others are read. */
    const char **outputs[UMT_MOST_OUTPUTS];
    const char *operand;  /* "GRAPH": one file, which --generate replaces. NULL: there is none */
    bool explicit_memory; /* offer --memory explicit */
};

struct umt_workload {
    enum umt_device device; /* the default is the GPU, or the CPU in a build without CUDA */
    enum umt_memory memory;
    const char *input, *generate, *output; /* NULL if not given */
    bool json;
};

/* Ends the process for --help, --version, a wrong call, and managed memory under the lock. */
struct umt_workload umt_workload_parse(const struct umt_command *command, int argc, char **argv);
/* Opens the file of -o, which it returns (NULL without one), and starts the GPU if it is used. */
FILE *umt_workload_start(const struct umt_workload *work);
/* Opens a further output. NULL for no path. */
FILE *umt_workload_open(const char *path);
/* Puts the outputs in place. */
void umt_workload_commit(void);
/* Checks standard output, and returns the exit status. */
int umt_workload_finish(void);

/* Linux would grant more than this, and kill the process much later. */
uint64_t umt_host_memory_bytes(void);

UMT_END_C
