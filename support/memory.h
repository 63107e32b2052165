/* memory.h: allocation that never returns NULL.
 *
 * Running out of heap ends the process with a message, but inside umt_survive_full_heap. Readers of
 * untrusted input check each size against a stated limit before they allocate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "support/linkage.h"

UMT_BEGIN_C

#define UMT_HUGE_PAGE_BYTES ((size_t)2 << 20)

#define UMT_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

void *umt_calloc(size_t count, size_t size) UMT_NEVER_NULL;
/* Not zeroed. A large array gets huge pages, whose first touch costs far less. free() takes it. */
void *umt_alloc_huge(size_t count, size_t size) UMT_NEVER_NULL;
void *umt_realloc(void *old, size_t count, size_t size) UMT_NEVER_NULL;
char *umt_strdup(const char *text) UMT_NEVER_NULL;
char *umt_strndup(const char *text, size_t length) UMT_NEVER_NULL;

/* Runs `work`, and returns false if it was cut short for want of memory. What it had allocated is
 * then lost, and what it was changing is fit only to be freed. It may hold no lock as it allocates.
 */
bool umt_survive_full_heap(void (*work)(void *), void *argument);

UMT_END_C
