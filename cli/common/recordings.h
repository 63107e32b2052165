/* recordings.h: the recordings that a call names, for the commands that read them. */
#pragma once

#include "cli/common/command_line.h"
#include "recording/summary.h"

/* The call's --groups and --phase. */
struct umt_summary_options umt_call_summary_options(const struct umt_call *call);
/* Warns if --groups has lines that match none of these objects, as with swapped or extra columns.
 */
void umt_check_groups(const struct umt_call *call, const struct umt_names *objects);
/* Adds the wrappers that the first recording was made with: its objects' names depend on them. */
void umt_adopt_wrappers(struct umt_call *call);
/* Fails if writing to `output`, which may be NULL, would destroy a file that the call reads, or its
 * program is given. */
bool umt_spares_inputs(const struct umt_call *call, const char *output, struct umt_error *err);
