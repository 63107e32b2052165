#include "tracker/state.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_WARNINGS = 100 };

void umt_tracker_warn(struct umt_tracker *tracker, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    size_t seen = tracker->warnings.count;
    if (seen == MAX_WARNINGS || umt_names_intern(&tracker->warnings, text) < seen)
        return;
    fprintf(stderr, "umtune: %s\n", text);
    umt_timeline_add(tracker->timeline, &(struct umt_event){UMT_EVENT_NOTE, .message = {text}});
}
