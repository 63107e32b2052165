#include "model/print.h"
#include "model/trace/operations.h"
#include "recording/demangle.h"

static void write_cost(struct umt_json *json, const struct umt_cost *cost)
{
    umt_json_count(json, "faults", umt_whole(cost->faults));
    umt_json_count(json, "cpu_faults", umt_whole(cost->cpu_faults));
    umt_json_count(json, "evictions", umt_whole(cost->evictions));
    umt_json_count(json, "h2d_bytes", umt_whole(cost->h2d_bytes));
    umt_json_count(json, "d2h_bytes", umt_whole(cost->d2h_bytes));
    umt_json_count(json, "remote_bytes", umt_whole(cost->remote_bytes));
    umt_json_count(json, "refetched_bytes", umt_whole(cost->refetched_bytes));
    umt_json_number(json, "seconds", cost->seconds);
}

static void write_objects(struct umt_json *json, const struct umt_prediction *prediction)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    umt_json_array(json, "objects");
    for (size_t i = 0; i < trace->objects.count; i++) {
        umt_json_object(json, NULL);
        umt_json_string(json, "name", trace->object_names.names[i]);
        umt_json_string(json, "group", trace->group_names.names[trace->objects.items[i].group]);
        umt_json_count(json, "bytes", trace->objects.items[i].bytes);
        write_cost(json, &prediction->objects[i]);
        umt_json_end(json);
    }
    umt_json_end(json);
}

static void write_rows(struct umt_json *json, const char *key, const struct umt_names *names,
                       const struct umt_cost *costs, bool mangled)
{
    umt_json_array(json, key);
    for (size_t i = 0; i < names->count; i++) {
        char *name = mangled ? umt_demangle(names->names[i], false) : umt_strdup(names->names[i]);
        umt_json_object(json, NULL);
        umt_json_string(json, "name", name);
        write_cost(json, &costs[i]);
        umt_json_end(json);
        free(name);
    }
    umt_json_end(json);
}

static void write_scenario(struct umt_json *json, const struct umt_scenario *scenario)
{
    umt_json_string(json, "backend", umt_backend_name(scenario->backend));
    umt_json_string(json, "machine", scenario->machine->name);
    umt_json_count(json, "budget_bytes", scenario->budget_bytes);
    umt_json_count(json, "peak_bytes", scenario->trace->requested_peak_bytes);
    umt_json_count(json, "fitting_budget_bytes", umt_trace_peak_bytes(scenario->trace));
    umt_json_count(json, "immovable_bytes",
                   scenario->trace->fixed_peak_bytes * scenario->trace->sharers);
}

void umt_prediction_json(const struct umt_prediction *prediction, struct umt_json *json)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    umt_json_string(json, "source", "predicted");
    write_scenario(json, &prediction->scenario);
    umt_json_count(json, "device_peak_bytes", prediction->device_peak_bytes);
    umt_json_number(json, "seconds", prediction->total.seconds);
    umt_json_number(json, "elapsed_seconds", prediction->elapsed_seconds);
    umt_json_number(json, "least_elapsed_seconds", umt_least_elapsed_seconds(prediction));
    umt_json_number(json, "most_elapsed_seconds", umt_most_elapsed_seconds(prediction));
    umt_json_object(json, "totals");
    write_cost(json, &prediction->total);
    umt_json_end(json);
    write_objects(json, prediction);
    write_rows(json, "groups", &trace->group_names, prediction->groups, false);
    write_rows(json, "kernels", &trace->kernel_names, prediction->kernels, true);
    umt_json_array(json, "timeline");
    umt_vec_each (so_far, &prediction->timeline) {
        umt_json_object(json, NULL);
        write_cost(json, so_far);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_array(json, "notes");
    struct umt_names notes = umt_prediction_notes(prediction);
    for (size_t i = 0; i < notes.count; i++)
        umt_json_string(json, NULL, notes.names[i]);
    umt_names_free(&notes);
    umt_json_end(json);
}

void umt_findings_json(const struct umt_findings *findings, struct umt_json *json)
{
    umt_json_array(json, "findings");
    umt_vec_each (finding, &findings->list) {
        umt_json_object(json, NULL);
        umt_json_string(json, "kind", finding->kind);
        umt_json_string(json, "object", finding->object);
        umt_json_string(json, "problem", finding->problem);
        umt_json_string(json, "cure", finding->fix);
        umt_json_end(json);
    }
    umt_json_end(json);
    if (findings->cliff_bytes)
        umt_json_count(json, "cliff_budget_bytes", findings->cliff_bytes);
}

static void write_rules(struct umt_json *json, const struct umt_plan *plan)
{
    umt_json_array(json, "rules");
    umt_vec_each (rule, &plan->rules) {
        char *text = umt_rule_text(rule);
        umt_json_object(json, NULL);
        umt_json_string(json, "rule", text);
        umt_json_string(json, "policy", umt_policy_name(rule->policy));
        umt_json_string(json, "reason", rule->reason);
        umt_json_end(json);
        free(text);
    }
    umt_json_end(json);
}

void umt_tuning_json(const struct umt_tuning *tuning, size_t best, struct umt_json *json)
{
    const struct umt_choice *choice = &tuning->choices.items[best];
    umt_json_object(json, "baseline");
    umt_prediction_json(&tuning->baseline, json);
    umt_json_end(json);
    umt_json_object(json, "best");
    umt_json_string(json, "label", choice->label);
    umt_prediction_json(&choice->prediction, json);
    umt_json_end(json);
    umt_json_object(json, "best_by_group");
    umt_json_string(json, "source", "predicted");
    umt_json_string(json, "label", tuning->simple_label);
    umt_json_number(json, "seconds", tuning->simple_seconds);
    umt_json_number(json, "elapsed_seconds", tuning->simple_elapsed_seconds);
    umt_json_end(json);
    umt_json_number(json, "lower_bound_seconds", tuning->lower_bound_seconds);
    umt_json_count(json, "candidates", tuning->candidates);
    umt_json_bool(json, "cut_short", tuning->cut_short);
    write_rules(json, &choice->plan);
    umt_json_count(json, "reuse_lines", choice->plan.reuses.count);
    umt_findings_json(&tuning->findings, json);
}
