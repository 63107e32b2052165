/* learner.h: the part of the policy that follows launches: it keeps their history, learns their
 * reuse, and says when moves would pay. */
#pragma once

#include "plans/moves.h"

struct umt_learner {
    /* Set by the owner. */
    const struct umt_plan *plan;
    struct umt_regions *regions;
    uint64_t budget_bytes;
    double seconds_per_byte; /* of the link */
    double fixed_weight;     /* if not 0, nothing is learned, and every use has this weight */

    uint64_t launch_count, measurement_count;
    struct umt_launch_history history;
    struct umt_forecast forecast;
    UMT_VEC(struct umt_region_use) uses; /* of the present launch */
    struct umt_map reuses;               /* by kind of launch */
    struct umt_map measurements;         /* those under way */
    UMT_VEC(uint32_t) unexplained;       /* regions that the loop may reach by hidden pointers */
    double launch_seconds;               /* for which the present launch may well run */
    double
        blind_seconds; /* to be lost on the link by launches that were queued behind a timed one */
    double lost_seconds; /* on the link, since the last forecast */
    /* Since it last took stock: what moves have cost, and saved against leaving all as it was. */
    double spent_seconds, saved_seconds;
    double caution; /* the logarithm of a factor on the price of moves */
};

enum umt_verdict {
    UMT_GO_ON,
    UMT_CONSIDER_MOVES, /* enough time is being lost for a forecast to be worth making */
    UMT_AWAIT_TIMES,    /* or else the program would queue more launches that may be very slow */
};

/* Takes the present launch, whose ranges the caller has put in `uses`. */
enum umt_verdict umt_learner_add_launch(struct umt_learner *learner,
                                        const struct umt_policy_launch *launch);
/* Both fill in `caution` and `probe` of the terms, and replace `moves`. */
void umt_learner_choose(struct umt_learner *learner, struct umt_move_terms terms,
                        umt_chunk_list *moves);
void umt_learner_make_room(struct umt_learner *learner, struct umt_move_terms terms, uint64_t bytes,
                           umt_chunk_list *moves);
/* After the chunks have changed sides. */
void umt_learner_note_moves(struct umt_learner *learner, const umt_chunk_list *moves);

/* The number of a measurement of the present launch, as its data lie now; 0 if none is needed. */
uint64_t umt_learner_measure(struct umt_learner *learner);
/* 0 seconds drops the measurement. */
void umt_learner_take_time(struct umt_learner *learner, uint64_t number, double seconds);
void umt_learner_free(struct umt_learner *learner);
