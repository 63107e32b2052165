#include "model/trace/traffic.h"

#include <math.h>

#define WORD_BYTES 4
#define WARP_THREADS 32
/* About what a large card has. */
#define SMS 128.0
#define RESIDENT_THREADS (SMS * 1024)
#define L1_LINES 1600.0
/* The most reads of one sector that a block is trusted to make by itself. */
#define MOST_BLOCK_REUSE 32.0
#define MOST_STENCIL_POINTS 27
#define LEAST_SCATTER 0.75 /* lines for each sector, where lanes go their own ways */
#define TILE_BYTES 4096    /* less shared memory serves a reduction */

/* Where a warp's lanes scatter, those whose atomics meet in a sector are taken to meet in a word,
 * as in a hash table. */
static double collisions_of(const struct umt_page_use *page)
{
    if (!page->sectors[UMT_ATOMIC] ||
        (double)page->lines < LEAST_SCATTER * umt_sum_of_kinds(page->sectors))
        return 0;
    return (double)page->accesses[UMT_ATOMIC] - (double)page->sectors[UMT_ATOMIC];
}

struct umt_launch_shape umt_launch_shape_of(const struct umt_launch *launch)
{
    double blocks = 1, block_threads = 1, accesses = 0, lines = 0;
    for (int axis = 0; axis < 3; axis++) {
        blocks *= launch->grid[axis];
        block_threads *= launch->block[axis];
    }
    if (blocks * block_threads == 0)
        return (struct umt_launch_shape){0};
    double atomics = 0, collisions = 0, most_collisions = 1;
    for (size_t i = 0; i < launch->page_count; i++) {
        const struct umt_page_use *page = &launch->pages[i];
        const double on_page = collisions_of(page);
        accesses += umt_sum_of_kinds(page->accesses);
        lines += (double)page->lines;
        atomics += (double)page->accesses[UMT_ATOMIC];
        collisions += on_page;
        most_collisions = UMT_MAX(most_collisions, on_page);
    }
    double threads = fmin(blocks * block_threads, RESIDENT_THREADS), sms = fmin(blocks, SMS);
    return (struct umt_launch_shape){.depth = accesses / threads,
                                     .lines = lines,
                                     .threads = threads,
                                     .warps = threads / WARP_THREADS,
                                     .blocks = blocks,
                                     .sms = sms,
                                     .atomics = atomics,
                                     .colliding_blocks =
                                         fmin(sms, fmax(1, collisions / most_collisions)),
                                     .is_tiled = launch->shared_bytes >= TILE_BYTES};
}

double umt_occupancy_of(const struct umt_launch *launch)
{
    double sms = umt_launch_shape_of(launch).sms;
    return sms ? sms / SMS : 1;
}

static bool is_passing(const struct umt_page_use *page)
{
    return umt_bit_count(page->progress_bins) <= UMT_PROGRESS_BINS / 2;
}

/* The share of its sectors that the lanes ask for; above 1 if they share words. */
static double density_of(const struct umt_page_use *page)
{
    return (double)page->bytes[UMT_READ] / (double)page->sectors[UMT_READ] / UMT_SECTOR_BYTES;
}

/* A read hits if its line came up among the last that its SM touched. Each SM fetches it once. */
static double shared_miss_share(double requests, uint64_t bytes,
                                const struct umt_launch_shape *shape)
{
    double per_line = requests / (double)umt_ceil_div(bytes, UMT_LINE_BYTES);
    if (per_line <= shape->sms)
        return 1;
    return fmax(shape->sms / per_line, exp(-L1_LINES * per_line / shape->lines));
}

/* Where a warp's lanes read the same words of a page in passing use, its neighbours read them too,
 * and no other block does: think of the offsets of rows. */
static double private_miss_share(const struct umt_page_use *page, double sectors, uint64_t bytes)
{
    if (density_of(page) <= 1 || !is_passing(page))
        return 1;
    return fmax(1 / MOST_BLOCK_REUSE, (double)umt_ceil_div(bytes, UMT_SECTOR_BYTES) / sectors);
}

/* One warp makes more of the page's steps than chance would give it. */
static bool is_revisited(const struct umt_page_use *page, const struct umt_launch_shape *shape)
{
    return (double)page->serial_steps > 2 * (1 + (double)page->steps / shape->warps);
}

/* Scattered values that are wider than a word are as likely fields of a record as lone. */
static bool holds_records(const struct umt_page_use *page)
{
    return !is_passing(page) && density_of(page) < 1 &&
           page->bytes[UMT_READ] > WORD_BYTES * page->accesses[UMT_READ];
}

