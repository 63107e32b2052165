/* triples.h: whether a - b - c, with a and c not adjacent, is a v-structure.
 *
 * The standard rule asks whether b is missing from the one separating set that the search found.
 * The others (Colombo and Maathuis 2014; Ramsey et al. 2006) try every subset of the neighbours of
 * a, and of c, and count the separating sets with b and without. */
#pragma once

#include "workloads/pcstable/retest.h"

#define PC_ORIENTATIONS "standard|majority|conservative"
enum pc_orientation { PC_STANDARD, PC_MAJORITY, PC_CONSERVATIVE };
enum pc_verdict { PC_COLLIDER, PC_NO_COLLIDER, PC_AMBIGUOUS };

struct pc_triples {
    const struct pc_retest *retest;
    enum pc_orientation rule;
    size_t *first_vote; /* by b; then by the places of a and of c among its neighbours */
    struct pc_votes *votes;
};

struct pc_triples pc_triples_vote(const struct pc_retest *retest, enum pc_orientation rule);
enum pc_verdict pc_triples_judge(const struct pc_triples *triples, uint32_t a, uint32_t b,
                                 uint32_t c);
void pc_triples_free(struct pc_triples *triples);
