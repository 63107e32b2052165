/* exhaustive.h: score every combination, by the schemes of Dash et al.
 *
 * The outer loops are flattened: a task is one set of fixed genes, found from its index, and loops
 * over the one (3x1) or two (2x2) genes that follow them. */
#pragma once

#include "workloads/multihit/engine.h"

/* Prefetching holds this many words of each matrix in registers; longer rows are read past it. */
#define MH_HELD_WORDS 16
#define MH_LAST (MH_MOST_HITS - 1)

/* The AND of one word over the genes at the places from `first` to before `end`. */
MH_INLINE uint64_t mh_common_bits(const struct mh_matrix *matrix, uint32_t word,
                                  const uint32_t *genes, uint32_t first, uint32_t end)
{
    uint64_t bits = UINT64_MAX;
    MH_UNROLL
    for (uint32_t place = 0; place < MH_MOST_HITS; place++)
        if (place >= first && place < end)
            bits &= *mh_word(matrix, word, genes[place]);
    return bits;
}

MH_INLINE void mh_hold_rows(const struct mh_matrix *matrix, const uint32_t *genes, uint32_t hits,
                            uint32_t loose_rows, uint64_t *held)
{
    MH_UNROLL
    for (uint32_t word = 0; word < MH_HELD_WORDS; word++)
        held[word] = word < matrix->words ? mh_common_bits(matrix, word, genes, MH_MOST_HITS - hits,
                                                           MH_MOST_HITS - loose_rows)
                                          : 0;
}

MH_INLINE int32_t mh_count_carriers(const struct mh_matrix *matrix, const uint32_t *genes,
                                    uint32_t hits, uint32_t loose_rows, const uint64_t *held)
{
    int32_t carriers = 0;
    MH_UNROLL
    for (uint32_t word = 0; word < MH_HELD_WORDS; word++) {
        if (word >= matrix->words)
            return carriers;
        carriers +=
            mh_popcount(held[word] & mh_common_bits(matrix, word, genes, MH_MOST_HITS - loose_rows,
                                                    MH_MOST_HITS));
    }
    for (uint32_t word = MH_HELD_WORDS; word < matrix->words; word++)
        carriers +=
            mh_popcount(mh_common_bits(matrix, word, genes, MH_MOST_HITS - hits, MH_MOST_HITS));
    return carriers;
}

/* Fills the places of the fixed genes, and zeroes the others. */
MH_INLINE void mh_fixed_genes(const struct mh_pass *pass, uint64_t task, uint32_t *genes)
{
    MH_UNROLL
    for (int place = MH_LAST; place >= 0; place--) {
        int size = place + 1 + (int)pass->hits - MH_MOST_HITS;
        bool fixed = size > 0 && place + pass->inner_loops <= MH_LAST;
        genes[place] = fixed ? mh_unrank_last(&task, size, pass->tumors.genes) : 0;
    }
}

/* `loose_rows` is hits - held_rows. A constant there lets the compiler unroll the rows' reads. */
MH_INLINE void mh_exhaustive_task(const struct mh_pass *pass, uint32_t loose_rows, uint64_t task,
                                  struct mh_best *best)
{
    uint32_t genes[MH_MOST_HITS], hits = pass->hits, gene_count = pass->tumors.genes;
    uint64_t held_tumors[MH_HELD_WORDS], held_normals[MH_HELD_WORDS];
    mh_fixed_genes(pass, task, genes);
    mh_hold_rows(&pass->tumors, genes, hits, loose_rows, held_tumors);
    mh_hold_rows(&pass->normals, genes, hits, loose_rows, held_normals);

    uint32_t outer_end = genes[MH_LAST - 1] + 1;
    if (pass->inner_loops == 2) {
        genes[MH_LAST - 1] = genes[MH_LAST - 2] + 1;
        outer_end = gene_count;
    }
    for (; genes[MH_LAST - 1] < outer_end; genes[MH_LAST - 1]++)
        for (genes[MH_LAST] = genes[MH_LAST - 1] + 1; genes[MH_LAST] < gene_count;
             genes[MH_LAST]++) {
            int32_t tp = mh_count_carriers(&pass->tumors, genes, hits, loose_rows, held_tumors);
            int32_t fp = mh_count_carriers(&pass->normals, genes, hits, loose_rows, held_normals);
            if (tp > 0)
                mh_best_offer(best, tp - MH_NORMAL_PENALTY * fp, genes, 1);
        }
}
