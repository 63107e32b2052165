/* prefault.h: takes the page faults of the separators and p-values on other threads, while the
 * correlations and level 0 are computed. On a small table they would be half of the search. */
#pragma once

#include <pthread.h>

#include "workloads/pcstable/band.h"

/* A zeroed one has nothing to wait for. */
struct pc_prefault {
    pthread_t thread;
    bool running;
};

/* Overwrites some of both arrays, which must be left alone until the wait. */
void pc_prefault_start(struct pc_prefault *prefault, struct pc_band *pairs);
void pc_prefault_wait(struct pc_prefault *prefault);
