#include "model/trace/residency.h"

#include <math.h>

#include "model/trace/traffic.h"

/* How many visits, one after another, a page gets in before a thrashing driver evicts it. */
#define VISITS_PER_INTERVAL 16.0
/* Blocks that come into use in order start, on average, this much of their time after the first.
 * It would be half, if no warp ran ahead. */
#define LEAST_LAG 0.125
#define LARGEST_STEP_OF_A_STREAM 0.25
#define LEAST_DENSE_SHARE (1.0 / 3)
/* Of a page that is one warp's own: how often its bytes are asked for, and that warp's share. */
#define MOST_PRIVATE_PASSES 2
#define LEAST_PRIVATE_SHARE 0.25
#define LEAST_SAMPLES_OF_A_SPAN 3

static unsigned first_of(uint32_t bins)
{
    return (unsigned)__builtin_ctz(bins);
}

static unsigned last_of(uint32_t bins)
{
    return UMT_PROGRESS_BINS - 1 - (unsigned)__builtin_clz(bins);
}

static uint32_t run_starts(uint32_t bins)
{
    return bins & ~(bins << 1);
}

static uint32_t run_ends(uint32_t bins)
{
    return bins & ~(bins >> 1);
}

/* ---- From the clock to work ---- */

struct umt_progress_curve umt_progress_curve_of(const struct umt_launch *launch,
                                                unsigned sample_rate)
{
    double changes[UMT_PROGRESS_BINS + 1] = {0}, rate = 0;
    for (size_t i = 0; i < launch->page_count; i++) {
        uint32_t bins = launch->pages[i].progress_bins;
        double steps = (double)launch->pages[i].steps / UMT_MAX(1, umt_bit_count(bins));
        for (uint32_t rest = run_starts(bins); rest; rest &= rest - 1)
            changes[first_of(rest)] += steps;
        for (uint32_t rest = run_ends(bins); rest; rest &= rest - 1)
            changes[first_of(rest) + 1] -= steps;
    }
    struct umt_progress_curve curve = {.sample_rate = UMT_MAX(1, sample_rate)};
    for (unsigned i = 0; i < UMT_PROGRESS_BINS; i++) {
        rate += changes[i];
        curve.done[i + 1] = curve.done[i] + fmax(0, rate);
    }
    for (unsigned i = 1; i <= UMT_PROGRESS_BINS; i++)
        curve.done[i] /= fmax(1e-9, curve.done[UMT_PROGRESS_BINS]);
    return curve;
}

static double middle_of(const struct umt_progress_curve *curve, unsigned bin)
{
    return (curve->done[bin] + curve->done[bin + 1]) / 2;
}

/* A use begins and ends in the middle of a bin, on average. */
static double span_of(const struct umt_progress_curve *curve, uint32_t bins)
{
    return middle_of(curve, last_of(bins)) - middle_of(curve, first_of(bins));
}

static double busy_share(const struct umt_progress_curve *curve, uint32_t bins)
{
    double share = span_of(curve, bins);
    uint32_t starts = run_starts(bins), ends = run_ends(bins);
    for (starts &= starts - 1; starts; starts &= starts - 1, ends &= ends - 1)
        share -= curve->done[first_of(starts)] - curve->done[first_of(ends) + 1];
    return share;
}

/* The 32nds of the work that these 32nds of the time cover. */
static uint32_t by_work(const struct umt_progress_curve *curve, uint32_t bins)
{
    uint32_t covered = 0, ends = run_ends(bins);
    for (uint32_t starts = run_starts(bins); starts; starts &= starts - 1, ends &= ends - 1) {
        long first = UMT_MIN(UMT_PROGRESS_BINS - 1,
                             lround(curve->done[first_of(starts)] * UMT_PROGRESS_BINS));
        long end = UMT_MAX(first + 1, lround(curve->done[first_of(ends) + 1] * UMT_PROGRESS_BINS));
        covered |= (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first));
    }
    return covered;
}

/* ---- Residency intervals ---- */

