/* annotations.h: the library's side of umtune.h. */
#pragma once

#include "preload/session.h"

struct annotation {
    char *name, *group; /* either may be NULL */
};

/* What this thread gave for its next allocation, for the caller to free. */
struct annotation annotations_take_name(void);

void annotations_begin_phase(const char *name);
void annotations_end_phase(void);
/* A program may begin phases before its first CUDA call, and so before there is a recording. */
void annotations_record_open_phases(struct session *session);
