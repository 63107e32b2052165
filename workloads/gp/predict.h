/* predict.h: predictions at given points, as CSV in the units of the data's file. */
#pragma once

#include <stdio.h>

#include "workloads/gp/sample.h"

/* With a posterior, they are of the mixture over evenly spaced draws. With NULL they are for the
 * process's last evaluation, which had this sigma. */
void gp_write_predictions(struct gp_process *process, double sigma,
                          const struct gp_posterior *posterior, const struct gp_series *data,
                          const struct gp_series *at, FILE *out);
