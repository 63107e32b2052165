/* spans.h: neighbouring pages that share one entry of a launch's list.
 *
 * An entry with `more_pages` holds the totals of its page and of so many after it. They have its
 * kinds and progress bins, and equal shares of its counts. The tracker and the file keep spans, so
 * that a sweep costs them an entry a block; the reader hands out single pages. */
#pragma once

#include "recording/events.h"

static inline unsigned umt_span_pages(const struct umt_page_use *span)
{
    return 1u + span->more_pages;
}

/* The page after its last. */
static inline uint64_t umt_span_end(const struct umt_page_use *span)
{
    return span->page + umt_span_pages(span);
}

uint64_t umt_spans_page_count(const struct umt_page_use *spans, size_t count);
/* Gives each page its own entry, in place: `spans` needs room for them all. */
void umt_spans_expand(struct umt_page_use *spans, size_t count);
