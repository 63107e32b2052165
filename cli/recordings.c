#include "cli/recordings.h"

#include <sys/stat.h>

#include "cli/paths.h"

static const char *group_by_plan(const void *plan, const char *name, const char *declared)
{
    return umt_plan_group(plan, name, declared);
}

struct umt_summary_options umt_call_summary_options(const struct umt_call *call)
{
    return (struct umt_summary_options){
        .phase = call->phase, .group_of = group_by_plan, .groups = &call->plan};
}

bool umt_spares_inputs(const struct umt_call *call, const char *output, struct umt_error *err)
{
    struct stat status;
    if (stat(output, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    umt_vec_each (path, &call->files)
        if (umt_path_same_file(*path, output))
            return umt_fail(err, "%s is an input too, and would be lost; choose another output",
                            output);
    return true;
}
