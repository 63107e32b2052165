/* fit.h: the parameters of the highest likelihood near a starting point.
 *
 * It is BFGS over their logarithms, which keeps them positive. The maximum is a local one. */
#pragma once

#include "workloads/gp/process.h"

struct gp_fit {
    unsigned evaluations;
    bool converged;
};

/* `best` holds the process's last evaluation, before and after. Its parameters are all above 0. */
struct gp_fit gp_fit(struct gp_process *process, struct gp_evaluation *best);
