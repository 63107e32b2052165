/* thread.h: threads of umtune's own, inside another program. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* As pthread_create, but with all signals blocked in the new thread, so that the program's
 * handlers run where it expects them. */
static inline int umt_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}
