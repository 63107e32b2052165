#include "model/print.h"

#include <inttypes.h>
#include <math.h>

#include "model/trace/operations.h"
#include "recording/demangle.h"
#include "support/columns.h"
#include "support/size.h"
#include "support/text.h"

#define MOST_ROWS 12
#define LEAST_OVERLAP_SHOWN 0.99
#define MOST_RULES 40
#define MOST_FINDINGS_OF_A_KIND 3

static void add_time(struct umt_columns *table, double seconds)
{
    umt_columns_right(table, umt_duration_label(seconds).text);
}

static void add_heading(struct umt_columns *table, const char *title, const char *time, bool pages)
{
    umt_columns_left(table, "");
    umt_columns_next_row(table);
    umt_columns_left(table, title);
    umt_columns_right(table, time);
    if (pages) {
        umt_columns_right(table, "faults");
        umt_columns_right(table, "evictions");
    }
    umt_columns_right(table, "to GPU");
    umt_columns_right(table, "to host");
    umt_columns_right(table, "remote");
    umt_columns_next_row(table);
}

static void add_row(struct umt_columns *table, const char *name, const struct umt_cost *cost,
                    bool pages)
{
    umt_columns_left(table, name);
    add_time(table, cost->seconds);
    if (pages) {
        umt_columns_count(table, umt_whole(cost->faults));
        umt_columns_count(table, umt_whole(cost->evictions));
    }
    umt_columns_size(table, umt_whole(cost->h2d_bytes));
    umt_columns_size(table, umt_whole(cost->d2h_bytes));
    umt_columns_size(table, umt_whole(cost->remote_bytes));
    umt_columns_next_row(table);
}

static int slowest_first(const void *left, const void *right)
{
    const struct umt_cost *a = *(const struct umt_cost *const *)left;
    const struct umt_cost *b = *(const struct umt_cost *const *)right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return (a > b) - (a < b);
}

static void add_rows(struct umt_columns *table, const char *title, const struct umt_names *names,
                     const struct umt_cost *costs, bool pages)
{
    bool of_kernels = strcmp(title, "kernel") == 0;
    UMT_VEC(const struct umt_cost *) rows = {0};
    for (size_t i = 0; i < names->count; i++)
        umt_vec_push(&rows, &costs[i]);
    umt_vec_sort(&rows, slowest_first);
    if (rows.count)
        add_heading(table, title, of_kernels ? "time" : "stalls", pages);
    for (size_t i = 0; i < UMT_MIN(rows.count, MOST_ROWS); i++) {
        const char *stored = names->names[rows.items[i] - costs];
        char *name = of_kernels ? umt_demangle(stored, false) : umt_strdup(stored);
        add_row(table, name, rows.items[i], pages);
        free(name);
    }
    if (rows.count > MOST_ROWS) {
        char *more = umt_format("(%zu more in --json)", rows.count - MOST_ROWS);
        umt_columns_left(table, more);
        umt_columns_next_row(table);
        free(more);
    }
    umt_vec_free(&rows);
}

static void print_scenario(const struct umt_prediction *prediction, FILE *out)
{
    const struct umt_scenario *scenario = &prediction->scenario;
    umt_print_line(out,
                   "Predicted for the %s back end on %s, with a budget of %s for a peak of %s.",
                   umt_backend_name(scenario->backend), scenario->machine->name,
                   umt_size_label(scenario->budget_bytes).text,
                   umt_size_label(umt_trace_peak_bytes(scenario->trace)).text);
    struct umt_names notes = umt_prediction_notes(prediction);
    for (size_t i = 0; i < notes.count; i++)
        umt_print_line(out, "%s", notes.names[i]);
    umt_names_free(&notes);
    if (scenario->trace->has_untraced)
        umt_print_line(out, "By what those kernels really do, the run takes from %s to %s.",
                       umt_duration_label(umt_least_elapsed_seconds(prediction)).text,
                       umt_duration_label(umt_most_elapsed_seconds(prediction)).text);
}

