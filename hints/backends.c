#include "hints/backends.h"

extern const struct umt_backend_ops umt_pinned_ops, umt_managed_ops, umt_moving_ops;

const struct umt_backend_ops *umt_backend_ops(enum umt_backend backend)
{
    static const struct umt_backend_ops *const table[UMT_BACKEND_COUNT] = {
        [UMT_BACKEND_PINNED] = &umt_pinned_ops,
        [UMT_BACKEND_MANAGED] = &umt_managed_ops,
        [UMT_BACKEND_MOVING] = &umt_moving_ops,
    };
    return table[backend];
}
