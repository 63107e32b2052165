#include "workloads/multihit/report.h"

#include <inttypes.h>

#include "support/json.h"
#include "support/size.h"
#include "workloads/common/names.h"
#include "workloads/common/reading.h"

static uint32_t true_negatives(const struct mh_cover *cover, const struct mh_step *step)
{
    return cover->cohort->normals.samples - step->fp;
}

static double weight(const struct mh_cover *cover, const struct mh_step *step, uint32_t tumors)
{
    if (tumors + cover->cohort->normals.samples == 0)
        return 0;
    return (1.0 / MH_NORMAL_PENALTY * step->tp + true_negatives(cover, step)) /
           (tumors + cover->cohort->normals.samples);
}

/* One cell, in which a spreadsheet sees neither a formula nor an open quote. */
static void write_genes(const struct mh_cover *cover, const struct mh_step *step, FILE *out)
{
    char *const *names = cover->cohort->gene_names;
    umt_print_name(names[step->genes[0]], out);
    for (uint32_t hit = 1; hit < cover->hits; hit++)
        fprintf(out, ",%s", names[step->genes[hit]]);
}

void mh_report_table(const struct mh_cover *cover, FILE *out)
{
    fputs("step\tgenes\tTP\tFP\tF\tF_remaining\tties\n", out);
    for (size_t i = 0; i < cover->steps.count; i++) {
        const struct mh_step *step = &cover->steps.items[i];
        fprintf(out, "%zu\t", i + 1);
        write_genes(cover, step, out);
        fprintf(out, "\t%u\t%u\t%.6f\t%.6f\t%" PRIu64 "\n", step->tp, step->fp,
                weight(cover, step, cover->cohort->tumors.samples),
                weight(cover, step, step->tumors_before), step->ties);
    }
}

/* The i-th of the tumours that the step covered. */
static const char *covered_name(const struct mh_cover *cover, const struct mh_step *step,
                                uint32_t i)
{
    const struct mh_cohort *cohort = cover->cohort;
    return cohort->tumor_names[cover->order[cohort->tumors.samples - step->tumors_before + i]];
}

void mh_report_samples(const struct mh_cover *cover, FILE *out)
{
    fputs("step\tgenes\tsample\n", out);
    for (size_t i = 0; i < cover->steps.count; i++) {
        const struct mh_step *step = &cover->steps.items[i];
        for (uint32_t tumor = 0; tumor < step->tp; tumor++) {
            fprintf(out, "%zu\t", i + 1);
            write_genes(cover, step, out);
            fputc('\t', out);
            umt_print_name(covered_name(cover, step, tumor), out);
            fputc('\n', out);
        }
    }
}

static void json_step(struct umt_json *json, const struct mh_cover *cover,
                      const struct mh_step *step)
{
    umt_json_object(json, NULL);
    umt_json_array(json, "genes");
    for (uint32_t hit = 0; hit < cover->hits; hit++)
        umt_json_string(json, NULL, cover->cohort->gene_names[step->genes[hit]]);
    umt_json_end(json);
    umt_json_count(json, "tp", step->tp);
    umt_json_count(json, "fp", step->fp);
    umt_json_count(json, "tn", true_negatives(cover, step));
    umt_json_number(json, "f", weight(cover, step, cover->cohort->tumors.samples));
    umt_json_number(json, "f_remaining", weight(cover, step, step->tumors_before));
    umt_json_count(json, "ties", step->ties);
    umt_json_array(json, "samples");
    for (uint32_t tumor = 0; tumor < step->tp; tumor++)
        umt_json_string(json, NULL, covered_name(cover, step, tumor));
    umt_json_end(json);
    umt_json_end(json);
}

static void json_rate(struct umt_json *json, const char *key, struct mh_rate rate)
{
    umt_json_object(json, key);
    umt_json_number(json, "value", rate.value);
    umt_json_number(json, "low", rate.low);
    umt_json_number(json, "high", rate.high);
    umt_json_count(json, "right", rate.right);
    umt_json_count(json, "samples", rate.samples);
    umt_json_end(json);
}

static void json_parts(struct umt_json *json, const struct mh_search *search)
{
    umt_json_count(json, "ranks", search->ranks.count);
    if (search->schedule.parts)
        umt_json_number(json, "work_imbalance", mh_schedule_imbalance(&search->schedule));
    umt_json_array(json, "seconds_by_part");
    for (uint32_t part = 0; part < search->method.parts; part++)
        umt_json_number(json, NULL, search->part_seconds[part]);
    umt_json_end(json);
}

void mh_report_json(const struct mh_report *report, FILE *out)
{
    const struct mh_cover *cover = report->cover;
    const struct mh_cohort *cohort = cover->cohort;
    struct umt_json json = {.out = out};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_count(&json, "hits", cover->hits);
    umt_json_count(&json, "genes", cohort->tumors.genes);
    umt_json_count(&json, "tumors", cohort->tumors.samples);
    umt_json_count(&json, "normals", cohort->normals.samples);
    umt_json_count(&json, "covered", cohort->tumors.samples - cover->left_count);
    umt_json_count(&json, "resumed_steps", report->resumed_steps);
    umt_json_number(&json, "seconds", report->seconds);
    umt_notes_json(&json);
    if (report->search)
        json_parts(&json, report->search);
    if (report->accuracy) {
        json_rate(&json, "sensitivity", report->accuracy->sensitivity);
        json_rate(&json, "specificity", report->accuracy->specificity);
    }
    umt_json_array(&json, "combinations");
    for (size_t i = 0; i < cover->steps.count; i++)
        json_step(&json, cover, &cover->steps.items[i]);
    umt_json_end(&json);
    umt_json_end(&json);
}

static void print_rate(const char *name, struct mh_rate rate, const char *kind, FILE *out)
{
    if (rate.samples == 0)
        fprintf(out, "%s is unknown, as there are no %s\n", name, kind);
    else
        fprintf(out, "%s %.1f%% (95%% interval %.1f%% to %.1f%%), on %u %s\n", name,
                100 * rate.value, 100 * rate.low, 100 * rate.high, rate.samples, kind);
}

void mh_report_summary(const struct mh_report *report, FILE *out)
{
    const struct mh_cover *cover = report->cover;
    const struct mh_cohort *cohort = cover->cohort;
    fprintf(out, "%u genes, %u tumours, %u normals\n", cohort->tumors.genes, cohort->tumors.samples,
            cohort->normals.samples);
    if (cover->steps.count)
        fprintf(out, "%5s %6s %6s %9s  %s\n", "step", "TP", "FP", "F", "genes");
    for (size_t i = 0; i < cover->steps.count; i++) {
        const struct mh_step *step = &cover->steps.items[i];
        fprintf(out, "%5zu %6u %6u %9.6f  ", i + 1, step->tp, step->fp,
                weight(cover, step, cohort->tumors.samples));
        write_genes(cover, step, out);
        fputc('\n', out);
    }
    fprintf(out, "%u tumours covered by %zu %u-hit combination%s, in %s\n",
            cohort->tumors.samples - cover->left_count, cover->steps.count, cover->hits,
            cover->steps.count == 1 ? "" : "s", umt_duration_label(report->seconds).text);
    if (report->resumed_steps)
        fprintf(out, "steps up to %zu came from the checkpoint\n", report->resumed_steps);
    if (report->accuracy) {
        print_rate("sensitivity", report->accuracy->sensitivity,
                   report->search ? "held-out tumours" : "tumours", out);
        print_rate("specificity", report->accuracy->specificity,
                   report->search ? "held-out normals" : "normals", out);
    }
}
