/* totals.h: what a run has taken and moved, for its recording and for its last line. */
#pragma once

#include "hints/heap.h"
#include "recording/events.h"

void totals_add(struct umt_end *end, const struct umt_heap *heap);
/* Says nothing if nothing moved. */
void totals_say_moves(const struct umt_heap *heap, uint64_t held_ns);
