#include "plans/backend.h"

#include <string.h>

static const struct umt_backend_traits backends[UMT_BACKEND_COUNT] = {
    [UMT_BACKEND_UNSET] = {.name = "", .without_plan = ""},
    [UMT_BACKEND_PINNED] = {.name = "pinned",
                            .without_plan = "first come, first served",
                            .has_hard_budget = true,
                            .needs_sizes = true,
                            .is_tuned_by_default = true},
    [UMT_BACKEND_MANAGED] = {.name = "managed",
                             .without_plan = "no advice",
                             .needs_managed_memory = true,
                             .follows_launches = true},
    [UMT_BACKEND_MOVING] = {.name = "moving",
                            .without_plan = "learning as it runs",
                            .has_hard_budget = true,
                            .needs_sizes = true,
                            .follows_launches = true,
                            .moves_data = true,
                            .is_tuned_by_default = true},
};

const struct umt_backend_traits *umt_backend_traits(enum umt_backend backend)
{
    return &backends[backend];
}

const char *umt_backend_name(enum umt_backend backend)
{
    return backends[backend].name;
}

enum umt_backend umt_backend_named(const char *name)
{
    umt_each_backend (backend)
        if (!strcmp(name, backends[backend].name))
            return backend;
    return UMT_BACKEND_UNSET;
}
