/* mutex.h: the mutexes of the preload library, and the one order in which they may nest.
 *
 * Test builds end the process where a thread takes a mutex out of order, or waits for the program's
 * GPU work with one held: that work may need another thread to get through a hook. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "support/linkage.h"

UMT_BEGIN_C

/* Outermost first. */
enum umt_mutex_rank {
    UMT_RANK_SESSION,
    UMT_RANK_PHASES,
    UMT_RANK_TOUCHES,
    UMT_RANK_TIMELINE_WRITING,
    UMT_RANK_FAULTS,
    UMT_RANK_COUNTERS,
    UMT_RANK_LEAF, /* no other is taken inside */
};

struct umt_mutex {
    enum umt_mutex_rank rank;
    pthread_mutex_t mutex;
};

#define UMT_MUTEX(rank)                 \
    {                                   \
        rank, PTHREAD_MUTEX_INITIALIZER \
    }

void umt_mutex_init(struct umt_mutex *mutex, enum umt_mutex_rank rank);
void umt_mutex_lock(struct umt_mutex *mutex);
bool umt_mutex_try(struct umt_mutex *mutex);
void umt_mutex_unlock(struct umt_mutex *mutex);
void umt_mutex_assert_none_held(void);

UMT_END_C
