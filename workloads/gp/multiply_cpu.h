/* multiply_cpu.h: the CPU's matrix products, as algebra.h states them. They need no BLAS, and give
 * the same bits for any number of threads. */
#pragma once

#include "workloads/gp/algebra.h"

void gp_cpu_multiply(double scale, struct gp_matrix a, struct gp_matrix b, double keep,
                     struct gp_matrix c);
void gp_cpu_subtract_square(struct gp_matrix a, struct gp_matrix c);
