/* phases.h: the phases that a program names, through umtune.h or NVTX. */
#pragma once

#include "tracker/timeline.h"

enum { MAX_NAME_BYTES = 1024 };

void phases_begin(const char *name);
void phases_end(void);
/* A program may begin phases before its first CUDA call, and so before there is a recording. */
void phases_start_recording(struct umt_timeline *timeline);
