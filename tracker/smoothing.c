#include "tracker/smoothing.h"

#include "recording/spans.h"
#include "tracker/drain_spans.h"

enum { SAMPLES_BEFORE_THINNING = 1024 }; /* see counters.c */

/* Spans that are alike. */
struct run {
    struct umt_page_use *spans;
    size_t count; /* 0 if they were not */
    double pages, steps, sectors[UMT_ACCESS_KINDS];
};

static struct run run_of(struct umt_page_use *span)
{
    struct run run = {span, 1, umt_span_pages(span), .steps = (double)span->steps};
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        run.sectors[kind] = (double)span->sectors[kind];
    return run;
}

/* The difference of two means, multiplied by the pages of both so that nothing is divided. */
static bool sums_are_alike(const struct run *a, double a_sum, const struct run *b, double b_sum,
                           double per_sample, double per_page)
{
    double sum = a_sum + b_sum, both = a->pages * b->pages;
    return umt_is_chance(a_sum * b->pages - b_sum * a->pages, sum * per_page * both,
                         sum * per_sample * sum * both);
}

static bool are_alike(const struct run *a, const struct run *b, double weight)
{
    const double per_sample = weight / UMT_MAX(a->steps + b->steps, weight);
    const double per_page = 1 / (a->pages + b->pages);
    bool alike = sums_are_alike(a, a->steps, b, b->steps, per_sample, per_page);
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        alike &= sums_are_alike(a, a->sectors[kind], b, b->sectors[kind], per_sample, per_page);
    return alike;
}

/* When a page is in use tells the order of a sweep, so that is shared only within a block. */
static void share_moments(const struct run *run)
{
    for (size_t first = 0, end; first < run->count; first = end) {
        uint64_t block = run->spans[first].page / UMT_BLOCK_PAGES;
        uint32_t moments = 0;
        for (end = first; end < run->count && run->spans[end].page / UMT_BLOCK_PAGES == block;
             end++)
            moments |= run->spans[end].progress_bins;
        for (size_t i = first; i < end; i++)
            run->spans[i].progress_bins = moments;
    }
}

/* Each span gets its pages' share, rounded down, and the first ones one more. */
static void level(const struct run *run)
{
    if (run->count < 2)
        return;
    uint64_t rest[UMT_PAGE_COUNTS] = {0};
    double mean[UMT_PAGE_COUNTS];
    for (size_t i = 0; i < run->count; i++)
        for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++)
            rest[c] += run->spans[i].counts[c];
    for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++)
        mean[c] = (double)rest[c] / run->pages;
    for (struct umt_page_use *span = run->spans; span < run->spans + run->count; span++)
        for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++)
            rest[c] -= span->counts[c] = (uint64_t)(int64_t)(mean[c] * umt_span_pages(span));
    for (unsigned c = 0; c < UMT_PAGE_COUNTS; c++)
        for (size_t i = 0; i < UMT_MIN(rest[c], run->count); i++)
            run->spans[i].counts[c]++;
    share_moments(run);
}

/* Levels the longest runs within, but leaves the whole to the caller if that is one. */
static struct run survey(struct umt_page_use *spans, size_t count, double weight)
{
    if (count == 1)
        return run_of(spans);
    struct run left = survey(spans, count / 2, weight);
    struct run right = survey(spans + count / 2, count - count / 2, weight);
    if (!left.count || !right.count || !are_alike(&left, &right, weight)) {
        level(&left);
        level(&right);
        return (struct run){0};
    }
    left.count = count;
    left.pages += right.pages;
    left.steps += right.steps;
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        left.sectors[kind] += right.sectors[kind];
    return left;
}

static double sample_weight(const struct umt_page_use *spans, size_t count)
{
    const uint64_t enough = (uint64_t)UMT_SAMPLE_WEIGHT * SAMPLES_BEFORE_THINNING;
    uint64_t steps = 0;
    for (size_t i = 0; i < count && steps < enough; i++)
        steps += spans[i].steps;
    return UMT_MAX((double)UMT_MIN(steps, enough) / SAMPLES_BEFORE_THINNING, 1);
}

void umt_smooth_spans(struct umt_page_use *spans, size_t count, const struct umt_live *live)
{
    if (!count)
        return;
    const double weight = sample_weight(spans, count);
    umt_stretches stretches = {0};
    umt_live_split(live, spans[0].page * UMT_PAGE_BYTES,
                   (umt_span_end(&spans[count - 1]) - spans[0].page) * UMT_PAGE_BYTES, &stretches);
    size_t next = 0;
    umt_vec_each (stretch, &stretches) {
        /* A span that it shares with another stays as it is. */
        uint64_t first = umt_ceil_div(stretch->address, UMT_PAGE_BYTES);
        uint64_t end = (stretch->address + stretch->bytes) / UMT_PAGE_BYTES;
        while (next < count && spans[next].page < first)
            next++;
        for (size_t start = next; start < count && umt_span_end(&spans[start]) <= end;
             start = next) {
            while (next < count && umt_span_end(&spans[next]) <= end &&
                   spans[next].kinds == spans[start].kinds)
                next++;
            struct run whole = survey(spans + start, next - start, weight);
            level(&whole);
        }
    }
    umt_vec_free(&stretches);
}
