#include "recording/walk.h"

#include <string.h>

#include "recording/reader.h"

static void follow_phases(struct umt_walk *walk, const struct umt_event *event)
{
    if (event->type == UMT_EVENT_PHASE_END) {
        walk->phase_depth -= walk->phase_depth > 0;
    } else if (event->type == UMT_EVENT_PHASE_BEGIN && walk->phase &&
               (walk->phase_depth || !strcmp(event->message.text, walk->phase))) {
        walk->phase_depth++;
        walk->saw_phase = true;
    }
}

bool umt_walk_recording(struct umt_walk *walk, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(walk->path, err);
    if (!reader)
        return false;
    if (walk->skips_pages)
        umt_reader_skip_pages(reader);
    bool ok = true;
    for (struct umt_event event; ok && umt_reader_next(reader, &event);) {
        follow_phases(walk, &event);
        ok = walk->visit(walk->visitor, &event, err);
    }
    walk->damage = umt_reader_damage(reader);
    umt_reader_close(reader);
    return ok;
}
