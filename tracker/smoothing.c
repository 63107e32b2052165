#include "tracker/smoothing.h"

#include "ptxrewrite/probe_state.h"
#include "support/numbers.h"

enum {
    GROUP_PAGES = 16,                    /* the fewest that are compared with others */
    SAMPLES_BEFORE_THINNING = 1024,      /* see counters.c */
    MOST_WEIGHT = 2 << UMT_MAX_EXPONENT, /* of a sample; neighbouring sites' weigh more */
    BLOCK_PAGES = UMT_BLOCK_BYTES / UMT_PAGE_BYTES,
};
#define DEVIATIONS 4.0 /* that chance accounts for */
#define SLACK 0.05     /* a difference of this share matters to no plan */

#define OF_EACH_KIND(field)                                                           \
    offsetof(struct umt_page_use, field[0]), offsetof(struct umt_page_use, field[1]), \
        offsetof(struct umt_page_use, field[2])

/* The first few are compared, and the rest follow from them. */
static const size_t columns[] = {offsetof(struct umt_page_use, steps),
                                 OF_EACH_KIND(sectors),
                                 OF_EACH_KIND(accesses),
                                 OF_EACH_KIND(bytes),
                                 offsetof(struct umt_page_use, lines),
                                 offsetof(struct umt_page_use, serial_steps)};
enum { STEPS, COMPARED_COLUMNS = 1 + UMT_ACCESS_KINDS, COLUMNS = UMT_COUNT(columns) };
_Static_assert(offsetof(struct umt_page_use, accesses) + COLUMNS * sizeof(uint64_t) ==
                   offsetof(struct umt_page_use, progress_bins),
               "the columns are copied as one");

struct run {
    struct umt_page_use *pages;
    size_t count;
    uint64_t sums[COLUMNS];
    bool is_even;
};

static uint64_t *column(struct umt_page_use *page, unsigned index)
{
    return (uint64_t *)((char *)page + columns[index]);
}

static bool is_chance(double difference, double mean, double variance)
{
    double excess = (difference < 0 ? -difference : difference) - SLACK * mean;
    return excess <= 0 || excess * excess <= DEVIATIONS * DEVIATIONS * variance;
}

static struct run read_group(struct umt_page_use *pages, size_t count, double weight)
{
    struct run run = {pages, .count = count};
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        most = UMT_MAX(most, pages[i].steps);
#pragma GCC unroll 16
        for (unsigned c = 0; c < COLUMNS; c++)
            run.sums[c] += *column(&pages[i], c);
    }
    double mean = (double)run.sums[STEPS] / (double)count;
    run.is_even = is_chance((double)most - mean, mean, weight * UMT_MAX(mean, weight));
    return run;
}

static bool are_alike(const struct run *a, const struct run *b, double weight)
{
    const double left = (double)a->count, right = (double)b->count;
    const double samples = (double)(a->sums[STEPS] + b->sums[STEPS]) / weight;
    for (unsigned c = 0; c < COMPARED_COLUMNS; c++) {
        double sum = (double)(a->sums[c] + b->sums[c]), mean = sum / (left + right);
        double variance = sum / UMT_MAX(samples, 1) * mean * (1 / left + 1 / right);
        if (!is_chance((double)a->sums[c] / left - (double)b->sums[c] / right, mean, variance))
            return false;
    }
    return true;
}

/* When a page is in use tells the order of a sweep, so that is shared only within a block. */
static void share_moments(const struct run *run)
{
    for (size_t first = 0, end; first < run->count; first = end) {
        uint64_t block = run->pages[first].page / BLOCK_PAGES;
        uint32_t moments = 0;
        for (end = first; end < run->count && run->pages[end].page / BLOCK_PAGES == block; end++)
            moments |= run->pages[end].progress_bins;
        for (size_t i = first; i < end; i++)
            run->pages[i].progress_bins = moments;
    }
}

static void level(const struct run *run)
{
    if (!run->is_even)
        return;
    uint64_t rest[COLUMNS];
    struct umt_page_use mean = run->pages[0];
    for (unsigned c = 0; c < COLUMNS; c++) {
        *column(&mean, c) = umt_ceil_div(run->sums[c], run->count);
        rest[c] = run->sums[c] % run->count;
    }
    /* The first pages get one more, so that the sums stay. */
    for (size_t i = 0; i < run->count;) {
        size_t end = run->count;
        for (unsigned c = 0; c < COLUMNS; c++)
            end = rest[c] > i ? UMT_MIN(end, rest[c]) : end;
        for (; i < end; i++)
            memcpy(run->pages[i].accesses, mean.accesses, COLUMNS * sizeof(uint64_t));
        for (unsigned c = 0; c < COLUMNS; c++)
            *column(&mean, c) -= rest[c] == end;
    }
    share_moments(run);
}

/* Levels the longest even runs within, but leaves the whole to the caller if that is one. */
static struct run survey(struct umt_page_use *pages, size_t count, double weight)
{
    if (count < 2 * (size_t)GROUP_PAGES)
        return read_group(pages, count, weight);
    struct run left = survey(pages, count / 2, weight);
    struct run right = survey(pages + count / 2, count - count / 2, weight);
    if (!left.is_even || !right.is_even || !are_alike(&left, &right, weight)) {
        level(&left);
        level(&right);
        return (struct run){0};
    }
    left.count = count;
    for (unsigned c = 0; c < COLUMNS; c++)
        left.sums[c] += right.sums[c];
    return left;
}

static double sample_weight(const struct umt_page_use *pages, size_t count)
{
    const uint64_t enough = (uint64_t)MOST_WEIGHT * SAMPLES_BEFORE_THINNING;
    uint64_t steps = 0;
    for (size_t i = 0; i < count && steps < enough; i++)
        steps += pages[i].steps;
    return UMT_MAX((double)UMT_MIN(steps, enough) / SAMPLES_BEFORE_THINNING, 1);
}

void umt_smooth_pages(struct umt_page_use *pages, size_t count, const struct umt_live *live)
{
    if (!count)
        return;
    const double weight = sample_weight(pages, count);
    umt_stretches stretches = {0};
    umt_live_split(live, pages[0].page * UMT_PAGE_BYTES,
                   (pages[count - 1].page + 1 - pages[0].page) * UMT_PAGE_BYTES, &stretches);
    size_t next = 0;
    umt_vec_each (stretch, &stretches) {
        /* A page that it shares with another stays as it is. */
        uint64_t first = umt_ceil_div(stretch->address, UMT_PAGE_BYTES);
        uint64_t end = (stretch->address + stretch->bytes) / UMT_PAGE_BYTES;
        while (next < count && pages[next].page < first)
            next++;
        for (size_t start = next; start < count && pages[start].page < end; start = next) {
            while (next < count && pages[next].page < end &&
                   pages[next].kinds == pages[start].kinds)
                next++;
            struct run whole = survey(pages + start, next - start, weight);
            level(&whole);
        }
    }
    umt_vec_free(&stretches);
}
