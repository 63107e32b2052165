/* executables.h: what each executable graph runs, after the program's updates and edits. It tells
 * which data a launch will use, and lets the graph be split. All need the session's mutex. */
#pragma once

#include "preload/session.h"
#include "tracker/launches.h"

struct executable_node {
    CUgraphNodeType type; /* a kernel, a copy or a memset */
    bool is_disabled;
    struct umt_launch_call kernel; /* owns its `parameters` */
    CUlaunchAttributeValue cluster, cooperative;
    CUdeviceptr destination, source;
    size_t count; /* of a copy's bytes, or a memset's elements */
    unsigned value, element_bytes;
};

struct executable {
    CUcontext context;
    UMT_VEC(struct executable_node) nodes;
    struct umt_map
        places; /* in `nodes`, from 1, by the handles of the graph that it was made from */
    /* Its nodes run one after another, and submitting them to a stream does the same. */
    bool can_split;
    CUevent split_end; /* NULL, or after its last split launch */
    umt_words words;   /* empty until they are asked for */
};

/* After the executable was made from the graph, or updated by it. */
void executables_note(struct session *session, CUgraphExec handle, CUgraph graph);
void executables_edited(struct session *session, CUgraphExec handle, CUgraphNode node,
                        const CUgraphNodeParams *now);
void executables_enabled(CUgraphExec handle, CUgraphNode node, bool is_enabled);
void executables_forget(const struct session *session, CUgraphExec handle);
/* For a context that ends, and takes its events along. */
void executables_forget_context(CUcontext context);

/* NULL if it is unknown. */
struct executable *executables_find(CUgraphExec handle);
/* The pointers that its kernels take, each once. */
const umt_words *executable_words(struct session *session, struct executable *executable);
