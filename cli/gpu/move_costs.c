#include "cli/gpu/move_costs.h"

#include <math.h>

#include "hints/mover.h"

#define SMALL_BYTES (4 * UMT_MIB)
#define LARGE_BYTES (32 * UMT_MIB)
#define CHUNKS 4
/* The first two pin host memory, and do not count. */
#define WARM_ROUNDS 2
#define TIMED_ROUNDS 4
/* Work that hides behind the copies is still taken to cost so much of them. */
#define LEAST_SHARE 0.01

struct bench {
    struct umt_handle_source *source;
    struct umt_mover *mover;
    struct umt_error *err;
};

/* The means of a batch, in which two chunks come in and two leave. */
struct exchange {
    double seconds, bytes; /* each way */
};

static bool swap_sides(struct bench *bench, struct umt_mapping *mapping, bool copies_out,
                       double *seconds)
{
    struct umt_move moves[CHUNKS];
    int64_t room_bytes = 0;
    for (size_t i = 0; i < CHUNKS; i++) {
        struct umt_mapped_chunk *chunk = &mapping->chunks.items[i];
        chunk->has_hash = false; /* or it would leave clean */
        moves[i] = (struct umt_move){
            mapping, chunk, .inward = !chunk->device,
            .dead_blocks = chunk->device && !copies_out ? umt_all_blocks(chunk->bytes) : 0};
        room_bytes += chunk->device ? -(int64_t)chunk->bytes : (int64_t)chunk->bytes;
    }
    double start = umt_monotonic_seconds();
    bool ok = umt_mover_run(bench->mover, moves, CHUNKS, UMT_MAX(0, room_bytes), bench->err);
    *seconds = umt_monotonic_seconds() - start;
    for (size_t i = 0; ok && i < CHUNKS; i++)
        ok = moves[i].is_done || umt_fail(bench->err, "there is no memory for a chunk");
    return ok;
}

/* As in a real program, some chunks find one of their size to trade places with, and some not. */
static bool time_exchange(struct bench *bench, uint64_t bytes, bool copies_out,
                          struct exchange *exchange)
{
    struct umt_mapping *mapping = umt_calloc(1, sizeof *mapping);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < CHUNKS && result == CUDA_SUCCESS; i++)
        result = umt_mapping_append(bench->source, mapping,
                                    bytes - (i == CHUNKS - 1 ? UMT_BLOCK_BYTES : 0), i % 2);
    if (result == CUDA_SUCCESS)
        result = umt_mapping_reserve(bench->source, mapping);
    bool ok = umt_driver_check(bench->source->cu, result, "map chunks", bench->err);
    *exchange = (struct exchange){.bytes = (double)mapping->bytes / 2};
    for (int round = -WARM_ROUNDS; ok && round < TIMED_ROUNDS; round++) {
        double seconds;
        ok = swap_sides(bench, mapping, copies_out, &seconds);
        exchange->seconds += round < 0 ? 0 : seconds / TIMED_ROUNDS;
    }
    umt_mapping_destroy(bench->source, mapping);
    return ok;
}

static double beside_copying_in(const struct umt_machine *machine, struct exchange exchange)
{
    double copying = exchange.bytes / machine->to_device_bytes;
    return fmax(exchange.seconds - copying, LEAST_SHARE * copying);
}

/* The inverse of the model's price for a batch. */
static void fit(struct umt_machine *machine, struct exchange small, struct exchange large,
                struct exchange both_ways)
{
    double of_small = beside_copying_in(machine, small);
    double per_byte =
        fmax((beside_copying_in(machine, large) - of_small) / (2 * (large.bytes - small.bytes)),
             LEAST_SHARE / machine->to_device_bytes);
    machine->remap_bytes = 1 / per_byte;
    machine->remaps = CHUNKS / fmax(of_small - 2 * small.bytes * per_byte, LEAST_SHARE * of_small);
    double in = large.bytes / machine->to_device_bytes, out = large.bytes / machine->to_host_bytes;
    double overlapped = both_ways.seconds - large.seconds + in - fabs(in - out);
    machine->duplex_share = fmin(in, out) / fmax(overlapped, fmin(in, out));
}

bool umt_move_costs_measure(struct umt_handle_source *source, struct umt_machine *machine,
                            struct umt_error *err)
{
    struct bench bench = {source, umt_mover_create(source, err), err};
    if (!bench.mover)
        return false;
    struct exchange small, large, both_ways;
    bool ok = time_exchange(&bench, SMALL_BYTES, false, &small) &&
              time_exchange(&bench, LARGE_BYTES, false, &large) &&
              time_exchange(&bench, LARGE_BYTES, true, &both_ways);
    umt_mover_destroy(bench.mover);
    if (ok)
        fit(machine, small, large, both_ways);
    return ok;
}
