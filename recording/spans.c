#include "recording/spans.h"

uint64_t umt_spans_page_count(const struct umt_page_use *spans, size_t count)
{
    uint64_t pages = 0;
    for (size_t i = 0; i < count; i++)
        pages += umt_span_pages(&spans[i]);
    return pages;
}

/* The first pages get one more, so that the totals stay. */
static void expand(struct umt_page_use span, struct umt_page_use *pages)
{
    const unsigned count = umt_span_pages(&span);
    uint64_t rest[UMT_PAGE_COUNTS];
    for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++) {
        rest[c] = span.counts[c] % count;
        span.counts[c] /= count;
    }
    span.more_pages = 0;
    for (unsigned i = 0; i < count; i++) {
        pages[i] = span;
        pages[i].page += i;
        for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++)
            pages[i].counts[c] += i < rest[c];
    }
}

void umt_spans_expand(struct umt_page_use *spans, size_t count)
{
    for (uint64_t end = umt_spans_page_count(spans, count); end > count; count--) {
        const struct umt_page_use *span = &spans[count - 1];
        end -= umt_span_pages(span);
        if (span->more_pages)
            expand(*span, spans + end);
        else
            spans[end] = *span;
    }
}
