/* walk.h: the one way through a recording: each event in order, and whether it lies in a phase. */
#pragma once

#include "recording/events.h"
#include "support/error.h"

struct umt_walk {
    const char *path;
    const char *phase; /* NULL: the whole run */
    /* Returning false ends the walk as a failure, with `err` set. */
    bool (*visit)(void *visitor, const struct umt_event *event, struct umt_error *err);
    void *visitor;
    bool skips_pages; /* launches come without them, and so far faster */

    unsigned phase_depth; /* of the phases that are open, from the one asked for inwards */
    bool saw_phase;
    const char *damage; /* at the end: NULL if the recording is complete, else why it is not */
};

/* A recording that is cut or damaged gives all that came before, and is no failure. */
bool umt_walk_recording(struct umt_walk *walk, struct umt_error *err);

static inline bool umt_walk_in_phase(const struct umt_walk *walk)
{
    return !walk->phase || walk->phase_depth;
}
