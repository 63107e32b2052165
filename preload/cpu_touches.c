#include "preload/cpu_touches.h"

static struct umt_touches *_Atomic touches;

static void forget_in_child(void)
{
    touches = NULL;
}

struct umt_touches *cpu_touches_open(struct umt_tracker *tracker, struct umt_error *err)
{
    if (touches)
        return touches;
    touches = umt_touches_open(tracker->timeline, err);
    if (!touches)
        return NULL;
    pthread_atfork(NULL, NULL, forget_in_child);
    if (!umt_touches_tell_reads(touches))
        umt_tracker_warn(tracker, "the CPU's reads of managed memory count as writes; telling them "
                                  "apart needs userfaultfd, of Linux 6.7 or later");
    return touches;
}

void cpu_touches_record(void)
{
    umt_touches_record(touches);
}

void cpu_touches_forget(const struct umt_copy *copy)
{
    umt_touches_forget(touches, copy->destination, copy->bytes);
    if (copy->source)
        umt_touches_forget(touches, copy->source, copy->bytes);
}
