#include "support/mutex.h"

#include <stdio.h>
#include <stdlib.h>

static _Thread_local unsigned held_ranks; /* a bit for each */

static void require_none_from(enum umt_mutex_rank rank, const char *doing)
{
    if (!UMT_CHECKS_MUTEXES || !(held_ranks >> rank))
        return;
    fprintf(stderr, "umtune: a thread %s while it holds a mutex of rank %d\n", doing,
            31 - __builtin_clz(held_ranks));
    abort();
}

void umt_mutex_init(struct umt_mutex *mutex, enum umt_mutex_rank rank)
{
    mutex->rank = rank;
    pthread_mutex_init(&mutex->mutex, NULL);
}

void umt_mutex_lock(struct umt_mutex *mutex)
{
    require_none_from(mutex->rank, "takes an outer mutex");
    pthread_mutex_lock(&mutex->mutex);
    held_ranks |= 1U << mutex->rank;
}

bool umt_mutex_try(struct umt_mutex *mutex)
{
    bool is_taken = pthread_mutex_trylock(&mutex->mutex) == 0;
    held_ranks |= (unsigned)is_taken << mutex->rank;
    return is_taken;
}

void umt_mutex_unlock(struct umt_mutex *mutex)
{
    held_ranks &= ~(1U << mutex->rank);
    pthread_mutex_unlock(&mutex->mutex);
}

void umt_mutex_assert_none_held(void)
{
    require_none_from(UMT_RANK_SESSION, "waits for the GPU");
}
