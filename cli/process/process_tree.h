/* process_tree.h: the processes that a program started, wherever they have gone since. */
#pragma once

#include "support/map.h"

/* The ids of all that descend from this process, as keys; but not those in `apart`, nor their own
 * descendants. The program stays in our process group, to keep the terminal, so that is no guide.
 */
struct umt_map umt_descendants(const struct umt_map *apart);
/* Signals the same, and returns how many they are. Signal 0 only counts them. */
size_t umt_signal_descendants(const struct umt_map *apart, int number);
/* One that has ended counts until it is reaped. */
bool umt_has_children(void);
void umt_reap_children(void);
/* Whether some process that we may inspect was started with this text in its environment. */
bool umt_any_environment_has(const char *text);
