/* cache.h: what was made from a module's PTX, kept from run to run in $XDG_CACHE_HOME/umtune.
 *
 * It is only ever a shortcut: a missing, damaged or unwritable entry is made again, in silence.
 * Entries belong to one build of umtune. Past 1 GiB, those unused for longest are removed. */
#pragma once

#include <stdbool.h>

#include "support/text.h"

/* `product` tells apart the things that can be made from the same PTX, as a file's extension. */
bool umt_cache_find(const struct umt_text *ptx, const char *product, struct umt_text *content);
void umt_cache_store(const struct umt_text *ptx, const char *product,
                     const struct umt_text *content);
