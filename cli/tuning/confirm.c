#include "cli/tuning/confirm.h"

#include "cli/common/terminal.h"
#include "support/numbers.h"
#include "support/size.h"

/* Stopping the last run costs another, whole one. So it may finish if it is predicted to take at
 * most this many times as long as the best. */
enum { LAST_RUN_PATIENCE = 2 };

static double predicted_seconds(const struct umt_finalist *finalist)
{
    return umt_finalist_choice(finalist)->prediction.elapsed_seconds;
}

static const char *backend_of(const struct umt_finalist *finalist)
{
    return umt_backend_name(finalist->tuning->baseline.scenario.backend);
}

static int likeliest_first(const void *left, const void *right)
{
    const struct umt_finalist *a = left, *b = right;
    if (!a->choice != !b->choice)
        return a->choice ? 1 : -1;
    if (!a->choice && a->tuning != b->tuning)
        return umt_tuning_is_better(a->tuning, b->tuning) ? -1 : 1;
    if (predicted_seconds(a) != predicted_seconds(b))
        return predicted_seconds(a) < predicted_seconds(b) ? -1 : 1;
    if (a->tuning != b->tuning)
        return a->tuning < b->tuning ? -1 : 1;
    return a->choice < b->choice ? -1 : 1;
}

void umt_confirmation_open(struct umt_confirmation *confirmation, struct umt_tuning *tunings,
                           size_t count)
{
    *confirmation = (struct umt_confirmation){0};
    for (size_t i = 0; i < count; i++)
        for (size_t choice = 0; choice < tunings[i].choices.count; choice++)
            umt_vec_push(&confirmation->finalists,
                         (struct umt_finalist){&tunings[i], .choice = choice});
    umt_vec_sort(&confirmation->finalists, likeliest_first);
}

bool umt_confirmation_insert(struct umt_confirmation *confirmation, size_t place,
                             struct umt_tuning *tuning, const char *label, struct umt_plan plan)
{
    struct umt_finalist finalist = {tuning, .choice = tuning->choices.count};
    if (!umt_tuning_insert(tuning, finalist.choice, label, plan))
        return false;
    umt_vec_insert(&confirmation->finalists, place, finalist);
    return true;
}

void umt_confirmation_trim(struct umt_confirmation *confirmation, struct umt_tuning *fallback,
                           uint64_t most_runs)
{
    const struct umt_backend_traits *traits =
        umt_backend_traits(fallback->baseline.scenario.backend);
    size_t count = UMT_MIN(confirmation->finalists.count, most_runs);
    bool needs_fallback = most_runs > 1 && !traits->needs_managed_memory;
    for (size_t i = 0; i < count; i++) {
        const struct umt_finalist *finalist = &confirmation->finalists.items[i];
        needs_fallback &=
            finalist->tuning != fallback || umt_finalist_choice(finalist)->plan.rules.count;
    }
    if (needs_fallback)
        umt_confirmation_insert(confirmation, UMT_MIN(count, most_runs - 1), fallback,
                                traits->without_plan, (struct umt_plan){0});
    confirmation->finalists.count = UMT_MIN(confirmation->finalists.count, most_runs);
}

/* A run that did other work wins only if none that did the same has finished. */
static bool beats(const struct umt_measurement *run, const struct umt_measurement *best)
{
    return run->same_work != best->same_work ? run->same_work
                                             : run->elapsed_seconds < best->elapsed_seconds;
}

/* After how much GPU work a run cannot win any more; 0 if it must finish. */
static double time_limit(const struct umt_trials *trials,
                         const struct umt_confirmation *confirmation,
                         const struct umt_finalist *finalist, bool is_last)
{
    const struct umt_measurement *best = &confirmation->finalists.items[confirmation->best].run;
    if (!confirmation->has_winner || !best->same_work)
        return 0;
    if (is_last && (trials->is_slow ||
                    predicted_seconds(finalist) <= LAST_RUN_PATIENCE * best->elapsed_seconds))
        return 0;
    /* The library sums the work of all streams, so it may pass the elapsed time in any run. */
    return UMT_MAX(best->seconds, best->elapsed_seconds);
}