/* Counts by page do not tell whether a sector's repeats come from one block, which finds it in L1,
 * or from several: a stencil's neighbours in a row hit, and those in other rows miss. So this takes
 * the geometric mean of all repeats hitting and none. */
static double repeat_miss_share(const struct umt_page_use *page, double sectors, uint64_t bytes,
                                const struct umt_launch_shape *shape)
{
    double passes = sectors / (double)umt_ceil_div(bytes, UMT_SECTOR_BYTES);
    double density = fmin(1, density_of(page));
    bool reads_bytes_once = passes * density <= 1;
    if (holds_records(page) || (reads_bytes_once && is_revisited(page, shape)))
        return sqrt(density);
    if (!is_passing(page) || passes <= 1)
        return 1;
    double near = fmin(passes, shape->is_tiled ? 1 / density : MOST_STENCIL_POINTS);
    return (sqrt(near) + passes - near) / passes;
}

static double miss_share(const struct umt_page_use *page, double sectors, double lines,
                         uint64_t bytes, const struct umt_launch_shape *shape)
{
    if (!shape->lines)
        return 1;
    return fmin(shared_miss_share(lines, bytes, shape),
                fmin(private_miss_share(page, sectors, bytes),
                     repeat_miss_share(page, sectors, bytes, shape)));
}

/* The share of a page's read steps that need a translation of their own. Those of a record, which
 * may fill a sector or a line, share one. So may those that a warp makes one after another, as
 * along a row, and this takes the geometric mean of all and none. */
static double lookup_share(const struct umt_page_use *page, double missed,
                           const struct umt_launch_shape *shape)
{
    double share = holds_records(page) ? missed / 2 : missed;
    if (!shape->lines || !is_revisited(page, shape))
        return share;
    return fmin(share, 1 / sqrt((double)page->serial_steps));
}

/* About one atomic for each block, and mostly on this page: so they draw their tiles' numbers from
 * one counter, or add their results to one sum. */
static bool holds_counter(const struct umt_page_use *page, const struct umt_launch_shape *shape)
{
    return shape->atomics <= 2 * shape->blocks &&
           2 * (double)page->accesses[UMT_ATOMIC] >= shape->blocks;
}

/* Atomics on one line of host memory go one after another, and so do lanes on one word. */
static double atomic_trips(const struct umt_page_use *page, double lines_per_sector, uint64_t bytes,
                           const struct umt_launch_shape *shape)
{
    double accesses = (double)page->accesses[UMT_ATOMIC];
    if (holds_counter(page, shape))
        return accesses;
    double sectors = (double)page->sectors[UMT_ATOMIC];
    double by_line = sectors * lines_per_sector / (double)umt_ceil_div(bytes, UMT_LINE_BYTES);
    double by_word = accesses / (double)umt_ceil_div(bytes, WORD_BYTES);
    double by_collision = collisions_of(page) / shape->colliding_blocks;
    return fmax(fmax(by_line, by_word), fmax(by_collision, accesses / shape->threads));
}

void umt_traffic_add(struct umt_traffic *traffic, const struct umt_page_use *page, double share,
                     uint64_t bytes, const struct umt_launch_shape *shape)
{
    double all_sectors = UMT_MAX(1, umt_sum_of_kinds(page->sectors));
    double lines_per_sector = (double)page->lines / all_sectors;
    /* The lines of one step share a translation. */
    double lookups_per_sector = (double)(page->steps ? page->steps : page->lines) / all_sectors;
    if (page->sectors[UMT_READ]) {
        double sectors = share * (double)page->sectors[UMT_READ];
        double missed = miss_share(page, sectors, sectors * lines_per_sector, bytes, shape);
        traffic->reads += missed * sectors * lines_per_sector;
        traffic->read_sectors += missed * sectors;
        traffic->lookups += sectors * lookups_per_sector * lookup_share(page, missed, shape);
        if (shape->lines)
            traffic->trips += missed * share * (double)page->accesses[UMT_READ] / shape->threads;
    }
    if (page->sectors[UMT_WRITE]) {
        double sectors = share * (double)page->sectors[UMT_WRITE];
        traffic->writes += sectors * lines_per_sector;
        traffic->write_sectors += sectors;
        traffic->lookups += sectors * lookups_per_sector;
    }
    if (page->sectors[UMT_ATOMIC]) {
        double sectors = share * (double)page->sectors[UMT_ATOMIC];
        traffic->atomics += sectors * lines_per_sector;
        traffic->lookups += sectors * lookups_per_sector;
        if (shape->lines)
            traffic->trips += share * atomic_trips(page, lines_per_sector, bytes, shape);
    }
}
