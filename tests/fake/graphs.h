/* graphs.h: graphs, and the kinds of work that their nodes hold. */
#pragma once

#include "tests/fake/kernels.h"
#include "tests/fake/queue.h"

struct CUgraphNode_st {
    struct fake_work work;
    void *parameters[FAKE_MAX_PARAMETERS];
    CUgraph graph;
    CUgraphNode source; /* in an executable: the node that this is a copy of */
    CUgraph body;       /* of a conditional node, whose condition always holds */
    bool is_disabled;
};

/* Each node depends on the one before it. */
struct CUgraph_st {
    UMT_VEC(CUgraphNode) nodes;
};

CUgraphNode fake_add_node(CUgraph graph, size_t position, const struct fake_work *work);

/* launches.c. The work points to `values`, which gets the parameters. */
CUresult fake_describe_launch(struct fake_work *work, const CUDA_KERNEL_NODE_PARAMS *launch,
                              char values[FAKE_MAX_PARAMETER_BYTES]);
void fake_point_to_parameters(const struct fake_work *work, void *parameters[FAKE_MAX_PARAMETERS]);

/* graph_memory.c. Its work allocates `bytes` at `to`, or with none frees. */
bool fake_run_memory_node(struct fake_work *work);
CUresult fake_add_allocation_node(CUgraph graph, CUdeviceptr *address, uint64_t bytes);
CUresult fake_submit_memory_node(CUstream stream, const struct fake_work *work);

/* capture.c */
CUgraph fake_captured_graph(const struct fake_capture *capture);

/* copies.c */
CUresult fake_describe_copy(struct fake_work *work, uint64_t to, uint64_t from, uint64_t bytes);
CUresult fake_describe_memset(struct fake_work *work, uint64_t to, uint32_t value,
                              unsigned element_bytes, size_t count);
bool fake_run_copy(struct fake_work *work);
bool fake_run_memset(struct fake_work *work);
