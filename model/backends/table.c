#include "model/backends/table.h"

extern const struct umt_backend_model umt_pinned_model, umt_managed_model, umt_moving_model;

const struct umt_backend_model *umt_backend_model(enum umt_backend backend)
{
    static const struct umt_backend_model *const models[UMT_BACKEND_COUNT] = {
        [UMT_BACKEND_PINNED] = &umt_pinned_model,
        [UMT_BACKEND_MANAGED] = &umt_managed_model,
        [UMT_BACKEND_MOVING] = &umt_moving_model,
    };
    return models[backend];
}
