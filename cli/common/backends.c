#include "cli/common/backends.h"

#include "plans/settings.h"

bool umt_backend_allowed(enum umt_backend backend, struct umt_error *err)
{
    return !umt_backend_traits(backend)->needs_managed_memory || !umt_managed_forbidden() ||
           umt_fail(err, "UMTUNE_NO_MANAGED forbids the managed back end on this machine; use "
                         "--backend pinned, `umtune run --dry-run` or `umtune predict`");
}
