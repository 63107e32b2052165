#include "preload/gate.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/mutex.h"
#include "support/numbers.h"

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Atomic uint64_t unbounded_submissions, bounded_submissions;
static const char *_Atomic bypass;
/* A tool that the driver calls back may itself call the driver. */
static _Thread_local unsigned depth, closings;

void gate_enter(void)
{
    if (!depth++)
        pthread_rwlock_rdlock(&gate);
}

void gate_step_out(void)
{
    if (!--depth)
        pthread_rwlock_unlock(&gate);
}

void gate_leave(void)
{
    atomic_fetch_add_explicit(&unbounded_submissions, 1, memory_order_relaxed);
    gate_step_out();
}

void gate_leave_bounded(void)
{
    atomic_fetch_add_explicit(&bounded_submissions, 1, memory_order_relaxed);
    gate_step_out();
}

bool gate_close(double deadline)
{
    if (depth > closings)
        return false;
    umt_mutex_assert_none_held();
    if (closings) {
        depth = ++closings;
        return true;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    double seconds = UMT_MAX(deadline - umt_monotonic_seconds(), 0) + 1e-9 * (double)until.tv_nsec;
    until.tv_sec += (time_t)seconds;
    until.tv_nsec = (long)((seconds - (double)(time_t)seconds) * 1e9);
    depth = closings = pthread_rwlock_timedwrlock(&gate, &until) == 0;
    return depth;
}

void gate_open(void)
{
    closings--;
    gate_step_out();
}

uint64_t gate_unbounded_submissions(void)
{
    return atomic_load_explicit(&unbounded_submissions, memory_order_relaxed);
}

uint64_t gate_submissions(void)
{
    return gate_unbounded_submissions() +
           atomic_load_explicit(&bounded_submissions, memory_order_relaxed);
}

void gate_note_bypass(const char *what)
{
    bypass = what;
}

const char *gate_bypass(void)
{
    return bypass;
}

static void open_in_child(void)
{
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, open_in_child);
}
