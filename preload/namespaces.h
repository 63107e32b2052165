/* namespaces.h: a second copy of the driver, in a namespace that dlmopen has made.
 *
 * The loader preloads nothing there, so no hook sees its calls. NVIDIA's own libraries import
 * dlmopen too, so the call alone means nothing. */
#pragma once

void namespaces_note_use(void);
/* If there is such a driver, says so once, and tells the gate. It also runs at exit. */
void namespaces_check(void);
