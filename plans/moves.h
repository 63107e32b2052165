/* moves.h: chooses the chunks to fetch before a launch, and those that make way for them.
 *
 * The chunk that is needed first comes in, the one that is needed last goes out, and each exchange
 * must win more than it costs. Nothing here changes where a chunk is said to lie. */
#pragma once

#include "plans/forecast.h"

typedef UMT_VEC(struct umt_chunk *) umt_chunk_list;

struct umt_move_terms {
    int64_t room_bytes;      /* of the budget; negative if it is overdrawn */
    uint64_t batch_bytes;    /* up to which a batch is filled with chunks for later launches */
    double caution;          /* multiplies the costs */
    double wait_seconds;     /* what the quiet point costs */
    bool keeps_shared;       /* blocks of small allocations do not leave */
    struct umt_chunk *probe; /* NULL, or one to leave on the host, to see what that costs */
};

/* Both replace `moves` with chunks to put on their other side, in an order that never needs more
 * room. The first leaves it empty if moving does not pay. */
void umt_moves_choose(const struct umt_forecast *forecast, const struct umt_regions *regions,
                      const struct umt_move_terms *terms, umt_chunk_list *moves);
/* Evicts, whatever it costs, until there is room for `bytes` or nothing more can leave. */
void umt_moves_make_room(const struct umt_forecast *forecast, const struct umt_regions *regions,
                         const struct umt_move_terms *terms, uint64_t bytes, umt_chunk_list *moves);

/* What moving a chunk in, and another out beside it, takes. */
double umt_move_seconds(const struct umt_chunk *chunk, double move_weight);
