#include "model/stays.h"

#include <math.h>

#include "model/traffic.h"

/* How many visits, one after another, a page gets in before a thrashing driver evicts it. */
#define VISITS_PER_STAY 16.0
/* Blocks that come into use in order start, on average, this much of their time after the first.
 * It would be half, if no warp ran ahead. */
#define LEAST_LAG 0.125
#define LARGEST_STEP_OF_A_STREAM 0.25
#define LEAST_DENSE_SHARE (1.0 / 3)
#define LEAST_SAMPLES_OF_A_SPAN 3

static unsigned first_of(uint32_t moments)
{
    return (unsigned)__builtin_ctz(moments);
}

static unsigned last_of(uint32_t moments)
{
    return UMT_MOMENTS - 1 - (unsigned)__builtin_clz(moments);
}

static uint32_t run_starts(uint32_t moments)
{
    return moments & ~(moments << 1);
}

static uint32_t run_ends(uint32_t moments)
{
    return moments & ~(moments >> 1);
}

/* ---- From the clock to work ---- */

struct umt_pace umt_pace_of(const struct umt_launch *launch, unsigned sample_rate)
{
    double changes[UMT_MOMENTS + 1] = {0}, rate = 0;
    for (size_t i = 0; i < launch->page_count; i++) {
        uint32_t moments = launch->pages[i].moments;
        double steps = (double)launch->pages[i].steps / UMT_MAX(1, umt_bit_count(moments));
        for (uint32_t rest = run_starts(moments); rest; rest &= rest - 1)
            changes[first_of(rest)] += steps;
        for (uint32_t rest = run_ends(moments); rest; rest &= rest - 1)
            changes[first_of(rest) + 1] -= steps;
    }
    struct umt_pace pace = {.sample_rate = UMT_MAX(1, sample_rate)};
    for (unsigned i = 0; i < UMT_MOMENTS; i++) {
        rate += changes[i];
        pace.done[i + 1] = pace.done[i] + fmax(0, rate);
    }
    for (unsigned i = 1; i <= UMT_MOMENTS; i++)
        pace.done[i] /= fmax(1e-9, pace.done[UMT_MOMENTS]);
    return pace;
}

static double middle_of(const struct umt_pace *pace, unsigned moment)
{
    return (pace->done[moment] + pace->done[moment + 1]) / 2;
}

/* A use begins and ends in the middle of a moment, on average. */
static double span_of(const struct umt_pace *pace, uint32_t moments)
{
    return middle_of(pace, last_of(moments)) - middle_of(pace, first_of(moments));
}

static double busy_share(const struct umt_pace *pace, uint32_t moments)
{
    double share = span_of(pace, moments);
    uint32_t starts = run_starts(moments), ends = run_ends(moments);
    for (starts &= starts - 1; starts; starts &= starts - 1, ends &= ends - 1)
        share -= pace->done[first_of(starts)] - pace->done[first_of(ends) + 1];
    return share;
}

/* The 32nds of the work that these 32nds of the time cover. */
static uint32_t by_work(const struct umt_pace *pace, uint32_t moments)
{
    uint32_t covered = 0, ends = run_ends(moments);
    for (uint32_t starts = run_starts(moments); starts; starts &= starts - 1, ends &= ends - 1) {
        long first = UMT_MIN(UMT_MOMENTS - 1, lround(pace->done[first_of(starts)] * UMT_MOMENTS));
        long end = UMT_MAX(first + 1, lround(pace->done[first_of(ends) + 1] * UMT_MOMENTS));
        covered |= (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first));
    }
    return covered;
}

/* ---- Stays ---- */

void umt_block_tally_add(struct umt_block_tally *tally, const struct umt_page_use *page,
                         const struct umt_pace *pace)
{
    tally->accesses += umt_sum_of_kinds(page->accesses);
    tally->bytes += umt_sum_of_kinds(page->bytes);
    tally->sectors += umt_sum_of_kinds(page->sectors);
    tally->lines += (double)page->lines;
    tally->steps += (double)page->steps;
    if (!page->moments)
        return;
    tally->sampled_pages++;
    tally->serial_steps += (double)page->serial_steps;
    tally->span += span_of(pace, page->moments);
    tally->moments |= page->moments;
}