static void run_finalist(struct umt_trials *trials, struct umt_confirmation *confirmation,
                         size_t index, bool is_last)
{
    struct umt_finalist *finalist = &confirmation->finalists.items[index];
    if (umt_interrupt || finalist->run.status != UMT_NOT_RUN)
        return;
    const struct umt_choice *choice = umt_finalist_choice(finalist);
    const struct umt_scenario *scenario = &choice->prediction.scenario;
    double limit = time_limit(trials, confirmation, finalist, is_last);
    /* A runner-up that looks far slower leaves its turn to the whole run that must come last. */
    if (is_last && limit && index == 1 && confirmation->finalists.count > 2)
        return;
    umt_note("confirming on %s: %s", backend_of(finalist), choice->label);
    struct umt_request request = umt_runner_request_limited(&trials->runner, scenario->backend,
                                                            &choice->plan, scenario->budget_bytes);
    finalist->run = umt_trials_measure(trials, request, choice->label, limit);
    confirmation->has_run |= finalist->run.status != UMT_NOT_RUN;
    if (finalist->run.status == UMT_RUN_FINISHED &&
        (!confirmation->has_winner ||
         beats(&finalist->run, &confirmation->finalists.items[confirmation->best].run))) {
        confirmation->best = index;
        confirmation->has_winner = true;
    }
}

/* The likeliest sets the time to beat. The others follow from the least likely, so that the last
 * is the one that is cheapest to finish. */
void umt_confirm(struct umt_trials *trials, struct umt_confirmation *confirmation)
{
    size_t last = 1, count = confirmation->finalists.count;
    while (last < count && confirmation->finalists.items[last].run.status != UMT_NOT_RUN)
        last++;
    run_finalist(trials, confirmation, 0, false);
    for (size_t i = count - 1; i > 0; i--)
        run_finalist(trials, confirmation, i, i == last);
}

static void print_run(const struct umt_finalist *finalist, bool is_kept, FILE *out)
{
    const struct umt_measurement *run = &finalist->run;
    char measured[48] = "failed";
    if (run->status != UMT_RUN_FAILED)
        snprintf(measured, sizeof measured, "%s%s", run->status == UMT_RUN_STOPPED ? "> " : "",
                 umt_duration_label(run->elapsed_seconds).text);
    fprintf(out, "%s%10s %11s %10s  %-8s %s%s%s%s\n",
            umt_style(out, is_kept ? UMT_GREEN : UMT_PLAIN),
            umt_duration_label(predicted_seconds(finalist)).text, measured,
            umt_duration_label(run->wall_seconds).text, backend_of(finalist),
            umt_finalist_choice(finalist)->label, is_kept ? " (kept)" : "",
            run->status == UMT_RUN_FINISHED && !run->same_work ? " (different work)" : "",
            umt_style(out, UMT_PLAIN));
}

void umt_confirmation_print(const struct umt_confirmation *confirmation, FILE *out)
{
    if (!confirmation->has_run)
        return;
    fprintf(out, "\n%s%10s %11s %10s  %-8s %s%s\n", umt_style(out, UMT_BOLD), "predicted",
            "measured", "wall", "back end", "plan", umt_style(out, UMT_PLAIN));
    for (size_t i = 0; i < confirmation->finalists.count; i++)
        if (confirmation->finalists.items[i].run.status != UMT_NOT_RUN)
            print_run(&confirmation->finalists.items[i],
                      confirmation->has_winner && i == confirmation->best, out);
}

static void run_json(const struct umt_finalist *finalist, const char *key, struct umt_json *json)
{
    const struct umt_choice *choice = umt_finalist_choice(finalist);
    const struct umt_measurement *run = &finalist->run;
    umt_json_object(json, key);
    umt_json_string(json, "label", choice->label);
    umt_json_string(json, "backend", backend_of(finalist));
    umt_json_string(json, "source", "measured");
    umt_json_number(json, "seconds", run->seconds);
    umt_json_number(json, "elapsed_seconds", run->elapsed_seconds);
    umt_json_number(json, "wall_seconds", run->wall_seconds);
    umt_json_number(json, "predicted_seconds", choice->prediction.total.seconds);
    umt_json_bool(json, "failed", run->status == UMT_RUN_FAILED);
    umt_json_bool(json, "stopped", run->status == UMT_RUN_STOPPED);
    umt_json_bool(json, "same_work", run->same_work);
    umt_json_end(json);
}

void umt_confirmation_json(const struct umt_confirmation *confirmation, struct umt_json *json)
{
    umt_json_array(json, "confirmed");
    umt_vec_each (finalist, &confirmation->finalists)
        if (finalist->run.status != UMT_NOT_RUN)
            run_json(finalist, NULL, json);
    umt_json_end(json);
    if (confirmation->has_winner)
        run_json(&confirmation->finalists.items[confirmation->best], "measured", json);
}
