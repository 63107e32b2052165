/* combination.h: sets of genes, their numbering, and the rule that picks the best one.
 *
 * Genes are numbered in the byte order of their names. A set stands in rising order at the END of
 * an array of MH_MOST_HITS, after zeros. So the gene of the innermost loop has one place for any
 * number of hits, and unrolled loops keep the array in registers. */
#pragma once

#include "workloads/multihit/portable.h"

#define MH_MOST_HITS 5
/* F = (0.1 TP + TN) / (Nt + Nn) rises and falls with the whole number TP - 10 FP. */
#define MH_NORMAL_PENALTY 10

/* The best of some candidates. Merging is commutative and associative, so no order of work, and no
 * number of threads or ranks, can change the result. */
struct mh_best {
    uint64_t ties; /* candidates with this score, up to UINT64_MAX; 0 if there was none at all */
    int32_t score;
    uint32_t genes[MH_MOST_HITS]; /* the lexicographically first of the ties */
};

MH_INLINE struct mh_best mh_best_none(void)
{
    struct mh_best none = {0, INT32_MIN, {0}};
    return none;
}

MH_INLINE bool mh_genes_precede(const uint32_t *genes, const uint32_t *others)
{
    bool precede = false;
    MH_UNROLL
    for (int i = MH_MOST_HITS - 1; i >= 0; i--)
        precede = genes[i] < others[i] || (genes[i] == others[i] && precede);
    return precede;
}

MH_INLINE void mh_best_offer(struct mh_best *best, int32_t score, const uint32_t *genes,
                             uint64_t ties)
{
    if (score < best->score)
        return;
    bool higher = score > best->score;
    if (higher || mh_genes_precede(genes, best->genes)) {
        MH_UNROLL
        for (int i = 0; i < MH_MOST_HITS; i++)
            best->genes[i] = genes[i];
    }
    uint64_t sum = higher ? ties : best->ties + ties;
    best->ties = sum < ties ? UINT64_MAX : sum;
    best->score = score;
}

MH_INLINE void mh_best_merge(struct mh_best *best, struct mh_best other)
{
    mh_best_offer(best, other.score, other.genes, other.ties);
}

/* n choose k, for k up to MH_MOST_HITS. Exact, or UINT64_MAX if it does not fit. */
MH_INLINE uint64_t mh_choose(uint32_t n, uint32_t k)
{
    uint64_t ways = n >= k;
    MH_UNROLL
    for (uint32_t i = 1; i <= MH_MOST_HITS; i++) {
        if (i > k)
            break;
        /* ways * factor / i, without dividing a 128-bit number. */
        uint64_t factor = n - k + i;
        __uint128_t next = (__uint128_t)(ways / i) * factor + ways % i * factor / i;
        if (next >= UINT64_MAX)
            return UINT64_MAX;
        ways = (uint64_t)next;
    }
    return ways;
}

/* Sets g1 < ... < gk have the index (g1 choose 1) + ... + (gk choose k). Returns the last gene of
 * the set of `size` at *index, and leaves there the index of its other genes. The closed form needs
 * a cube root, which floating point gets wrong for large indices; this bisects in integers. */
MH_INLINE uint32_t mh_unrank_last(uint64_t *index, uint32_t size, uint32_t gene_count)
{
    uint32_t low = size - 1, high = gene_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (mh_choose(middle, size) <= *index)
            low = middle;
        else
            high = middle;
    }
    *index -= mh_choose(low, size);
    return low;
}
