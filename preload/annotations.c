#include "preload/annotations.h"

#include "include/umtune.h"
#include "preload/hooks.h"
#include "preload/unified.h"
#include "tracker/allocations.h"

enum { MAX_NAME_BYTES = 1024 };

static _Thread_local struct annotation next;

static pthread_mutex_t phase_lock = PTHREAD_MUTEX_INITIALIZER; /* after the session's */
static UMT_VEC(char *) open_phases;
static struct umt_timeline *phase_timeline;

static char *copy_of(const char *text)
{
    return text && *text ? umt_strndup(text, MAX_NAME_BYTES) : NULL;
}

struct annotation annotations_take_name(void)
{
    struct annotation taken = next;
    next = (struct annotation){0};
    return taken;
}

static void name_next(const char *name, const char *group)
{
    free(next.name);
    free(next.group);
    next = (struct annotation){copy_of(name), copy_of(group)};
}

static void name_range(const void *start, size_t bytes, const char *name, const char *group)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    struct annotation given = {copy_of(name), copy_of(group)};
    if (!umt_allocations_name_part(&session->tracker, (uintptr_t)start, bytes, given.name,
                                   given.group))
        umt_tracker_warn(&session->tracker,
                         "the range named %s lies inside no one allocation, so the name is ignored",
                         given.name ? given.name : "by its call site");
    free(given.name);
    free(given.group);
    session_leave(session, CUDA_SUCCESS);
}

static void record_phase(const char *name)
{
    umt_timeline_add(phase_timeline, &(struct umt_event){UMT_EVENT_PHASE_BEGIN, .message = {name}});
}

void annotations_begin_phase(const char *name)
{
    char *copy = umt_strndup(name ? name : "", MAX_NAME_BYTES);
    unified_record_cpu_touches();
    pthread_mutex_lock(&phase_lock);
    umt_vec_push(&open_phases, copy);
    record_phase(copy);
    pthread_mutex_unlock(&phase_lock);
}

void annotations_end_phase(void)
{
    unified_record_cpu_touches();
    pthread_mutex_lock(&phase_lock);
    if (open_phases.count) {
        free(open_phases.items[--open_phases.count]);
        umt_timeline_add(phase_timeline, &(struct umt_event){.type = UMT_EVENT_PHASE_END});
    }
    pthread_mutex_unlock(&phase_lock);
}

/* A forked child has no timeline thread, and another thread may have held the lock. */
static void forget_in_child(void)
{
    pthread_mutex_init(&phase_lock, NULL);
    phase_timeline = NULL;
}

void annotations_record_open_phases(struct session *session)
{
    pthread_mutex_lock(&phase_lock);
    phase_timeline = session->tracker.timeline;
    umt_vec_each (name, &open_phases)
        record_phase(*name);
    pthread_mutex_unlock(&phase_lock);
    pthread_atfork(NULL, NULL, forget_in_child);
}

UMT_EXPORT const struct umtune_annotations umtune_annotations_v1 = {
    name_next, name_range, annotations_begin_phase, annotations_end_phase};
