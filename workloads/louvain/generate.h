/* generate.h: seeded graphs for benchmarks, the same on every machine and with any thread count. */
#pragma once

#include "support/error.h"
#include "workloads/louvain/graph.h"

#define GENERATE_HELP                                                            \
    "SPEC is KIND:KEY=VALUE,... with these kinds:\n"                             \
    "  skewed   planted communities whose sizes and degrees follow power laws\n" \
    "  planted  planted communities of 1024 vertices, with even degrees\n"       \
    "  mesh     a square grid cut into triangles at random; its degree is 6\n"   \
    "and these keys:\n"                                                          \
    "  vertices=N  100k unless given; 2M and 2e6 are the same\n"                 \
    "  degree=D    arcs drawn for each vertex, before repeats merge (32)\n"      \
    "  mixing=M    the share of edges drawn across communities (0.25)\n"         \
    "  seed=S      (1)\n"

/* Fails only for a wrong `spec`. */
bool graph_generate(const char *spec, struct graph *graph, struct umt_error *err);
