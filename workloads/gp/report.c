#include "workloads/gp/report.h"

#include <inttypes.h>

#include "support/json.h"
#include "support/size.h"
#include "workloads/common/messages.h"

/* Vehtari et al. advise these. */
#define MOST_R_HAT 1.01
#define LEAST_ESS_PER_CHAIN 100

/* People read them as alpha, rho, sigma. */
static int parameter_at(int place, int size)
{
    return place == 0 ? GP_ALPHA : place == size - 1 ? GP_SIGMA : GP_RHO + place - 1;
}

static struct umt_label parameter_name(int parameter, int size)
{
    struct umt_label name;
    if (parameter >= GP_RHO && size > GP_RHO + 1)
        snprintf(name.text, sizeof name.text, "rho%d", parameter - GP_RHO + 1);
    else
        snprintf(name.text, sizeof name.text, "%s",
                 (const char *[]){"alpha", "sigma", "rho"}[parameter]);
    return name;
}

typedef void item_writer(struct umt_json *json, const char *key, const void *items, int parameter);

static void json_number(struct umt_json *json, const char *key, const void *items, int parameter)
{
    umt_json_number(json, key, ((const double *)items)[parameter]);
}

static void json_summary(struct umt_json *json, const char *key, const void *items, int parameter)
{
    const struct gp_summary *summary = (const struct gp_summary *)items + parameter;
    umt_json_object(json, key);
    umt_json_number(json, "mean", summary->mean);
    umt_json_number(json, "sd", summary->sd);
    umt_json_number(json, "r_hat", summary->r_hat);
    umt_json_number(json, "ess", summary->ess);
    umt_json_end(json);
}

static void json_by_parameter(struct umt_json *json, const char *key, int dimensions,
                              item_writer *write, const void *items)
{
    umt_json_object(json, key);
    write(json, "alpha", items, GP_ALPHA);
    if (dimensions == 1) {
        write(json, "rho", items, GP_RHO);
    } else {
        umt_json_array(json, "rho");
        for (int dimension = 0; dimension < dimensions; dimension++)
            write(json, NULL, items, GP_RHO + dimension);
        umt_json_end(json);
    }
    write(json, "sigma", items, GP_SIGMA);
    umt_json_end(json);
}

static void json_posterior(struct umt_json *json, const struct gp_posterior *posterior)
{
    json_by_parameter(json, "posterior", posterior->size - GP_RHO, json_summary,
                      posterior->summaries);
    umt_json_object(json, "sampler");
    umt_json_count(json, "chains", posterior->sampling.chains);
    umt_json_count(json, "warmup", posterior->sampling.warmup);
    umt_json_count(json, "draws", posterior->sampling.draws);
    umt_json_count(json, "divergences", posterior->divergences);
    umt_json_count(json, "steps", posterior->steps);
    umt_json_number(json, "seconds", posterior->seconds);
    umt_json_end(json);
}

void gp_report_json(const struct gp_report *report, FILE *out)
{
    const struct gp_evaluation *evaluation = &report->evaluation;
    int dimensions = report->series->dimensions;
    struct umt_json json = {.out = out};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_count(&json, "observations", report->series->count);
    umt_json_count(&json, "skipped_rows", report->series->skipped_rows);
    umt_notes_json(&json);
    umt_json_number(&json, "y_offset", report->series->y_offset);
    umt_json_number(&json, "y_scale", report->series->y_scale);
    umt_json_string(&json, "kernel",
                    (const char *[]){"se", "matern32", "matern52"}[report->kernel]);
    json_by_parameter(&json, "parameters", dimensions, json_number, evaluation->parameters.at);
    umt_json_number(&json, "log_marginal_likelihood", evaluation->log_likelihood);
    umt_json_number(&json, "quadratic_form", evaluation->quadratic_form);
    umt_json_number(&json, "log_determinant", evaluation->log_determinant);
    json_by_parameter(&json, "gradient", dimensions, json_number, evaluation->gradient.at);
    if (report->fit.starts) {
        umt_json_object(&json, "fit");
        umt_json_bool(&json, "converged", report->fit.converged);
        umt_json_count(&json, "evaluations", report->fit.evaluations);
        umt_json_count(&json, "starts", report->fit.starts);
        umt_json_end(&json);
    }
    if (report->posterior.draws)
        json_posterior(&json, &report->posterior);
    umt_json_number(&json, "seconds", report->seconds);
    umt_json_object(&json, "seconds_by_stage");
    for (int stage = 0; stage < GP_STAGES; stage++)
        umt_json_number(&json, gp_stage_name(stage), evaluation->stage_seconds[stage]);
    umt_json_end(&json);
    umt_json_end(&json);
}