void umt_prediction_print(const struct umt_prediction *prediction, FILE *out)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    bool pages = umt_backend_traits(prediction->scenario.backend)->needs_managed_memory;
    struct umt_columns table = {0};
    print_scenario(prediction, out);
    add_heading(&table, "", "time", pages);
    add_row(&table, "whole run", &prediction->total, pages);
    add_rows(&table, "object", &trace->object_names, prediction->objects, pages);
    if (trace->group_names.count > 1)
        add_rows(&table, "group", &trace->group_names, prediction->groups, pages);
    add_rows(&table, "kernel", &trace->kernel_names, prediction->kernels, pages);
    umt_columns_print(&table, out);
    if (prediction->elapsed_seconds < LEAST_OVERLAP_SHOWN * prediction->total.seconds)
        fprintf(out, "\nSome of this work runs at once, so %s elapse.\n",
                umt_duration_label(prediction->elapsed_seconds).text);
}

/* Findings of one kind share their fix. */
void umt_findings_print(const struct umt_findings *findings, const char *title, FILE *out)
{
    if (findings->list.count)
        fprintf(out, "\n%s\n", title);
    const struct umt_finding *items = findings->list.items;
    for (size_t begin = 0, end = 0; begin < findings->list.count; begin = end) {
        for (; end < findings->list.count && strcmp(items[end].kind, items[begin].kind) == 0; end++)
            if (end - begin < MOST_FINDINGS_OF_A_KIND)
                umt_print_line(out, "- %s.", items[end].problem);
        if (end - begin > MOST_FINDINGS_OF_A_KIND)
            fprintf(out, "  (%zu more in --json)\n", end - begin - MOST_FINDINGS_OF_A_KIND);
        umt_print_line(out, "  %s.", items[begin].fix);
    }
}

char *umt_rule_text(const struct umt_rule *rule)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return umt_strdup(rule->pattern);
    umt_rule_print(rule, stream);
    fclose(stream);
    return text;
}

static void print_rules(const struct umt_plan *plan, FILE *out)
{
    fputs(plan->rules.count || plan->reuses.count ? "\nThe plan\n"
                                                  : "\nNo rule is predicted to help.\n",
          out);
    struct umt_columns table = {0};
    for (size_t i = 0; i < UMT_MIN(plan->rules.count, MOST_RULES); i++) {
        char *text = umt_rule_text(&plan->rules.items[i]);
        umt_columns_left(&table, "");
        umt_columns_left(&table, text);
        if (plan->rules.items[i].reason)
            umt_columns_left(&table, plan->rules.items[i].reason);
        umt_columns_next_row(&table);
        free(text);
    }
    umt_columns_print(&table, out);
    if (plan->rules.count > MOST_RULES)
        fprintf(out, "  (%zu more in the file)\n", plan->rules.count - MOST_RULES);
    if (plan->reuses.count)
        fprintf(out,
                "  %zu `reuse` lines, which tell from the first launch on what is worth moving\n",
                plan->reuses.count);
}

static void add_rival(struct umt_columns *table, const char *title, const char *label,
                      double seconds, double best)
{
    char *ratio = umt_format("%.2fx", best > 0 ? seconds / best : 1);
    umt_columns_left(table, "");
    umt_columns_left(table, title);
    add_time(table, seconds);
    umt_columns_right(table, ratio);
    umt_columns_left(table, label);
    umt_columns_next_row(table);
    free(ratio);
}

void umt_tuning_print(const struct umt_tuning *tuning, size_t best, FILE *out)
{
    const struct umt_choice *choice = &tuning->choices.items[best];
    const struct umt_backend_traits *traits = umt_backend_traits(tuning->baseline.scenario.backend);
    double seconds = choice->prediction.elapsed_seconds;
    print_scenario(&choice->prediction, out);
    umt_findings_print(&tuning->findings, "Without a plan", out);
    print_rules(&choice->plan, out);
    fprintf(out, "\nPredicted time (%" PRIu64 " plans tried%s)\n", tuning->candidates,
            tuning->cut_short ? "; no more, as the recording is long" : "");
    struct umt_columns table = {0};
    char *plain = umt_format("%s: %s", traits->name, traits->without_plan);
    add_rival(&table, "no plan", plain, tuning->baseline.elapsed_seconds, seconds);
    free(plain);
    if (!isinf(tuning->simple_seconds))
        add_rival(&table, "best by group", tuning->simple_label, tuning->simple_elapsed_seconds,
                  seconds);
    add_rival(&table, "this plan", choice->label, seconds, seconds);
    add_rival(&table, "lower bound", "for any plan", tuning->lower_bound_seconds, seconds);
    umt_columns_print(&table, out);
}
