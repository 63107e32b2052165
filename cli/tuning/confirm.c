#include "cli/tuning/confirm.h"

#include "cli/common/terminal.h"
#include "support/numbers.h"
#include "support/size.h"

void umt_confirm_no_plan_too(struct umt_tuning *tuning, uint64_t most_runs)
{
    const struct umt_scenario *scenario = &tuning->baseline.scenario;
    if (most_runs < 2 || scenario->backend != UMT_BACKEND_PINNED)
        return;
    for (size_t i = 0; i < UMT_MIN(tuning->choices.count, most_runs); i++)
        if (!tuning->choices.items[i].plan.rules.count)
            return;
    umt_tuning_insert(tuning, UMT_MIN(tuning->choices.count, most_runs - 1),
                      "first come, first served", (struct umt_plan){0});
}

void umt_confirm(struct umt_trials *trials, const struct umt_tuning *tuning, uint64_t most_runs,
                 struct umt_confirmation *confirmation)
{
    size_t count = UMT_MIN(tuning->choices.count, most_runs);
    double best_seconds =
        confirmation->has_winner ? confirmation->runs.items[confirmation->best].seconds : 0;
    for (size_t i = confirmation->runs.count; i < count && !umt_interrupt; i++) {
        const struct umt_choice *choice = &tuning->choices.items[i];
        umt_note("confirming %zu of %zu: %s", i + 1, count, choice->label);
        struct umt_request request = umt_runner_request_limited(
            &trials->runner, &choice->plan, choice->prediction.scenario.budget_bytes);
        struct umt_measurement run =
            umt_trials_measure(trials, request, choice->label, best_seconds);
        if (run.verdict == UMT_NOT_RUN)
            break;
        umt_vec_push(&confirmation->runs, run);
        if (run.verdict == UMT_RUN_FINISHED &&
            (!confirmation->has_winner || run.seconds < best_seconds)) {
            confirmation->best = i;
            confirmation->has_winner = true;
            best_seconds = run.seconds;
        }
    }
}

static void print_run(const struct umt_measurement *run, const struct umt_choice *choice,
                      bool is_kept, FILE *out)
{
    char measured[48] = "failed";
    if (run->verdict != UMT_RUN_FAILED)
        snprintf(measured, sizeof measured, "%s%s", run->verdict == UMT_RUN_CUT ? "> " : "",
                 umt_duration_label(run->seconds).text);
    fprintf(out, "%s%10s %11s %10s  %s%s%s%s\n", umt_style(out, is_kept ? UMT_GREEN : UMT_PLAIN),
            umt_duration_label(choice->prediction.total.seconds).text, measured,
            umt_duration_label(run->wall_seconds).text, choice->label, is_kept ? " (kept)" : "",
            run->verdict == UMT_RUN_FINISHED && !run->same_work ? " (different work)" : "",
            umt_style(out, UMT_PLAIN));
}

void umt_confirmation_print(const struct umt_confirmation *confirmation,
                            const struct umt_tuning *tuning, FILE *out)
{
    if (!confirmation->runs.count)
        return;
    fprintf(out, "\n%s%10s %11s %10s  %s%s\n", umt_style(out, UMT_BOLD), "predicted", "measured",
            "wall", "plan", umt_style(out, UMT_PLAIN));
    for (size_t i = 0; i < confirmation->runs.count; i++)
        print_run(&confirmation->runs.items[i], &tuning->choices.items[i],
                  confirmation->has_winner && i == confirmation->best, out);
}

static void run_json(const struct umt_measurement *run, const struct umt_choice *choice,
                     const char *key, struct umt_json *json)
{
    umt_json_object(json, key);
    umt_json_string(json, "label", choice->label);
    umt_json_string(json, "source", "measured");
    umt_json_number(json, "seconds", run->seconds);
    umt_json_number(json, "wall_seconds", run->wall_seconds);
    umt_json_number(json, "predicted_seconds", choice->prediction.total.seconds);
    umt_json_bool(json, "failed", run->verdict == UMT_RUN_FAILED);
    umt_json_bool(json, "stopped", run->verdict == UMT_RUN_CUT);
    umt_json_bool(json, "same_work", run->same_work);
    umt_json_end(json);
}

void umt_confirmation_json(const struct umt_confirmation *confirmation,
                           const struct umt_tuning *tuning, struct umt_json *json)
{
    const struct umt_measurement *runs = confirmation->runs.items;
    const struct umt_choice *choices = tuning->choices.items;
    umt_json_array(json, "confirmed");
    for (size_t i = 0; i < confirmation->runs.count; i++)
        run_json(&runs[i], &choices[i], NULL, json);
    umt_json_end(json);
    if (confirmation->has_winner)
        run_json(&runs[confirmation->best], &choices[confirmation->best], "measured", json);
}
