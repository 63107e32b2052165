/* recording_output.h: the place of a run's recordings, one for each of its GPU processes.
 *
 * They are written where they belong, so that they outlive a job that is killed whole. An older
 * file at that path waits beside it, and comes back if the run records nothing. */
#pragma once

#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

typedef UMT_VEC(char *) umt_paths;

struct umt_destination {
    char *path, *older_path;
    struct umt_names older_siblings;
};

bool umt_destination_open(struct umt_destination *destination, const char *path,
                          struct umt_error *err);
/* Adds the recordings that the run made to `made`, and frees the destination. */
void umt_destination_close(struct umt_destination *destination, umt_paths *made);
void umt_paths_free(umt_paths *paths);