static void print_evaluation(const struct gp_evaluation *evaluation, int size, FILE *out)
{
    fprintf(out, "log marginal likelihood %.12g\n", evaluation->log_likelihood);
    fprintf(out, "%-6s %16s %16s\n", "", "value", "gradient");
    for (int place = 0; place < size; place++) {
        int i = parameter_at(place, size);
        fprintf(out, "%-6s %16.9g %16.9g\n", parameter_name(i, size).text,
                evaluation->parameters.at[i], evaluation->gradient.at[i]);
    }
}

static void print_posterior(const struct gp_posterior *posterior, FILE *out)
{
    fprintf(out, "posterior from %" PRIu64 " x %" PRIu64 " draws, %" PRIu64 " divergent\n",
            posterior->sampling.chains, posterior->sampling.draws, posterior->divergences);
    fprintf(out, "%-6s %12s %12s %8s %8s\n", "", "mean", "sd", "R-hat", "ESS");
    for (int place = 0; place < posterior->size; place++) {
        int i = parameter_at(place, posterior->size);
        const struct gp_summary *summary = &posterior->summaries[i];
        fprintf(out, "%-6s %12.5g %12.3g %8.3f %8.0f\n", parameter_name(i, posterior->size).text,
                summary->mean, summary->sd, summary->r_hat, summary->ess);
    }
}

void gp_report_summary(const struct gp_report *report, FILE *out)
{
    const struct gp_series *series = report->series;
    fprintf(out, "%d observations", series->count);
    if (series->y_offset != 0 || series->y_scale != 1)
        fprintf(out, ", as (y - %.10g) / %.10g", series->y_offset, series->y_scale);
    fputc('\n', out);
    if (report->fit.starts || !report->posterior.draws)
        print_evaluation(&report->evaluation, GP_RHO + series->dimensions, out);
    if (report->posterior.draws)
        print_posterior(&report->posterior, out);
    if (report->fit.starts)
        fprintf(out, "fitted with %" PRIu64 " evaluations, ", report->fit.evaluations);
    fprintf(out, "in %s\n", umt_duration_label(report->seconds).text);
}

void gp_report_draws(const struct gp_posterior *posterior, FILE *out)
{
    int size = posterior->size;
    uint64_t length = posterior->sampling.draws;
    fputs("chain,draw", out);
    for (int place = 0; place < size; place++)
        fprintf(out, ",%s", parameter_name(parameter_at(place, size), size).text);
    for (uint64_t number = 0; number < posterior->sampling.chains * length; number++) {
        struct gp_vector draw = gp_posterior_draw(posterior, number);
        fprintf(out, "\n%" PRIu64 ",%" PRIu64, number / length + 1, number % length + 1);
        for (int place = 0; place < size; place++)
            fprintf(out, ",%.17g", draw.at[parameter_at(place, size)]);
    }
    fputc('\n', out);
}

void gp_report_doubts(const struct gp_posterior *posterior)
{
    if (posterior->divergences)
        umt_warn("%" PRIu64 " transitions diverged, so the draws may be biased; raise --acceptance",
                 posterior->divergences);
    for (int i = 0; i < posterior->size; i++) {
        const struct gp_summary *summary = &posterior->summaries[i];
        double least_ess = LEAST_ESS_PER_CHAIN * (double)posterior->sampling.chains;
        if (!(summary->r_hat <= MOST_R_HAT && summary->ess >= least_ess)) {
            umt_warn("the chains are too short or have not mixed: %s has an R-hat of %.3f and %.0f "
                     "effective draws, where at most %g and at least %.0f are advised; raise "
                     "--sample and --warmup",
                     parameter_name(i, posterior->size).text, summary->r_hat, summary->ess,
                     MOST_R_HAT, least_ess);
            return;
        }
    }
}
