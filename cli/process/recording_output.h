/* recording_output.h: the files of a run's recordings, one for each of its GPU processes.
 *
 * A new F.umt is written in place, so that it outlives a job that is killed whole. If one exists,
 * the run writes F.umt.partial, which replaces it only once the run has succeeded. F.umt.lock
 * keeps a second run out meanwhile. */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

typedef UMT_VEC(char *) umt_paths;

struct umt_recording_output {
    char *path;
    char *draft_path; /* where the library writes: `path`, or its .partial */
    char *lock_path;
    int lock;
    struct umt_names older_files; /* with the draft's name, from before the run */
    umt_paths files;              /* the run's, with GPU work; the first process's comes first */
    bool was_started;             /* some process began a recording, even an empty one */
    uint64_t largest_bytes;
};

/* Close it in any case. */
bool umt_recording_output_open(struct umt_recording_output *output, const char *path,
                               struct umt_error *err);
/* After the run: fills `files`, and removes those without GPU work, unless they `may_grow`. */
void umt_recording_output_collect(struct umt_recording_output *output, bool may_grow);
/* Fails if a full disk or `ulimit -f` would stop the files from growing. */
bool umt_recording_output_has_room(const struct umt_recording_output *output,
                                   struct umt_error *err);
/* Gives the files their final names, in `files` too, and removes those of the older run. */
bool umt_recording_output_commit(struct umt_recording_output *output, struct umt_error *err);
/* Removes the files. */
void umt_recording_output_discard(struct umt_recording_output *output);
/* Leaves the files as they are. Accepts a zeroed output. */
void umt_recording_output_close(struct umt_recording_output *output);
