/* process_tree.h: the processes that a program started, wherever they have gone since. */
#pragma once

#include <stdbool.h>

/* Signals all that descend from this process. The program stays in our process group, to keep the
 * terminal, so the group cannot be used. */
void umt_signal_descendants(int number);
/* Reaps those that have ended. */
bool umt_has_children(void);
/* Whether some process that we may inspect was started with this text in its environment. */
bool umt_any_environment_has(const char *text);
