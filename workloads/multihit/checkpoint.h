/* checkpoint.h: the steps of a cover so far, as text, so that a killed run can go on.
 *
 *     umtune-multihit checkpoint 1        the format's version
 *     hits 2 cohort 5e1c09a7              the question that the steps answer
 *     4 11 ties 3                         a line for each step: its genes' numbers, and its ties
 *
 * It is replaced whole, never changed in place. It says nothing of the method, the device or the
 * ranks, which may all differ when the run goes on. */
#pragma once

#include "workloads/multihit/cover.h"

bool mh_checkpoint_save(const char *path, const struct mh_cover *cover, struct umt_error *err);
/* Takes the stored steps, up to `most_steps`, in a fresh cover. A missing file holds none. */
bool mh_checkpoint_load(const char *path, uint64_t most_steps, struct mh_cover *cover,
                        struct umt_error *err);
