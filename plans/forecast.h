/* forecast.h: when each chunk will be used, and what each use would cost on the host.
 *
 * In a loop, the coming launches are those of the last time round. Without one they are the past
 * in reverse, which makes the least recently used chunk the last to be needed. */
#pragma once

#include "plans/launch_history.h"

struct umt_visit {
    uint32_t position; /* 0 is the present launch */
    uint32_t next;     /* 0 ends the list */
    double weight;     /* seconds for each byte of the chunk */
};

struct umt_outlook {
    struct umt_chunk *chunk;
    uint32_t first, last; /* its visits */
    double total;         /* of their weights */
    double deadline;      /* the position by which they add up to half a move; may be infinite */
};

struct umt_forecast {
    struct umt_loop loop;
    size_t length;                      /* in launches */
    UMT_VEC(struct umt_outlook) chunks; /* all of them */
    UMT_VEC(struct umt_visit) visits;
    UMT_VEC(size_t) first_chunks; /* by region */
    double move_weight;           /* what a move costs, for each byte */
};

/* Reuses the forecast's memory. The history may be empty. */
void umt_forecast_make(struct umt_forecast *forecast, const struct umt_regions *regions,
                       struct umt_launch_history *history, double move_weight);
/* The seconds for each byte that are won by giving `out`'s place to `in` now, less the move's
 * `cost`; not positive if that does not pay. `out` is NULL for a free place. */
double umt_forecast_gain(const struct umt_forecast *forecast, const struct umt_outlook *in,
                         const struct umt_outlook *out, double cost);
bool umt_forecast_is_used_now(const struct umt_forecast *forecast,
                              const struct umt_outlook *outlook);
void umt_forecast_free(struct umt_forecast *forecast);

/* What the use costs if that chunk is on the host, by what has been learned since. */
double umt_past_seconds(const struct umt_past_launch *launch, const struct umt_region_use *use,
                        const struct umt_chunk *chunk);
