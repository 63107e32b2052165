#include "cli/common/recordings.h"

#include "cli/common/paths.h"
#include "cli/common/terminal.h"
#include "recording/reader.h"
#include "support/numbers.h"

static const char *group_by_plan(const void *plan, const char *name, const char *declared)
{
    return umt_plan_group(plan, name, declared);
}

struct umt_summary_options umt_call_summary_options(const struct umt_call *call)
{
    return (struct umt_summary_options){
        .phase = call->phase, .group_of = group_by_plan, .groups = &call->plan};
}

static bool matches_any(const char *pattern, const struct umt_names *objects)
{
    size_t number;
    bool found = umt_names_find(objects, pattern, &number);
    for (size_t i = 0; !found && i < objects->count; i++)
        found = umt_pattern_matches(pattern, objects->names[i]);
    return found;
}

void umt_check_groups(const struct umt_call *call, const struct umt_names *objects)
{
    if (!call->groups_path || !objects->count)
        return;
    const char *example = NULL;
    size_t unused = 0;
    umt_vec_each (line, &call->plan.groups)
        if (!matches_any(line->pattern, objects) && !unused++)
            example = line->pattern;
    if (unused == call->plan.groups.count)
        umt_warn(
            "no line of %s matches an object; each is a pattern and then its group, as in `%s csr`",
            call->groups_path, objects->names[0]);
    else if (unused)
        umt_warn(
            "%zu of the patterns in %s match no object, such as `%s`; a line has two columns: a "
            "pattern and then its group",
            unused, call->groups_path, example);
}

void umt_adopt_wrappers(struct umt_call *call)
{
    struct umt_reader *reader = umt_reader_open(call->files.items[0], NULL);
    struct umt_event event;
    if (reader && !call->wrappers.count && umt_reader_next(reader, &event) &&
        event.type == UMT_EVENT_RUN)
        for (const char *at = event.run.wrappers, *end; (end = strchr(at, '\n')); at = end + 1)
            umt_vec_push(&call->plan.wrappers, umt_strndup(at, (size_t)(end - at)));
    umt_reader_close(reader);
}

bool umt_spares_inputs(const struct umt_call *call, const char *output, struct umt_error *err)
{
    const char *inputs[] = {call->plan_path, call->groups_path, call->machine,
                            call->live.stdin_path, call->program ? "-" : NULL};
    bool ok = true;
    for (size_t i = 0; i < UMT_COUNT(inputs); i++)
        ok = ok && umt_output_spares(output, inputs[i], err);
    for (char **word = call->program; word && *word; word++)
        ok = ok && umt_output_spares(output, umt_path_in_argument(*word), err);
    umt_vec_each (path, &call->files)
        ok = ok && umt_output_spares(output, *path, err);
    umt_vec_each (path, &call->times)
        ok = ok && umt_output_spares(output, *path, err);
    return ok;
}
