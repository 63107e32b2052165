#include "plans/moves.h"

#include <math.h>

#include "support/numbers.h"

/* The driver's calls for one exchange, whatever its size. Beside copies they wait for the link. */
static const double REMAP_SECONDS = 300e-6;
/* A move must win clearly, as reading once in place costs about as much. */
static const double MARGIN = 1.2;
enum { MAX_REFUSALS = 64 };

typedef UMT_VEC(const struct umt_outlook *) outlook_list;

/* Resident chunks in one order of eviction. */
struct victims {
    outlook_list order;
    size_t next;
};

struct batch {
    const struct umt_forecast *forecast;
    const struct umt_move_terms *terms;
    umt_chunk_list *moves;
    /* Needed last, which is best where data stream, and worth least, where they stay. */
    struct victims victims[2];
    bool *is_taken; /* by place in the forecast */
    int64_t room_bytes;
    uint64_t fetched_bytes;
    double gain_seconds;
};

double umt_move_seconds(const struct umt_chunk *chunk, double move_weight)
{
    return REMAP_SECONDS + (double)chunk->bytes * move_weight;
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_age(const struct umt_outlook *a, const struct umt_outlook *b)
{
    int order = compare((double)a->chunk->last_use, (double)b->chunk->last_use);
    return order ? order : (a < b) - (a > b);
}

static int needed_last(const void *left, const void *right)
{
    const struct umt_outlook *a = *(struct umt_outlook *const *)left;
    const struct umt_outlook *b = *(struct umt_outlook *const *)right;
    int order = compare(b->deadline, a->deadline);
    return order ? order : by_age(a, b);
}

static int worth_least(const void *left, const void *right)
{
    const struct umt_outlook *a = *(struct umt_outlook *const *)left;
    const struct umt_outlook *b = *(struct umt_outlook *const *)right;
    int order = compare(a->total, b->total);
    return order ? order : needed_last(left, right);
}

static int needed_first(const void *left, const void *right)
{
    return needed_last(right, left);
}

static struct batch open_batch(const struct umt_forecast *forecast,
                               const struct umt_regions *regions,
                               const struct umt_move_terms *terms, umt_chunk_list *moves)
{
    struct batch batch = {forecast, terms, moves, .room_bytes = terms->room_bytes,
                          .is_taken = umt_calloc(forecast->chunks.count + 1, sizeof(bool))};
    moves->count = 0;
    umt_vec_each (outlook, &forecast->chunks) {
        const struct umt_chunk *chunk = outlook->chunk;
        if (!chunk->on_device || chunk->holds || chunk->rule == UMT_POLICY_DEVICE ||
            (terms->keeps_shared && regions->all.items[chunk->region]->is_shared))
            continue;
        umt_vec_push(&batch.victims[0].order, outlook);
        umt_vec_push(&batch.victims[1].order, outlook);
    }
    umt_vec_sort(&batch.victims[0].order, needed_last);
    umt_vec_sort(&batch.victims[1].order, worth_least);
    return batch;
}

static void close_batch(struct batch *batch)
{
    umt_vec_free(&batch->victims[0].order);
    umt_vec_free(&batch->victims[1].order);
    free(batch->is_taken);
}

static bool *taken(const struct batch *batch, const struct umt_outlook *outlook)
{
    return &batch->is_taken[outlook - batch->forecast->chunks.items];
}

/* Evicts from one order until `in` fits, if each of those exchanges pays. A NULL `in` stands for
 * `bytes` that must have room. */
static bool clear_room(struct batch *batch, struct victims *victims, const struct umt_outlook *in,
                       uint64_t bytes)
{
    const struct umt_forecast *forecast = batch->forecast;
    bool must = !in || in->chunk->rule == UMT_POLICY_DEVICE;
    double cost = must ? 0
                       : umt_move_seconds(in->chunk, forecast->move_weight) / (double)bytes *
                             MARGIN * batch->terms->caution;
    double gain = must ? INFINITY : umt_forecast_gain(forecast, in, NULL, cost);
    int64_t room = batch->room_bytes;
    size_t end = victims->next;
    for (; room < (int64_t)bytes && end < victims->order.count && gain > 0; end++) {
        const struct umt_outlook *out = victims->order.items[end];
        if (*taken(batch, out))
            continue;
        room += (int64_t)out->chunk->bytes;
        gain = must ? gain : fmin(gain, umt_forecast_gain(forecast, in, out, cost));
    }
    if (in && (gain <= 0 || room < (int64_t)bytes))
        return false;
    for (; victims->next < end; victims->next++) {
        const struct umt_outlook *out = victims->order.items[victims->next];
        if (!*taken(batch, out))
            umt_vec_push(batch->moves, out->chunk);
        *taken(batch, out) = true;
    }
    batch->room_bytes = room;
    batch->gain_seconds += gain * (double)bytes;
    return true;
}

static bool fetch(struct batch *batch, const struct umt_outlook *in)
{
    uint64_t bytes = in->chunk->bytes;
    if (!clear_room(batch, &batch->victims[0], in, bytes) &&
        !clear_room(batch, &batch->victims[1], in, bytes))
        return false;
    umt_vec_push(batch->moves, in->chunk);
    batch->room_bytes -= (int64_t)bytes;
    batch->fetched_bytes += bytes;
    return true;
}

void umt_moves_choose(const struct umt_forecast *forecast, const struct umt_regions *regions,
                      const struct umt_move_terms *terms, umt_chunk_list *moves)
{
    struct batch batch = open_batch(forecast, regions, terms, moves);
    outlook_list now = {0}, later = {0};
    umt_vec_each (outlook, &forecast->chunks) {
        const struct umt_chunk *chunk = outlook->chunk;
        if (chunk->on_device || chunk->holds || chunk->rule == UMT_POLICY_HOST ||
            chunk == terms->probe)
            continue;
        if (umt_forecast_is_used_now(forecast, outlook))
            umt_vec_push(&now, outlook);
        else if (outlook->first && forecast->loop.period)
            umt_vec_push(&later, outlook);
    }
    umt_vec_sort(&now, needed_first);
    umt_vec_each (in, &now)
        fetch(&batch, *in);
    if (batch.gain_seconds <= terms->wait_seconds)
        moves->count = later.count = 0;
    /* Fetching early saves quiet points, but takes room from what would have stayed. */
    umt_vec_sort(&later, needed_first);
    size_t refusals = 0;
    umt_vec_each (in, &later)
        if (batch.fetched_bytes < terms->batch_bytes && refusals < MAX_REFUSALS)
            refusals += !fetch(&batch, *in);
    umt_vec_free(&now);
    umt_vec_free(&later);
    close_batch(&batch);
}

void umt_moves_make_room(const struct umt_forecast *forecast, const struct umt_regions *regions,
                         const struct umt_move_terms *terms, uint64_t bytes, umt_chunk_list *moves)
{
    struct batch batch = open_batch(forecast, regions, terms, moves);
    clear_room(&batch, &batch.victims[0], NULL, bytes);
    close_batch(&batch);
}
