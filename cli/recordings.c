#include "cli/recordings.h"

#include <sys/stat.h>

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
    struct stat written, read;
    if (stat(output, &written) != 0 || !S_ISREG(written.st_mode))
        return true;
    umt_vec_each (path, &call->files)
        if (stat(*path, &read) == 0 && read.st_dev == written.st_dev &&
            read.st_ino == written.st_ino)
            return umt_fail(err, "%s is an input too, and would be lost; choose another output",
                            output);
    return true;
}
