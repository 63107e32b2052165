#include "preload/phases.h"

#include "preload/cpu_touches.h"
#include "support/mutex.h"

static struct umt_mutex mutex = UMT_MUTEX(UMT_RANK_PHASES);
static UMT_VEC(char *) open_phases;
static struct umt_timeline *phase_timeline;

static void record_phase(const char *name)
{
    umt_timeline_add(phase_timeline, &(struct umt_event){UMT_EVENT_PHASE_BEGIN, .message = {name}});
}

void phases_begin(const char *name)
{
    char *copy = umt_strndup(name ? name : "", MAX_NAME_BYTES);
    cpu_touches_record();
    umt_mutex_lock(&mutex);
    umt_vec_push(&open_phases, copy);
    record_phase(copy);
    umt_mutex_unlock(&mutex);
}

void phases_end(void)
{
    cpu_touches_record();
    umt_mutex_lock(&mutex);
    if (open_phases.count) {
        free(open_phases.items[--open_phases.count]);
        umt_timeline_add(phase_timeline, &(struct umt_event){.type = UMT_EVENT_PHASE_END});
    }
    umt_mutex_unlock(&mutex);
}

/* A forked child has no timeline thread, and another thread may have held the mutex. */
static void forget_in_child(void)
{
    umt_mutex_init(&mutex, UMT_RANK_PHASES);
    phase_timeline = NULL;
}

void phases_start_recording(struct umt_timeline *timeline)
{
    umt_mutex_lock(&mutex);
    phase_timeline = timeline;
    umt_vec_each (name, &open_phases)
        record_phase(*name);
    umt_mutex_unlock(&mutex);
    pthread_atfork(NULL, NULL, forget_in_child);
}
