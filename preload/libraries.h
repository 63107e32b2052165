/* libraries.h: the loaded libraries that bear on whether data may move. One thread at a time. */
#pragma once

#include <stdbool.h>

/* Looks at the libraries that have been loaded since, and tells the gate of any that bypass it. */
void libraries_refresh(void);
/* Whether the present call comes from a communication library, whose buffers others reach. */
bool libraries_caller_communicates(void);
