#include "model/trace/operations.h"

void umt_note_add(struct umt_names *notes, char *note)
{
    umt_names_intern(notes, note);
    free(note);
}

struct umt_subject umt_subject_of(const struct umt_trace *trace,
                                  const struct umt_trace_allocation *allocation)
{
    return (struct umt_subject){
        .name = trace->object_names.names[allocation->object],
        .group = trace->group_names.names[trace->objects.items[allocation->object].group],
        .nth = allocation->nth,
        .bytes = allocation->bytes,
    };
}
