/* search.h: find the best combination for the tumours that are left, on all ranks together.
 *
 * The work is cut into parts, and part p belongs to rank p modulo the number of ranks. With more
 * parts than ranks, one card shows how the work would fall on many. */
#pragma once

#include "support/progress.h"
#include "workloads/multihit/engine.h"
#include "workloads/multihit/ranks.h"
#include "workloads/multihit/schedule.h"

enum mh_scheme { MH_PRUNED, MH_3X1, MH_2X2 };

/* No choice here but `hits` changes the answer. */
struct mh_method {
    uint32_t hits, parts;
    enum mh_scheme scheme;
    enum mh_scheduler scheduler;
    uint32_t prefetched_rows; /* at most; a task may have fewer fixed genes */
    bool splice;
};

struct mh_search {
    struct mh_method method;
    struct mh_ranks ranks;
    struct mh_engine *engine;
    struct mh_pass pass;
    struct mh_schedule schedule; /* zeroed for the pruned scheme */
    double *part_seconds;        /* so far; 0 for the parts of other ranks */
    /* While the search runs, the bar moves from one share towards the other. It may be NULL. */
    struct umt_progress *bar;
    double share_before, share_after;
};

/* Takes over the engine, also when it fails. Free the search in any case. */
bool mh_search_init(struct mh_search *search, struct mh_method method, struct mh_ranks ranks,
                    struct mh_engine *engine, const struct mh_matrix *normals,
                    struct umt_error *err);
/* `likely_score` only steers the pruning. The last step's score is good, as scores never rise. */
struct mh_best mh_search_best(struct mh_search *search, const struct mh_matrix *tumors,
                              int32_t likely_score);
void mh_search_free(struct mh_search *search);
