/* band.h: the arrays that hold something for each pair of variables, and a run of their rows.
 *
 * Pair (i, j), with i < j, belongs to row i. A band is the unit in which work is shared between
 * GPUs and moved to them. It owns nothing, and its arrays may be on the host or on a GPU. */
#pragma once

#include "workloads/pcstable/independence.h"

#define PC_WORD_BITS 32
#define PC_NO_SEPARATOR (-1) /* all bits set, so that memset can write it */
#define PC_SEPARATION_BYTES (sizeof(int32_t) + sizeof(float)) /* of a pair */

struct pc_band {
    uint32_t variables, first_row, rows;
    double *correlations; /* whole rows of the symmetric matrix */
    uint32_t *adjacency;  /* whole rows of bits; those up to the diagonal are clear */
    int32_t *separators;  /* by pair: the variable that removed its edge at level 1; or NULL */
    float *p_values;      /* by pair: of that test; undefined where there is no separator */
};

PC_SHARED uint32_t pc_row_words(uint32_t variables)
{
    return (variables + PC_WORD_BITS - 1) / PC_WORD_BITS;
}

PC_SHARED size_t pc_pairs_before(uint32_t variables, uint32_t row)
{
    return (size_t)row * (2 * (size_t)variables - row - 1) / 2;
}

/* The pair's place in the band's separators and p-values. */
PC_SHARED size_t pc_band_pair(const struct pc_band *band, uint32_t i, uint32_t j)
{
    return pc_pairs_before(band->variables, i) - pc_pairs_before(band->variables, band->first_row) +
           (j - i - 1);
}

PC_SHARED size_t pc_band_pairs(const struct pc_band *band)
{
    uint32_t end = band->first_row + band->rows;
    return pc_band_pair(band, end, end + 1);
}

PC_SHARED size_t pc_band_words(const struct pc_band *band)
{
    return (size_t)band->rows * pc_row_words(band->variables);
}

PC_SHARED double *pc_band_correlations(const struct pc_band *band, uint32_t row)
{
    return band->correlations + (size_t)(row - band->first_row) * band->variables;
}

PC_SHARED uint32_t *pc_band_adjacency(const struct pc_band *band, uint32_t row)
{
    return band->adjacency + (size_t)(row - band->first_row) * pc_row_words(band->variables);
}

/* An array that the whole lacks is NULL in the part too. */
static inline struct pc_band pc_band_part(const struct pc_band *whole, uint32_t first_row,
                                          uint32_t rows)
{
    size_t pair = pc_band_pair(whole, first_row, first_row + 1);
    struct pc_band part = {whole->variables, first_row, rows, NULL, NULL, NULL, NULL};
    if (whole->correlations)
        part.correlations = pc_band_correlations(whole, first_row);
    if (whole->adjacency)
        part.adjacency = pc_band_adjacency(whole, first_row);
    if (whole->separators) {
        part.separators = whole->separators + pair;
        part.p_values = whole->p_values + pair;
    }
    return part;
}

/* These two are for i < j. */
static inline bool pc_band_has_edge(const struct pc_band *band, uint32_t i, uint32_t j)
{
    return pc_band_adjacency(band, i)[j / PC_WORD_BITS] >> j % PC_WORD_BITS & 1;
}

static inline void pc_band_remove_edge(const struct pc_band *band, uint32_t i, uint32_t j)
{
    pc_band_adjacency(band, i)[j / PC_WORD_BITS] &= ~(1u << j % PC_WORD_BITS);
}

/* The first neighbour of i above `after`, or `variables`. */
static inline uint32_t pc_band_next_edge(const struct pc_band *band, uint32_t i, uint32_t after)
{
    const uint32_t *words = pc_band_adjacency(band, i);
    for (uint32_t j = after + 1; j < band->variables; j += PC_WORD_BITS - j % PC_WORD_BITS) {
        uint32_t rest = words[j / PC_WORD_BITS] >> j % PC_WORD_BITS;
        if (rest)
            return j + __builtin_ctz(rest);
    }
    return band->variables;
}

/* A loop over the neighbours j of i with j > i. The edge at hand may be removed. */
#define pc_each_edge(j, band, i)                                            \
    for (uint32_t j = pc_band_next_edge(band, i, i); j < (band)->variables; \
         j = pc_band_next_edge(band, i, j))
