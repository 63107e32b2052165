#include "workloads/gp/density.h"

#include "workloads/common/spec.h"

struct gp_vector gp_parameters_of(const struct gp_density *density, struct gp_vector logarithms)
{
    for (int i = 0; i < density->size; i++)
        logarithms.at[i] = exp(logarithms.at[i]);
    return logarithms;
}

/* These are densities of the logarithms, so each includes the Jacobian. */
static void add_prior(const struct gp_density *density, struct gp_vector parameters,
                      struct gp_position *position)
{
    const struct gp_prior *prior = density->prior;
    for (int i = 0; i < GP_RHO; i++) {
        double square = pow(parameters.at[i] / (i == GP_ALPHA ? prior->alpha : prior->sigma), 2);
        position->log_density += position->logarithms.at[i] - square / 2;
        position->gradient.at[i] += 1 - square;
    }
    for (int i = GP_RHO; i < density->size; i++) {
        double ratio = prior->rho_scale / parameters.at[i];
        position->log_density -= prior->rho_shape * position->logarithms.at[i] + ratio;
        position->gradient.at[i] += ratio - prior->rho_shape;
    }
}

struct gp_position gp_density_at(struct gp_density *density, struct gp_vector logarithms)
{
    struct gp_position impossible = {.logarithms = logarithms, .log_density = -INFINITY};
    struct gp_vector parameters = gp_parameters_of(density, logarithms);
    struct gp_evaluation evaluation;
    density->evaluations++;
    if (!gp_process_evaluate(density->process, parameters, &evaluation, NULL))
        return impossible;
    struct gp_position position = {logarithms, evaluation.gradient, evaluation.log_likelihood};
    for (int i = 0; i < density->size; i++)
        position.gradient.at[i] *= parameters.at[i];
    if (density->prior)
        add_prior(density, parameters, &position);
    bool finite = isfinite(position.log_density + gp_dot(position.gradient, position.gradient));
    return finite ? position : impossible;
}

bool gp_prior_parse(const char *spec, struct gp_prior *prior, struct umt_error *err)
{
    *prior = (struct gp_prior){.alpha = 2, .sigma = 1, .rho_shape = 8.91924, .rho_scale = 34.5805};
    const double least = GP_LEAST_PARAMETER, most = GP_MOST_PARAMETER;
    const struct umt_option keys[] = {
        {"alpha", .number = &prior->alpha, .least = least, .most = most},
        {"sigma", .number = &prior->sigma, .least = least, .most = most},
        {"rho_shape", .number = &prior->rho_shape, .least = 1e-3, .most = 1e6},
        {"rho_scale", .number = &prior->rho_scale, .least = least, .most = most},
        {0},
    };
    return !spec || umt_spec_parse("--prior", spec, keys, err);
}

bool gp_prior_suits(const struct gp_prior *prior, const struct gp_series *series,
                    struct umt_error *err)
{
    double size = gp_series_size(series), rho = prior->rho_scale / prior->rho_shape;
    if (size > 3 * prior->alpha)
        return umt_fail(err,
                        "the prior expects y of about %g, but it is about %.3g; give "
                        "--standardize, or --prior alpha=%.3g,sigma=%.3g",
                        prior->alpha, size, 2 * size, size);
    for (int dimension = 0; dimension < series->dimensions; dimension++) {
        double range = gp_series_range(series, dimension);
        if (range > 0 && (rho > range || rho < range / series->count))
            return umt_fail(err,
                            "the prior expects a length scale of about %.3g, but %d values of x "
                            "span %.3g; change the unit of x, or try --prior rho_scale=%.3g",
                            rho, series->count, range, prior->rho_shape * range / 5);
    }
    return true;
}
