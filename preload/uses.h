/* uses.h: from the pointers in a launch's parameters to the ranges that it is expected to use.
 *
 * A pointer means its framework's block where that is known. Otherwise its reach is guessed, by
 * plans/extents.h. All need the session's mutex. */
#pragma once

#include "preload/memory.h"
#include "tracker/launches.h"

typedef UMT_VEC(struct umt_use) use_list;

/* Both append the ranges that lie in that GPU's heap. */
void uses_of_pointers(struct session *session, CUdevice ordinal,
                      const struct umt_policy_launch *launch, const umt_words *words,
                      use_list *uses);
void uses_of_range(struct session *session, CUdevice ordinal, uint64_t address, uint64_t bytes,
                   unsigned slot, use_list *uses);
