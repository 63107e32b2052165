/* The library's side of umtune.h. */
#include "include/umtune.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/phases.h"

static char *copy_of(const char *text)
{
    return text && *text ? umt_strndup(text, MAX_NAME_BYTES) : NULL;
}

static void name_next(const char *name, const char *group)
{
    memory_name_next(copy_of(name), copy_of(group));
}

static void name_range(const void *start, size_t bytes, const char *given_name,
                       const char *given_group)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    char *name = copy_of(given_name), *group = copy_of(given_group);
    if (!umt_allocations_name_part(&session->tracker, (uintptr_t)start, bytes, name, group))
        umt_tracker_warn(&session->tracker,
                         "the range named %s lies inside no one allocation, so the name is ignored",
                         name ? name : "by its call site");
    free(name);
    free(group);
    session_leave(session, CUDA_SUCCESS);
}

UMT_EXPORT const struct umtune_annotations umtune_annotations_v1 = {name_next, name_range,
                                                                    phases_begin, phases_end};
