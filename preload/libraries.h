/* libraries.h: the loaded libraries that bear on whether data may move. One thread at a time. */
#pragma once

#include <stdbool.h>

/* Whether the present call comes from a communication library, whose buffers others reach. */
bool libraries_caller_communicates(void);
/* NULL, or the name of a library that gives the GPU work through no call that has a hook. */
const char *libraries_submitting_unseen(void);
