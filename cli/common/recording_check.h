/* recording_check.h: whether recordings are whole, and belong together. */
#pragma once

#include "cli/common/command_line.h"
#include "recording/summary.h"

/* Warns of a later run that did not finish, and of ranks that come from different jobs. */
void umt_warn_of_stale_recordings(const umt_words *paths);

/* Of one run against another of the same program: the share of their launches, from 0 to 1, that
 * one made and the other did not; and the same for their peaks. */
double umt_launch_difference(const struct umt_summary *one, const struct umt_summary *other);
double umt_peak_difference(const struct umt_summary *one, const struct umt_summary *other);

/* Fails if a recording of --times is of another program or input than its partner. */
bool umt_check_times(const struct umt_call *call, struct umt_error *err);
/* Fails if the recordings end before their program did, and umtune did not end it. */
bool umt_check_complete(const struct umt_summary *summary, struct umt_error *err);
