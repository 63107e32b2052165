#include "cli/report/predictions.h"

#include <pthread.h>

#include "cli/common/backends.h"
#include "cli/common/recordings.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "cli/tuning/emit_code.h"
#include "cli/tuning/search.h"
#include "model/curve.h"
#include "model/pcie_maps.h"
#include "model/print.h"
#include "model/trace/operations.h"

static const struct {
    const char *key;
    double slowdown;
} limits[] = {{"within_10_percent_bytes", 1.1}, {"within_2_times_bytes", 2}};

/* One back end's share of the work, which a thread of its own does. */
struct part {
    struct umt_scenario scenario;
    const struct umt_plan *given; /* its groups and wrappers; NULL if it is not searched */
    struct umt_tuning tuning;     /* if it is not searched, the baseline alone */
    bool runs;                    /* in the report's budget */
    struct umt_error err;
    struct umt_curve curve;
    double fitting_seconds; /* of the program itself, by the best plan's back end */
    uint64_t least_bytes[UMT_COUNT(limits)];
};
typedef UMT_VEC(struct part) parts;

static double best_seconds(const struct part *part)
{
    return part->tuning.choices.items[0].prediction.elapsed_seconds;
}

static void *search(void *context)
{
    struct part *part = context;
    struct umt_search_options how = {.given = part->given};
    part->runs = part->given ? umt_search(&part->scenario, &how, &part->tuning, &part->err)
                             : umt_predict(&part->scenario, &(struct umt_plan){0},
                                           &part->tuning.baseline, &part->err);
    bool is_tuned = part->runs && part->given;
    struct umt_curve_point own = {part->scenario.budget_bytes,
                                  part->tuning.baseline.elapsed_seconds,
                                  is_tuned ? best_seconds(part) : 0};
    umt_curve_build(&part->curve, &part->scenario, is_tuned ? &own : NULL);
    return NULL;
}

static void *find_least_budgets(void *context)
{
    struct part *part = context;
    for (size_t i = 0; i < UMT_COUNT(limits); i++)
        part->least_bytes[i] =
            umt_curve_least_budget(&part->curve, limits[i].slowdown * part->fitting_seconds);
    return NULL;
}

static void do_all(parts *all, void *(*work)(void *part))
{
    pthread_t threads[UMT_BACKEND_COUNT];
    size_t started = 0;
    umt_vec_each (part, all)
        if (pthread_create(&threads[started], NULL, work, part) == 0)
            started++;
        else
            work(part);
    while (started)
        pthread_join(threads[--started], NULL);
}

/* The recording's own if the program outgrew it, else half of what can move. */
static uint64_t default_budget(const struct umt_call *call, const struct umt_trace *trace)
{
    uint64_t peak = umt_trace_peak_bytes(trace), own = trace->run.budget_bytes;
    if (own && own < peak && call->files.count == 1)
        return own;
    return umt_round_up((peak + trace->fixed_peak_bytes * trace->sharers) / 2, UMT_BLOCK_BYTES);
}