/* Adds some of `moments` to `kept`, up to `stays` in all. The middle comes first, then the quarters
 * and so on, so that blocks that are in use together are needed in the same moments. */
static uint32_t thin_moments(uint32_t moments, uint32_t kept, double stays)
{
    for (unsigned gap = UMT_MOMENTS; gap > 1; gap /= 2)
        for (unsigned i = gap / 2; i < UMT_MOMENTS && umt_bit_count(kept) < round(stays); i += gap)
            kept |= moments & UINT32_C(1) << i;
    return kept;
}

/* How often a page is visited, one time after another, even if by other warps. */
static double visits_of(const struct umt_block_tally *tally, double pages,
                        const struct umt_pace *pace, double depth)
{
    double steps = tally->steps / pages, share = busy_share(pace, tally->moments);
    /* The first and last of n samples span (n - 1) / (n + 1) of what they were drawn from. */
    double samples = steps / pace->sample_rate;
    if (samples >= LEAST_SAMPLES_OF_A_SPAN && tally->sampled_pages)
        share = fmin(share, tally->span / tally->sampled_pages * (samples + 1) / (samples - 1));
    /* Where it all happens within a moment, only a warp's own steps tell. */
    double serial = fmin(tally->serial_steps / fmax(1, tally->sampled_pages), depth / UMT_MOMENTS);
    return fmin(steps, fmax(depth * share, serial));
}

/* How many times its pages are gone through. Runs that begin or end inside a sector meet it twice,
 * so where much of each sector is asked for, the bytes tell. */
static double passes_of(const struct umt_draft *draft)
{
    double bytes = draft->tally.sectors * UMT_SECTOR_BYTES;
    if (draft->tally.bytes > LEAST_DENSE_SHARE * bytes)
        bytes = fmin(bytes, draft->tally.bytes);
    return round(bytes / (umt_bit_count(draft->use.visit.pages) * (double)UMT_PAGE_BYTES));
}

static bool is_streamed(const struct umt_draft *draft)
{
    const struct umt_block_tally *tally = &draft->tally;
    return tally->moments && tally->accesses >= 2 * tally->lines && passes_of(draft) <= 1;
}

static void settle_revisited(struct umt_draft *draft, const struct umt_pace *pace, double depth)
{
    struct umt_use *use = &draft->use;
    const struct umt_block_tally *tally = &draft->tally;
    double pages = umt_bit_count(use->visit.pages), passes = passes_of(draft);
    uint32_t moments = by_work(pace, tally->moments);
    use->lasting = span_of(pace, tally->moments) > 0.5;
    if (use->lasting && passes <= 1)
        moments = UINT32_MAX; /* its gaps are those between few samples */
    uint32_t starts = run_starts(moments);
    double sweeps = fmin(umt_bit_count(starts), passes);
    if (sweeps < umt_bit_count(starts))
        starts &= -starts;
    double stays = fmax(sweeps, visits_of(tally, pages, pace, depth) / VISITS_PER_STAY);
    use->repeats = (uint16_t)fmin(UINT16_MAX, fmax(1, round(stays / umt_bit_count(moments))));
    use->moments = thin_moments(moments, starts, stays);
}

/* ---- The blocks of an allocation, together ---- */

static double start_of(const struct umt_draft *draft, const struct umt_pace *pace)
{
    return pace->done[first_of(draft->tally.moments)];
}

static uint32_t moments_of_all(const struct umt_draft *drafts, size_t count)
{
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= drafts[i].tally.moments;
    return all;
}

/* How long after the first a block comes into use, on average. */
static double mean_lag(const struct umt_draft *drafts, size_t count, const struct umt_pace *pace)
{
    double starts = 0, sampled = 0;
    for (size_t i = 0; i < count; i++)
        if (drafts[i].tally.moments) {
            starts += middle_of(pace, first_of(drafts[i].tally.moments));
            sampled++;
        }
    return starts / sampled - middle_of(pace, first_of(moments_of_all(drafts, count)));
}

