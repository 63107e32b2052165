#include "workloads/gp/report.h"

#include "support/json.h"
#include "support/size.h"

static void json_parameters(struct umt_json *json, const char *key, struct gp_parameters parameters)
{
    umt_json_object(json, key);
    umt_json_number(json, "alpha", parameters.alpha);
    umt_json_number(json, "rho", parameters.rho);
    umt_json_number(json, "sigma", parameters.sigma);
    umt_json_end(json);
}

void gp_report_json(const struct gp_report *report, FILE *out)
{
    const struct gp_evaluation *evaluation = &report->evaluation;
    struct umt_json json = {.out = out};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_count(&json, "observations", report->series->count);
    umt_json_count(&json, "skipped_rows", report->series->skipped_rows);
    umt_json_number(&json, "y_offset", report->series->y_offset);
    umt_json_number(&json, "y_scale", report->series->y_scale);
    json_parameters(&json, "parameters", evaluation->parameters);
    umt_json_number(&json, "log_marginal_likelihood", evaluation->log_likelihood);
    umt_json_number(&json, "quadratic_form", evaluation->quadratic_form);
    umt_json_number(&json, "log_determinant", evaluation->log_determinant);
    json_parameters(&json, "gradient", evaluation->gradient);
    if (report->fit) {
        umt_json_object(&json, "fit");
        umt_json_bool(&json, "converged", report->fit->converged);
        umt_json_count(&json, "evaluations", report->fit->evaluations);
        umt_json_end(&json);
    }
    umt_json_number(&json, "seconds", report->seconds);
    umt_json_object(&json, "seconds_by_stage");
    for (int stage = 0; stage < GP_STAGES; stage++)
        umt_json_number(&json, gp_stage_name(stage), evaluation->stage_seconds[stage]);
    umt_json_end(&json);
    umt_json_end(&json);
}

void gp_report_summary(const struct gp_report *report, FILE *out)
{
    const struct gp_series *series = report->series;
    struct gp_parameters value = report->evaluation.parameters, by = report->evaluation.gradient;
    fprintf(out, "%d observations", series->count);
    if (series->y_offset != 0 || series->y_scale != 1)
        fprintf(out, ", as (y - %.10g) / %.10g", series->y_offset, series->y_scale);
    fprintf(out, "\nlog marginal likelihood %.12g\n", report->evaluation.log_likelihood);
    fprintf(out, "%-6s %16s %16s\n", "", "value", "gradient");
    fprintf(out, "%-6s %16.9g %16.9g\n", "alpha", value.alpha, by.alpha);
    fprintf(out, "%-6s %16.9g %16.9g\n", "rho", value.rho, by.rho);
    fprintf(out, "%-6s %16.9g %16.9g\n", "sigma", value.sigma, by.sigma);
    if (report->fit)
        fprintf(out, "fitted with %u evaluations, ", report->fit->evaluations);
    fprintf(out, "in %s\n", umt_duration_label(report->seconds).text);
}

void gp_report_predictions(const struct gp_report *report, const double *x, const double *means,
                           const double *variances, int count, FILE *out)
{
    double offset = report->series->y_offset, scale = report->series->y_scale;
    double sigma = report->evaluation.parameters.sigma;
    fputs("x,mean,variance,variance_with_noise\n", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%.15g,%.15g,%.15g,%.15g\n", x[i], offset + scale * means[i],
                scale * scale * variances[i], scale * scale * (variances[i] + sigma * sigma));
}
