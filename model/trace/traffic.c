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
/* Of the reads of a sector after its first, up to so many. Fitted to CloverLeaf and TeaLeaf. */
#define STENCIL_HIT_SHARE 0.4
#define MOST_STENCIL_POINTS 26
/* Atomics on one line of host memory go one after another. Each takes as long as this many. */
#define ATOMICS_IN_FLIGHT 430.0

struct umt_launch_shape umt_launch_shape_of(const struct umt_launch *launch)
{
    double blocks = 1, block_threads = 1, accesses = 0, lines = 0;
    for (int axis = 0; axis < 3; axis++) {
        blocks *= launch->grid[axis];
        block_threads *= launch->block[axis];
    }
    if (blocks * block_threads == 0)
        return (struct umt_launch_shape){0};
    for (size_t i = 0; i < launch->page_count; i++) {
        accesses += umt_sum_of_kinds(launch->pages[i].accesses);
        lines += (double)launch->pages[i].lines;
    }
    return (struct umt_launch_shape){
        .depth = accesses / fmin(blocks * block_threads, RESIDENT_THREADS),
        .lines = lines,
        .warps = fmin(blocks * block_threads, RESIDENT_THREADS) / WARP_THREADS,
        .sms = fmin(blocks, SMS)};
}

double umt_occupancy_of(const struct umt_launch *launch)
{
    double sms = umt_launch_shape_of(launch).sms;
    return sms ? sms / SMS : 1;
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
    bool lanes_share = page->bytes[UMT_READ] > page->sectors[UMT_READ] * UMT_SECTOR_BYTES;
    if (!lanes_share || umt_bit_count(page->progress_bins) > UMT_PROGRESS_BINS / 2)
        return 1;
    return fmax(1 / MOST_BLOCK_REUSE, (double)umt_ceil_div(bytes, UMT_SECTOR_BYTES) / sectors);
}

/* A page in passing use that is read densely, a few times over, is read by a stencil, whose
 * neighbours find some of it in L1. */
static double stencil_miss_share(const struct umt_page_use *page, double sectors, uint64_t bytes)
{
    double passes = sectors / (double)umt_ceil_div(bytes, UMT_SECTOR_BYTES);
    bool is_dense = 2 * page->bytes[UMT_READ] > page->sectors[UMT_READ] * UMT_SECTOR_BYTES;
    if (passes < 2 || !is_dense || umt_bit_count(page->progress_bins) > UMT_PROGRESS_BINS / 2)
        return 1;
    return 1 - STENCIL_HIT_SHARE * fmin(passes - 1, MOST_STENCIL_POINTS) / passes;
}

void umt_traffic_add(struct umt_traffic *traffic, const struct umt_page_use *page, double share,
                     uint64_t bytes, const struct umt_launch_shape *shape)
{
    double lines_per_sector = (double)page->lines / UMT_MAX(1, umt_sum_of_kinds(page->sectors));
    if (page->sectors[UMT_READ]) {
        double sectors = share * (double)page->sectors[UMT_READ];
        if (shape->lines)
            sectors *= fmin(shared_miss_share(sectors * lines_per_sector, bytes, shape),
                            fmin(private_miss_share(page, sectors, bytes),
                                 stencil_miss_share(page, sectors, bytes)));
        traffic->reads += sectors * lines_per_sector;
        traffic->read_sectors += sectors;
    }
    if (page->sectors[UMT_WRITE]) {
        double sectors = share * (double)page->sectors[UMT_WRITE];
        traffic->writes += sectors * lines_per_sector;
        traffic->write_sectors += sectors;
    }
    if (page->sectors[UMT_ATOMIC]) {
        double lines = (double)page->sectors[UMT_ATOMIC] * lines_per_sector;
        double in_turn =
            fmax(lines / (double)umt_ceil_div(bytes, UMT_LINE_BYTES),
                 (double)page->accesses[UMT_ATOMIC] / (double)umt_ceil_div(bytes, WORD_BYTES));
        traffic->atomics += share * fmax(lines, shape->lines ? in_turn * ATOMICS_IN_FLIGHT : 0);
    }
}