void umt_block_tally_add(struct umt_block_tally *tally, const struct umt_page_use *page,
                         const struct umt_progress_curve *curve)
{
    tally->accesses += umt_sum_of_kinds(page->accesses);
    tally->bytes += umt_sum_of_kinds(page->bytes);
    tally->sectors += umt_sum_of_kinds(page->sectors);
    tally->lines += (double)page->lines;
    tally->steps += (double)page->steps;
    if (!page->progress_bins)
        return;
    tally->sampled_pages++;
    tally->serial_steps += (double)page->serial_steps;
    tally->span += span_of(curve, page->progress_bins);
    tally->bins |= page->progress_bins;
}

/* Adds some of `bins` to `kept`, up to `intervals` in all. The middle comes first, then the
 * quarters and so on, so that blocks that are in use together are needed in the same bins. */
static uint32_t thin_bins(uint32_t bins, uint32_t kept, double intervals)
{
    for (unsigned gap = UMT_PROGRESS_BINS; gap > 1; gap /= 2)
        for (unsigned i = gap / 2; i < UMT_PROGRESS_BINS && umt_bit_count(kept) < round(intervals);
             i += gap)
            kept |= bins & UINT32_C(1) << i;
    return kept;
}

/* How often a page is visited, one time after another, even if by other warps. */
static double visits_of(const struct umt_block_tally *tally, double pages,
                        const struct umt_progress_curve *curve, double depth)
{
    double steps = tally->steps / pages, share = busy_share(curve, tally->bins);
    /* The first and last of n samples span (n - 1) / (n + 1) of what they were drawn from. */
    double samples = steps / curve->sample_rate;
    if (samples >= LEAST_SAMPLES_OF_A_SPAN && tally->sampled_pages)
        share = fmin(share, tally->span / tally->sampled_pages * (samples + 1) / (samples - 1));
    /* Where it all happens within a bin, only a warp's own steps tell. */
    double serial =
        fmin(tally->serial_steps / fmax(1, tally->sampled_pages), depth / UMT_PROGRESS_BINS);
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
    return tally->bins && tally->accesses >= 2 * tally->lines && passes_of(draft) <= 1;
}

static void settle_revisited(struct umt_draft *draft, const struct umt_progress_curve *curve,
                             double depth)
{
    struct umt_block_use *use = &draft->use;
    const struct umt_block_tally *tally = &draft->tally;
    double pages = umt_bit_count(use->visit.pages), passes = passes_of(draft);
    uint32_t bins = by_work(curve, tally->bins);
    use->lasting = span_of(curve, tally->bins) > 0.5;
    use->is_private = use->lasting &&
                      tally->bytes <= MOST_PRIVATE_PASSES * pages * UMT_PAGE_BYTES &&
                      tally->serial_steps / fmax(1, tally->sampled_pages) >=
                          LEAST_PRIVATE_SHARE * tally->steps / pages;
    if (use->lasting && passes <= 1)
        bins = UINT32_MAX; /* its gaps are those between few samples */
    uint32_t starts = run_starts(bins);
    double sweeps = fmin(umt_bit_count(starts), passes);
    if (sweeps < umt_bit_count(starts))
        starts &= -starts;
    double intervals = fmax(sweeps, visits_of(tally, pages, curve, depth) / VISITS_PER_INTERVAL);
    use->repeats = (uint16_t)fmin(UINT16_MAX, fmax(1, round(intervals / umt_bit_count(bins))));
    use->bins = thin_bins(bins, starts, intervals);
}

/* ---- The blocks of an allocation, together ---- */

static double start_of(const struct umt_draft *draft, const struct umt_progress_curve *curve)
{
    return curve->done[first_of(draft->tally.bins)];
}

static uint32_t bins_of_all(const struct umt_draft *drafts, size_t count)
{
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= drafts[i].tally.bins;
    return all;
}

/* How long after the first a block comes into use, on average. */
static double mean_lag(const struct umt_draft *drafts, size_t count,
                       const struct umt_progress_curve *curve)
{
    double starts = 0, sampled = 0;
    for (size_t i = 0; i < count; i++)
        if (drafts[i].tally.bins) {
            starts += middle_of(curve, first_of(drafts[i].tally.bins));
            sampled++;
        }
    return starts / sampled - middle_of(curve, first_of(bins_of_all(drafts, count)));
}

