/* diagnostics.h: one parameter's draws in summary, with the rank-normalised split R-hat and the
 * bulk effective sample size of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021). */
#pragma once

#include <stddef.h>

struct gp_summary {
    double mean, sd;
    double r_hat, ess; /* NaN if no chain ever moved */
};

/* The chains lie one after another, and have at least 4 draws each. */
struct gp_summary gp_summarize(const double *draws, size_t chains, size_t length);