static void put_backend(const struct part *part, struct umt_json *json)
{
    const struct umt_backend_traits *traits = umt_backend_traits(part->scenario.backend);
    umt_json_object(json, NULL);
    umt_json_string(json, "name", traits->name);
    umt_json_bool(json, "needs_managed_memory", traits->needs_managed_memory);
    umt_json_bool(json, "moves_data", traits->moves_data);
    umt_json_bool(json, "is_default_for_run", part->scenario.backend == UMT_DEFAULT_RUN_BACKEND);
    umt_json_number(json, "fitting_seconds", umt_curve_fitting_seconds(&part->curve));
    for (size_t i = 0; i < UMT_COUNT(limits); i++)
        if (part->least_bytes[i])
            umt_json_count(json, limits[i].key, part->least_bytes[i]);
        else
            umt_json_string(json, limits[i].key, NULL);
    umt_json_array(json, "curve");
    umt_vec_each (point, &part->curve.points) {
        umt_json_object(json, NULL);
        umt_json_count(json, "budget_bytes", point->budget_bytes);
        umt_json_number(json, "seconds", point->seconds);
        umt_json_number(json, "seconds_without_plan", point->seconds_without_plan);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_end(json);
}

static void put_faults(const parts *all, struct umt_json *json)
{
    umt_json_array(json, "faults_by_group");
    umt_vec_each (part, all) {
        const struct umt_names *groups = &part->scenario.trace->group_names;
        bool pages = part->runs && part->scenario.backend == UMT_DEFAULT_ADVICE_BACKEND;
        for (size_t i = 0; pages && i < groups->count; i++) {
            umt_json_object(json, NULL);
            umt_json_string(json, "name", groups->names[i]);
            umt_json_count(json, "faults", umt_whole(part->tuning.baseline.groups[i].faults));
            umt_json_end(json);
        }
    }
    umt_json_end(json);
}

static void put_plan(const struct umt_call *call, const struct part *best, struct umt_json *json)
{
    struct umt_plan plan = umt_plan_to_keep(&best->tuning.choices.items[0]);
    struct umt_capture capture;
    umt_plan_print(&plan, umt_capture_open(&capture));
    char *text = umt_capture_close(&capture), *code = NULL;
    if (umt_backend_traits(best->scenario.backend)->needs_managed_memory)
        code = umt_emit_code(&best->scenario, &plan, call->files.items[0], UMT_CODE_SHARE, NULL);
    umt_json_string(json, "plan", text);
    umt_json_string(json, "code", code);
    free(code);
    free(text);
    umt_plan_free(&plan);
}

static const char *given_label(const struct umt_call *call)
{
    if (call->plan_path)
        return strrchr(call->plan_path, '/') ? strrchr(call->plan_path, '/') + 1 : call->plan_path;
    return call->config ? call->config : call->policies.count ? "the given rules" : NULL;
}

static const struct umt_tuning *tuning_of_run(const parts *all)
{
    umt_vec_each (part, all)
        if (part->given && part->runs && part->scenario.backend == UMT_DEFAULT_RUN_BACKEND)
            return &part->tuning;
    return NULL;
}

static bool print_json(const struct umt_call *call, const parts *all, const struct part *best,
                       struct umt_error *err)
{
    struct umt_prediction given = {0};
    if (given_label(call) && !umt_predict(&best->scenario, &call->plan, &given, err))
        return false;
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    struct umt_tuning shown = umt_tuning_to_show(&best->tuning, 0, tuning_of_run(all));
    umt_tuning_json(&shown, 0, &json);
    put_plan(call, best, &json);
    umt_pcie_maps_json(&shown.baseline, &(struct umt_plan){0}, &json);
    umt_vec_each (part, all)
        if (part->runs && umt_backend_traits(part->scenario.backend)->moves_data) {
            umt_placement_json(&part->tuning.baseline, &(struct umt_plan){0}, &json);
            break;
        }
    if (given_label(call)) {
        umt_json_object(&json, "given");
        umt_json_string(&json, "label", given_label(call));
        umt_prediction_json(&given, &json);
        umt_json_end(&json);
    }
    umt_json_array(&json, "backends");
    umt_vec_each (part, all)
        put_backend(part, &json);
    umt_json_end(&json);
    put_faults(all, &json);
    umt_json_end(&json);
    umt_prediction_free(&given);
    return true;
}

static const struct part *fastest(const parts *all, struct umt_error *err)
{
    const struct part *best = NULL;
    umt_vec_each (part, all)
        if (part->given && part->runs &&
            (!best || umt_tuning_is_better(&part->tuning, &best->tuning)))
            best = part;
    umt_vec_each (part, all)
        if (part->given && !best)
            *err = part->err;
    return best;
}

static bool predict(const struct umt_call *call, struct umt_scenario scenario,
                    struct umt_error *err)
{
    struct umt_plan naming = {.groups = call->plan.groups, .wrappers = call->plan.wrappers};
    parts all = {0};
    umt_each_backend (backend) {
        scenario.backend = backend;
        bool is_searched = umt_is_searched(call, scenario.trace, backend);
        umt_vec_push(&all,
                     (struct part){.scenario = scenario, .given = is_searched ? &naming : NULL});
    }
    do_all(&all, search);
    const struct part *best = fastest(&all, err);
    if (best) {
        umt_vec_each (part, &all)
            part->fitting_seconds = umt_curve_fitting_seconds(&best->curve);
        do_all(&all, find_least_budgets);
    }
    bool ok = best && print_json(call, &all, best, err);
    umt_vec_each (part, &all) {
        umt_tuning_free(&part->tuning);
        umt_curve_free(&part->curve);
    }
    umt_vec_free(&all);
    return ok;
}

bool umt_report_predictions(struct umt_call *call, bool all_launches, struct umt_error *err)
{
    umt_adopt_wrappers(call);
    struct umt_trace *trace = umt_call_trace_sample(call, !all_launches, err);
    struct umt_machine machine;
    struct umt_scenario scenario;
    bool ok = trace && umt_check_rules(call, trace, err) &&
              umt_call_scenario(call, trace, &machine, &scenario, err);
    if (ok && !umt_call_budget(call, umt_trace_peak_bytes(trace)))
        scenario.budget_bytes = default_budget(call, trace);
    ok = ok && predict(call, scenario, err);
    umt_trace_free(trace);
    return ok;
}
