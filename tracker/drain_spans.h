/* drain_spans.h: which pages the drain joins into a span (recording/spans.h).
 *
 * The host takes far longer over a message than a kernel over a page. So neighbouring pages of one
 * block and one allocation travel as one, if they were used in the same ways and their samples
 * differ by no more than chance. The kernel and the tests' fake driver both run this code. */
#pragma once

#include "tracker/drain.h"

/* A short recording keeps every sample where it fell. */
enum { UMT_UNSMOOTHED_PAGES = 1 << 16 };

/* The steps that a sample stands for, in a launch of some size. */
enum { UMT_SAMPLE_WEIGHT = 2 << UMT_MAX_EXPONENT };

/* Within four standard deviations, after a twentieth of the mean, which matters to no plan. */
UMT_ANYWHERE bool umt_is_chance(double difference, double mean, double variance)
{
    double excess = (difference < 0 ? -difference : difference) - mean * 0.05;
    return excess <= 0 || excess * excess <= 16 * variance;
}

UMT_ANYWHERE bool umt_steps_are_alike(uint64_t a, uint64_t b)
{
    double sum = (double)(a + b);
    return umt_is_chance((double)a - (double)b, sum / 2,
                         UMT_SAMPLE_WEIGHT * UMT_MAX(sum, (double)UMT_SAMPLE_WEIGHT));
}

/* The word of `umt_mailbox.boundaries` that has a page's bit. */
UMT_ANYWHERE uint32_t *umt_boundaries_of(struct umt_mailbox *mailbox, uint64_t page)
{
    uint32_t *row = mailbox->boundaries[page / UMT_PIECE_PAGES % UMT_BOUNDARY_PIECES];
    return &row[page % UMT_PIECE_PAGES / UMT_BLOCK_PAGES];
}

UMT_ANYWHERE void umt_tally_add(struct umt_tally *into, const struct umt_tally *other)
{
    /* Each page that has steps has one serial step besides its later ones. */
    into->later_accesses += other->later_accesses + (into->warp_accesses && other->warp_accesses);
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        into->accesses[kind] += other->accesses[kind];
        into->bytes[kind] += other->bytes[kind];
        into->sectors[kind] += other->sectors[kind];
    }
    into->lines += other->lines;
    into->warp_accesses += other->warp_accesses;
    into->site = UMT_MAX(into->site, other->site);
    for (unsigned word = 0; word < UMT_TIME_BINS / 32; word++)
        into->times[word] |= other->times[word];
}