/* How far apart in time two blocks come into use that are near in address, on average. */
static double mean_jump(const struct umt_draft *drafts, size_t count, const struct umt_pace *pace)
{
    double jumps = 0, pairs = 0;
    for (size_t i = 0, near = umt_ceil_div(count, UMT_MOMENTS); i + near < count; i++)
        if (drafts[i].tally.moments && drafts[i + near].tally.moments) {
            jumps += fabs(start_of(&drafts[i], pace) - start_of(&drafts[i + near], pace));
            pairs++;
        }
    return jumps / fmax(1, pairs);
}

static bool is_thinly_sampled(const struct umt_draft *draft, const struct umt_pace *pace)
{
    return pace->sample_rate > 1 &&
           draft->tally.steps < pace->sample_rate * umt_bit_count(draft->use.visit.pages);
}

/* A block with less than a sample a page takes the mean counts of all such blocks. It takes all
 * their moments too, unless the allocation is used in order of address. */
static void pool_samples(struct umt_draft *drafts, size_t count, bool in_order,
                         const struct umt_pace *pace)
{
    struct umt_block_tally pool = {0};
    double pages = 0;
    for (size_t i = 0; i < count; i++)
        if (is_thinly_sampled(&drafts[i], pace)) {
            const struct umt_block_tally *tally = &drafts[i].tally;
            pool.accesses += tally->accesses;
            pool.bytes += tally->bytes;
            pool.sectors += tally->sectors;
            pool.lines += tally->lines;
            pool.steps += tally->steps;
            pool.moments |= tally->moments;
            pages += umt_bit_count(drafts[i].use.visit.pages);
        }
    for (size_t i = 0; i < count; i++)
        if (is_thinly_sampled(&drafts[i], pace)) {
            struct umt_block_tally *tally = &drafts[i].tally;
            double share = umt_bit_count(drafts[i].use.visit.pages) / pages;
            tally->accesses = share * pool.accesses;
            tally->bytes = share * pool.bytes;
            tally->sectors = share * pool.sectors;
            tally->lines = share * pool.lines;
            tally->steps = share * pool.steps;
            if (!in_order)
                tally->moments = pool.moments;
            else if (!tally->moments && i)
                tally->moments = drafts[i - 1].tally.moments;
        }
}

/* Takes the streamed blocks from the first on, while they follow one another in time, and spaces
 * them evenly. Returns how many. */
static size_t settle_stream(struct umt_draft *drafts, size_t most, const struct umt_pace *pace)
{
    double begin = start_of(&drafts[0], pace), latest = begin, end = begin;
    size_t count = 0;
    for (; count < most && is_streamed(&drafts[count]); count++) {
        double start = start_of(&drafts[count], pace);
        if (start < latest - LARGEST_STEP_OF_A_STREAM || start > end + LARGEST_STEP_OF_A_STREAM)
            break;
        latest = fmax(latest, start);
        end = fmax(end, pace->done[first_of(drafts[count].tally.moments) + 1]);
    }
    for (size_t i = 0; i < count; i++) {
        double start = begin + (end - begin) * (double)i / (double)count;
        drafts[i].use.moments = UINT32_C(1) << UMT_MIN(UMT_MOMENTS - 1, (int)(start * UMT_MOMENTS));
    }
    return count;
}

void umt_stays_settle(struct umt_draft *drafts, size_t count, const struct umt_pace *pace,
                      double depth)
{
    for (size_t i = 0; i < count; i++)
        drafts[i].use.moments = drafts[i].use.repeats = 1;
    uint32_t all = moments_of_all(drafts, count);
    if (!all)
        return;
    double lag = mean_lag(drafts, count, pace);
    bool in_order =
        lag > LEAST_LAG * span_of(pace, all) && lag > 2 * mean_jump(drafts, count, pace);
    pool_samples(drafts, count, in_order, pace);
    /* Under faults a sweep keeps in step, however far its warps drifted apart without them: its
     * leaders wait, and the others catch up. */
    for (size_t i = 0; i < count; i++)
        if (in_order && is_streamed(&drafts[i]))
            i += settle_stream(drafts + i, count - i, pace) - 1;
        else if (drafts[i].tally.moments)
            settle_revisited(&drafts[i], pace, depth);
}
