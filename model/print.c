#include "model/print.h"

#include <inttypes.h>
#include <math.h>

#include "model/steps.h"
#include "recording/demangle.h"
#include "support/size.h"
#include "support/text.h"

#define MOST_ROWS 12
#define MOST_RULES 40
#define MOST_FINDINGS 10
#define NAME_COLUMNS 30

/* Cuts the text to `columns` if that is above 0, and keeps control characters off the terminal. */
static void print_text(const char *text, int columns, FILE *out)
{
    int used = 0;
    for (; *text && (!columns || used < columns); used++) {
        size_t length = umt_utf8_length(text);
        bool is_control = (unsigned char)*text < ' ' || *text == 0x7f;
        if (!length || is_control)
            fputc('?', out);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fprintf(out, "%*s", UMT_MAX(0, columns - used), "");
}

static void print_bytes(double bytes, FILE *out)
{
    fprintf(out, " %10s", bytes ? umt_size_label((uint64_t)fmin(bytes, 0x1p63)).text : "-");
}

static void print_row(const char *name, const struct umt_cost *cost, bool pages, FILE *out)
{
    print_text(name, NAME_COLUMNS, out);
    fprintf(out, " %9s", cost->seconds ? umt_duration_label(cost->seconds).text : "-");
    if (pages)
        fprintf(out, " %10.0f %10.0f", cost->faults, cost->evictions);
    print_bytes(cost->h2d_bytes, out);
    print_bytes(cost->d2h_bytes, out);
    print_bytes(cost->remote_bytes, out);
    fputc('\n', out);
}

static void print_heading(const char *title, const char *time, bool pages, FILE *out)
{
    fprintf(out, "\n%-*s %9s", NAME_COLUMNS, title, time);
    if (pages)
        fprintf(out, " %10s %10s", "faults", "evictions");
    fprintf(out, " %10s %10s %10s\n", "to GPU", "to host", "remote");
}

static int slowest_first(const void *left, const void *right)
{
    const struct umt_cost *a = *(const struct umt_cost *const *)left;
    const struct umt_cost *b = *(const struct umt_cost *const *)right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return (a > b) - (a < b);
}

static void print_table(const char *title, const struct umt_names *names,
                        const struct umt_cost *costs, bool pages, FILE *out)
{
    bool of_kernels = strcmp(title, "kernel") == 0;
    UMT_VEC(const struct umt_cost *) rows = {0};
    for (size_t i = 0; i < names->count; i++)
        umt_vec_push(&rows, &costs[i]);
    umt_vec_sort(&rows, slowest_first);
    if (rows.count)
        print_heading(title, of_kernels ? "time" : "stalls", pages, out);
    for (size_t i = 0; i < UMT_MIN(rows.count, MOST_ROWS); i++) {
        const char *stored = names->names[rows.items[i] - costs];
        char *name = of_kernels ? umt_demangle(stored, false) : umt_strdup(stored);
        print_row(name, rows.items[i], pages, out);
        free(name);
    }
    if (rows.count > MOST_ROWS)
        fprintf(out, "and %zu more, which --json lists\n", rows.count - MOST_ROWS);
    umt_vec_free(&rows);
}

static void print_scenario(const struct umt_scenario *scenario, FILE *out)
{
    fprintf(out, "Predicted for the %s back end on ", umt_backend_name(scenario->backend));
    print_text(scenario->machine->name, 0, out);
    fprintf(out, ", with a budget of %s for a peak of %s.\n",
            umt_size_label(scenario->budget_bytes).text,
            umt_size_label(umt_trace_peak_bytes(scenario->trace)).text);
    for (size_t i = 0; i < scenario->trace->notes.count; i++) {
        print_text(scenario->trace->notes.names[i], 0, out);
        fputc('\n', out);
    }
}

void umt_prediction_print(const struct umt_prediction *prediction, FILE *out)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    bool pages = prediction->scenario.backend == UMT_BACKEND_MANAGED;
    print_scenario(&prediction->scenario, out);
    print_heading("", "time", pages, out);
    print_row("whole run", &prediction->total, pages, out);
    print_table("object", &trace->object_names, prediction->objects, pages, out);
    if (trace->group_names.count > 1)
        print_table("group", &trace->group_names, prediction->groups, pages, out);
    print_table("kernel", &trace->kernel_names, prediction->kernels, pages, out);
}

/* The cliff comes last, and is always shown. */
void umt_findings_print(const struct umt_findings *findings, const char *title, FILE *out)
{
    if (findings->list.count)
        fprintf(out, "\n%s\n", title);
    size_t left_out = 0;
    umt_vec_each (finding, &findings->list) {
        if (finding->object && finding - findings->list.items >= MOST_FINDINGS) {
            left_out++;
            continue;
        }
        fputs("- ", out);
        print_text(finding->problem, 0, out);
        fprintf(out, ".\n  %s.\n", finding->cure);
    }
    if (left_out)
        fprintf(out, "and %zu more, which --json lists\n", left_out);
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
    fputs(plan->rules.count ? "\nThe plan\n" : "\nNo rule is predicted to help.\n", out);
    for (size_t i = 0; i < UMT_MIN(plan->rules.count, MOST_RULES); i++) {
        fputs("  ", out);
        int columns = umt_rule_print(&plan->rules.items[i], out);
        fprintf(out, "%*s  %s\n", UMT_MAX(0, 44 - columns), "", plan->rules.items[i].reason);
    }
    if (plan->rules.count > MOST_RULES)
        fprintf(out, "  and %zu more rules\n", plan->rules.count - MOST_RULES);
}

static void print_rival(const char *title, const char *label, double seconds, double best,
                        FILE *out)
{
    fprintf(out, "  %-16s %9s %8.2fx", title, umt_duration_label(seconds).text,
            best > 0 ? seconds / best : 1);
    if (*label)
        fputs("  ", out);
    print_text(label, 0, out);
    fputc('\n', out);
}

void umt_tuning_print(const struct umt_tuning *tuning, size_t best, FILE *out)
{
    const struct umt_choice *choice = &tuning->choices.items[best];
    const struct umt_scenario *scenario = &tuning->baseline.scenario;
    double seconds = choice->prediction.total.seconds;
    print_scenario(scenario, out);
    umt_findings_print(&tuning->findings, "Without a plan", out);
    print_rules(&choice->plan, out);
    fprintf(out, "\nPredicted time, of %" PRIu64 " plans tried\n", tuning->candidates);
    print_rival("no plan",
                scenario->backend == UMT_BACKEND_PINNED ? "first come, first served" : "no advice",
                tuning->baseline.total.seconds, seconds, out);
    if (!isinf(tuning->simple_seconds))
        print_rival("best by group", tuning->simple_label, tuning->simple_seconds, seconds, out);
    print_rival("this plan", choice->label, seconds, seconds, out);
    print_rival("lower bound", "", tuning->lower_bound_seconds, seconds, out);
}
