/* orient.h: from a skeleton to its CPDAG, by v-structures and then Meek's rules.
 *
 * Each round proposes arrowheads from the graph as it stood before the round, so the order of the
 * edges decides nothing. Tests on a finite sample can propose both ends of an edge. It is then a
 * conflict, and no rule uses or changes it. */
#pragma once

#include "workloads/pcstable/graph.h"
#include "workloads/pcstable/skeleton.h"

/* Of an arc from a to b. Bit 0 is an arrowhead at b, and bit 1 one at a. */
enum pc_direction { PC_UNDIRECTED, PC_FORWARD, PC_BACKWARD, PC_CONFLICT };

struct pc_cpdag {
    struct pc_graph graph;
    uint8_t *directions; /* by arc */
};

/* The search must have kept its separations. */
struct pc_cpdag pc_cpdag_orient(const struct pc_skeleton *skeleton);
void pc_cpdag_free(struct pc_cpdag *cpdag);
