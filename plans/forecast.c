#include "plans/forecast.h"

#include <math.h>

#include "support/numbers.h"

enum { MAX_REVERSED = 1024 };
/* What is in place counts for more, so that an error in the estimates moves nothing. */
static const double INCUMBENCY = 1.15;
static const double TILT = 0.8;

double umt_past_seconds(const struct umt_past_launch *launch, const struct umt_region_use *use,
                        const struct umt_chunk *chunk)
{
    const struct umt_reuse *reuse = launch->reuse;
    if (!reuse)
        return launch->weight * umt_chunk_used_bytes(chunk, use, 1);
    double reach = umt_reach(&reuse->reaches, reuse->reaches.best, use->slot);
    return reuse->weight[use->slot] * umt_chunk_used_bytes(chunk, use, reach);
}

static void add_visit(struct umt_forecast *forecast, struct umt_outlook *outlook, size_t position,
                      double weight)
{
    double due = forecast->move_weight / 2;
    if (outlook->total < due && outlook->total + weight >= due)
        outlook->deadline = (double)position + (due - outlook->total) / weight;
    outlook->total += weight;
    struct umt_visit *last = &forecast->visits.items[outlook->last];
    if (outlook->last && last->position == position) {
        last->weight += weight;
        return;
    }
    *(outlook->last ? &last->next : &outlook->first) = (uint32_t)forecast->visits.count;
    outlook->last = (uint32_t)forecast->visits.count;
    umt_vec_push(&forecast->visits, (struct umt_visit){(uint32_t)position, 0, weight});
}

static void add_launch(struct umt_forecast *forecast, const struct umt_regions *regions,
                       const struct umt_launch_history *history,
                       const struct umt_past_launch *launch, size_t position)
{
    umt_each_past_use (use, history, launch) {
        struct umt_outlook *first =
            forecast->chunks.items + forecast->first_chunks.items[use->region];
        umt_each_chunk (chunk, regions, use) {
            double weight = umt_past_seconds(launch, use, chunk) / (double)chunk->bytes;
            if (launch->is_spread && !use->is_tail && chunk->offset > use->offset)
                weight *= 1 - TILT * (double)(chunk->offset - use->offset) / (double)use->bytes;
            add_visit(forecast, first + chunk->number, position, weight);
        }
    }
}

void umt_forecast_make(struct umt_forecast *forecast, const struct umt_regions *regions,
                       struct umt_launch_history *history, double move_weight)
{
    forecast->move_weight = move_weight;
    forecast->chunks.count = forecast->visits.count = forecast->first_chunks.count = 0;
    umt_vec_push(&forecast->visits, (struct umt_visit){0});
    umt_vec_each (region, &regions->all) {
        umt_vec_push(&forecast->first_chunks, forecast->chunks.count);
        umt_vec_each (chunk, &(*region)->chunks)
            umt_vec_push(&forecast->chunks, (struct umt_outlook){chunk, .deadline = INFINITY});
    }
    size_t count = history->launches.count;
    forecast->loop = count ? umt_launch_history_find_loop(history) : (struct umt_loop){0, 1};
    size_t period = forecast->loop.period;
    forecast->length = period ? period : UMT_MIN(count, MAX_REVERSED);
    for (size_t position = 0; position < forecast->length; position++) {
        size_t age = period && position ? period - position : position;
        add_launch(forecast, regions, history, &history->launches.items[count - 1 - age], position);
    }
    umt_vec_each (outlook, &forecast->chunks)
        if (isinf(outlook->deadline) && outlook->total > 0)
            outlook->deadline = (double)forecast->length * move_weight / 2 / outlook->total;
}

bool umt_forecast_is_used_now(const struct umt_forecast *forecast,
                              const struct umt_outlook *outlook)
{
    return outlook->first && !forecast->visits.items[outlook->first].position;
}

/* Follows the lead of `in` over `out` through the coming launches. Once that is negative, a later
 * move would be the better one. */
double umt_forecast_gain(const struct umt_forecast *forecast, const struct umt_outlook *in,
                         const struct umt_outlook *out, double cost)
{
    const struct umt_visit *visits = forecast->visits.items;
    double lead = 0, best_lead = 0, gain = 0;
    for (uint32_t a = in->first, b = out ? out->first : 0; (a || b) && lead >= 0;) {
        uint32_t position =
            UMT_MIN(a ? visits[a].position : UINT32_MAX, b ? visits[b].position : UINT32_MAX);
        if (a && visits[a].position == position) {
            lead += visits[a].weight;
            a = visits[a].next;
        }
        if (b && visits[b].position == position) {
            lead -= visits[b].weight * INCUMBENCY;
            b = visits[b].next;
        }
        /* `out` has to come back. If that is far off, its place serves others first, who share
         * the cost. */
        double return_share = out ? fmin(1, (position + 1) / (floor(out->deadline) + 1)) : 0;
        gain = fmax(gain, lead - cost * (1 + return_share));
        best_lead = fmax(best_lead, lead);
    }
    /* A loop is expected to go on for as long as it has. */
    if (lead > 0 && forecast->loop.period)
        gain = fmax(gain, best_lead + lead * forecast->loop.repeats - cost);
    return gain;
}

void umt_forecast_free(struct umt_forecast *forecast)
{
    umt_vec_free(&forecast->chunks);
    umt_vec_free(&forecast->visits);
    umt_vec_free(&forecast->first_chunks);
}
