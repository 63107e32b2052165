#include "workloads/gp/predict.h"

#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "workloads/common/messages.h"

#define MOST_DRAWS 200

/* Running means over the draws. */
struct mixture {
    double *means, *variances;
    double noise;
};

static void mix_draws(struct gp_process *process, const struct gp_posterior *posterior,
                      const struct gp_series *at, struct mixture *mixture)
{
    uint64_t total = posterior->sampling.chains * posterior->sampling.draws;
    uint64_t count = UMT_MIN(total, MOST_DRAWS);
    double *means = umt_calloc(at->count, sizeof *means);
    double *variances = umt_calloc(at->count, sizeof *variances);
    for (uint64_t done = 0; done < count; done++) {
        struct gp_vector draw = gp_posterior_draw(posterior, done * total / count);
        struct gp_evaluation evaluation;
        struct umt_error err;
        if (!gp_process_evaluate(process, draw, &evaluation, &err))
            umt_die("%s", err.message);
        gp_process_predict(process, at->x, at->count, means, variances);
        double share = 1 / (double)(done + 1);
        mixture->noise += share * (draw.at[GP_SIGMA] * draw.at[GP_SIGMA] - mixture->noise);
        for (int i = 0; i < at->count; i++) {
            double change = means[i] - mixture->means[i];
            mixture->means[i] += share * change;
            mixture->variances[i] +=
                share * (variances[i] + (1 - share) * change * change - mixture->variances[i]);
        }
    }
    free(means);
    free(variances);
}

void gp_write_predictions(struct gp_process *process, double sigma,
                          const struct gp_posterior *posterior, const struct gp_series *data,
                          const struct gp_series *at, FILE *out)
{
    struct mixture mixture = {umt_calloc(at->count, sizeof(double)),
                              umt_calloc(at->count, sizeof(double)), sigma * sigma};
    if (posterior)
        mix_draws(process, posterior, at, &mixture);
    else
        gp_process_predict(process, at->x, at->count, mixture.means, mixture.variances);

    for (int dimension = 0; at->dimensions > 1 && dimension < at->dimensions; dimension++)
        fprintf(out, "x%d,", dimension + 1);
    fprintf(out, "%smean,variance,variance_with_noise\n", at->dimensions > 1 ? "" : "x,");
    double scale = data->y_scale;
    for (int i = 0; i < at->count; i++) {
        for (int dimension = 0; dimension < at->dimensions; dimension++)
            fprintf(out, "%.15g,", at->x[(size_t)i * at->dimensions + dimension]);
        fprintf(out, "%.15g,%.15g,%.15g\n", data->y_offset + scale * mixture.means[i],
                scale * scale * mixture.variances[i],
                scale * scale * (mixture.variances[i] + mixture.noise));
    }
    free(mixture.means);
    free(mixture.variances);
}
