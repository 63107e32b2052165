/* orient.h: from a skeleton to its CPDAG, by v-structures and then Meek's rules.
 *
 * Each rule proposes arrowheads from the graph as it stood before that rule's turn, so the order of
 * the edges decides nothing. Tests on a finite sample can propose both ends of an edge. It is then
 * a conflict, and no rule uses or changes it. No rule uses an ambiguous triple. */
#pragma once

#include "workloads/pcstable/triples.h"

/* Of an arc from a to b. Bit 0 is an arrowhead at b, and bit 1 one at a. */
enum pc_direction { PC_UNDIRECTED, PC_FORWARD, PC_BACKWARD, PC_CONFLICT };

/* By arc of the graph, for the caller to free. */
uint8_t *pc_orient(const struct pc_retest *retest, enum pc_orientation orientation);
