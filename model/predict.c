#include "model/predict.h"

#include <math.h>

#include "model/backends/table.h"
#include "model/replay/replay.h"

bool umt_predict(const struct umt_scenario *scenario, const struct umt_plan *plan,
                 struct umt_prediction *prediction, struct umt_error *err)
{
    const struct umt_backend_model *model = umt_backend_model(scenario->backend);
    if (!umt_replay(model, scenario, plan, prediction, err))
        return false;
    umt_replay_range(model, plan, prediction);
    return true;
}

double umt_elapsed_seconds(const struct umt_scenario *scenario, const struct umt_plan *plan)
{
    return umt_replay_elapsed(umt_backend_model(scenario->backend), scenario, plan);
}

double umt_seconds_within(const struct umt_scenario *scenario, const struct umt_plan *plan,
                          uint64_t budget_bytes)
{
    struct umt_scenario other = *scenario;
    other.budget_bytes = budget_bytes;
    struct umt_prediction prediction;
    double seconds = umt_replay(umt_backend_model(other.backend), &other, plan, &prediction, NULL)
                         ? prediction.total.seconds
                         : INFINITY;
    umt_prediction_free(&prediction);
    return seconds;
}
