/* sampling_decay.h: how many launches like this one were probed before it.
 *
 * Launches are alike if they have one kernel and about one size, and point to the same objects.
 * Their sampling errors cancel in every total, so later ones need fewer samples. */
#pragma once

#include "support/map.h"

/* Numbers a launch in its series, from 0. `repeat_key` is that of launch_cache.h, or 0. A repeat
 * that is probed gets 0, since its counts will stand for all further ones, and so its errors do not
 * cancel. */
uint64_t umt_sampling_decay_next(struct umt_map *series, uint64_t series_key, uint64_t repeat_key);
