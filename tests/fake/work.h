/* work.h: one launch, copy or memset, which runs at once or waits in a graph. */
#pragma once

#include "tests/fake/fake.h"

enum { FAKE_MAX_PARAMETERS = 4, FAKE_MAX_PARAMETER_BYTES = 128 };

struct CUgraphNode_st {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel;
    _Alignas(uint64_t) char values[FAKE_MAX_PARAMETERS][FAKE_MAX_PARAMETER_BYTES];
    void *value_addresses[FAKE_MAX_PARAMETERS];
    uint64_t to, from, bytes; /* a memset's value stands in `from` */
    CUgraph graph;
    CUgraphNode source; /* in an executable: the node that this is a copy of */
};

/* Each node depends on the one before it. */
struct CUgraph_st {
    UMT_VEC(CUgraphNode) nodes;
};

CUresult fake_submit(CUstream stream, const struct CUgraphNode_st *work);
/* Does the work, and advances the clock by its time. */
CUresult fake_execute(const struct CUgraphNode_st *work, uint64_t *clock_ns);