/* How far apart in time two blocks come into use that are near in address, on average. */
static double mean_jump(const struct umt_draft *drafts, size_t count,
                        const struct umt_progress_curve *curve)
{
    double jumps = 0, pairs = 0;
    for (size_t i = 0, near = umt_ceil_div(count, UMT_PROGRESS_BINS); i + near < count; i++)
        if (drafts[i].tally.bins && drafts[i + near].tally.bins) {
            jumps += fabs(start_of(&drafts[i], curve) - start_of(&drafts[i + near], curve));
            pairs++;
        }
    return jumps / fmax(1, pairs);
}

static bool is_thinly_sampled(const struct umt_draft *draft, const struct umt_progress_curve *curve)
{
    return curve->sample_rate > 1 &&
           draft->tally.steps < curve->sample_rate * umt_bit_count(draft->use.visit.pages);
}

/* A block with less than a sample a page takes the mean counts of all such blocks. It takes all
 * their bins too, unless the allocation is used in order of address. */
static void pool_samples(struct umt_draft *drafts, size_t count, bool in_order,
                         const struct umt_progress_curve *curve)
{
    struct umt_block_tally pool = {0};
    double pages = 0;
    for (size_t i = 0; i < count; i++)
        if (is_thinly_sampled(&drafts[i], curve)) {
            const struct umt_block_tally *tally = &drafts[i].tally;
            pool.accesses += tally->accesses;
            pool.bytes += tally->bytes;
            pool.sectors += tally->sectors;
            pool.lines += tally->lines;
            pool.steps += tally->steps;
            pool.bins |= tally->bins;
            pages += umt_bit_count(drafts[i].use.visit.pages);
        }
    for (size_t i = 0; i < count; i++)
        if (is_thinly_sampled(&drafts[i], curve)) {
            struct umt_block_tally *tally = &drafts[i].tally;
            double share = umt_bit_count(drafts[i].use.visit.pages) / pages;
            tally->accesses = share * pool.accesses;
            tally->bytes = share * pool.bytes;
            tally->sectors = share * pool.sectors;
            tally->lines = share * pool.lines;
            tally->steps = share * pool.steps;
            if (!in_order)
                tally->bins = pool.bins;
            else if (!tally->bins && i)
                tally->bins = drafts[i - 1].tally.bins;
        }
}

/* Takes the streamed blocks from the first on, while they follow one another in time, and spaces
 * them evenly. Returns how many. */
static size_t settle_stream(struct umt_draft *drafts, size_t most,
                            const struct umt_progress_curve *curve)
{
    double begin = start_of(&drafts[0], curve), latest = begin, end = begin;
    size_t count = 0;
    for (; count < most && is_streamed(&drafts[count]); count++) {
        double start = start_of(&drafts[count], curve);
        if (start < latest - LARGEST_STEP_OF_A_STREAM || start > end + LARGEST_STEP_OF_A_STREAM)
            break;
        latest = fmax(latest, start);
        end = fmax(end, curve->done[first_of(drafts[count].tally.bins) + 1]);
    }
    for (size_t i = 0; i < count; i++) {
        double start = begin + (end - begin) * (double)i / (double)count;
        drafts[i].use.bins = UINT32_C(1)
                             << UMT_MIN(UMT_PROGRESS_BINS - 1, (int)(start * UMT_PROGRESS_BINS));
    }
    return count;
}

void umt_residency_settle(struct umt_draft *drafts, size_t count,
                          const struct umt_progress_curve *curve, double depth)
{
    for (size_t i = 0; i < count; i++)
        drafts[i].use.bins = drafts[i].use.repeats = 1;
    uint32_t all = bins_of_all(drafts, count);
    if (!all)
        return;
    double lag = mean_lag(drafts, count, curve);
    bool in_order =
        lag > LEAST_LAG * span_of(curve, all) && lag > 2 * mean_jump(drafts, count, curve);
    pool_samples(drafts, count, in_order, curve);
    /* Under faults a sweep keeps in step, however far its warps drifted apart without them: its
     * leaders wait, and the others catch up. */
    for (size_t i = 0; i < count; i++)
        if (in_order && is_streamed(&drafts[i]))
            i += settle_stream(drafts + i, count - i, curve) - 1;
        else if (drafts[i].tally.bins)
            settle_revisited(&drafts[i], curve, depth);
}
