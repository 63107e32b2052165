/* counts.h: what the probes found in one launch. */
#pragma once

#include "recording/spans.h"
#include "support/memory.h"

struct umt_counts {
    uint64_t launch_id;
    uint64_t duration_ns;       /* by the GPU's own clock */
    struct umt_page_use *spans; /* ascending; the caller frees them */
    size_t span_count;
    struct umt_access *accesses; /* with `exact`; the caller frees them */
    size_t access_count;
    bool overflowed;
    bool mixed; /* it ran beside a launch with the same tallies, and may have traded counts */
};

/* Gives each page a span of its own. */
static inline void umt_counts_expand(struct umt_counts *counts)
{
    const size_t pages = umt_spans_page_count(counts->spans, counts->span_count);
    counts->spans = umt_realloc(counts->spans, pages, sizeof *counts->spans);
    umt_spans_expand(counts->spans, counts->span_count);
    counts->span_count = pages;
}
