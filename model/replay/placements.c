#include "model/replay/placements.h"

#define CUDA_ALIGNMENT 512

void umt_placements_open(struct umt_placements *placements, const struct umt_trace *trace,
                         const struct umt_plan *plan, enum umt_backend backend,
                         uint64_t budget_bytes)
{
    *placements = (struct umt_placements){
        .trace = trace,
        .plan = plan,
        .backend = backend,
        .placer = umt_placer_create(plan, budget_bytes, CUDA_ALIGNMENT),
        .by_allocation = umt_calloc(trace->allocations.count, sizeof *placements->by_allocation),
    };
}

/* What cannot move is charged even past the budget, which the peak then shows. */
static void place(struct umt_placements *placements, const struct umt_trace_allocation *allocation,
                  struct umt_placement *placement)
{
    struct umt_subject subject = umt_subject_of(placements->trace, allocation);
    bool is_placed = umt_is_movable(allocation, placements->backend) ||
                     (allocation->exported && umt_plan_exports(placements->plan, subject.name));
    if (is_placed)
        is_placed = umt_placer_place(placements->placer, &subject, placement);
    if (!umt_is_fixed(allocation))
        return;
    placements->fixed_bytes += umt_taken_bytes(allocation);
    if (!is_placed)
        umt_placer_charge(placements->placer, (int64_t)umt_taken_bytes(allocation));
}

static void release(struct umt_placements *placements,
                    const struct umt_trace_allocation *allocation, struct umt_placement *placement)
{
    uint64_t fixed_bytes = umt_is_fixed(allocation) ? umt_taken_bytes(allocation) : 0;
    placements->fixed_bytes -= fixed_bytes;
    if (placement->pieces.count)
        umt_placer_release(placements->placer, placement);
    else
        umt_placer_charge(placements->placer, -(int64_t)fixed_bytes);
}

void umt_placements_follow(struct umt_placements *placements, const struct umt_trace_op *op)
{
    if (op->kind != UMT_OP_ALLOC && op->kind != UMT_OP_FREE)
        return;
    (op->kind == UMT_OP_ALLOC ? place : release)(placements,
                                                 &placements->trace->allocations.items[op->subject],
                                                 &placements->by_allocation[op->subject]);
    uint64_t device_bytes = umt_placer_device_bytes(placements->placer);
    placements->peak_bytes = UMT_MAX(placements->peak_bytes, device_bytes);
    placements->fixed_peak_bytes = UMT_MAX(placements->fixed_peak_bytes, placements->fixed_bytes);
}

bool umt_placements_on_device(const struct umt_placements *placements, uint32_t allocation,
                              uint64_t block)
{
    const struct umt_placement *placement = &placements->by_allocation[allocation];
    if (!placement->pieces.count)
        return umt_is_fixed(&placements->trace->allocations.items[allocation]);
    const struct umt_piece *piece = placement->pieces.items;
    for (size_t count = placement->pieces.count; count > 1; count -= count / 2)
        if (piece[count / 2].offset <= block * UMT_BLOCK_BYTES)
            piece += count / 2;
    return piece->on_device;
}

void umt_placements_close(struct umt_placements *placements)
{
    umt_placer_destroy(placements->placer);
    free(placements->by_allocation);
}
