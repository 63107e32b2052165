#include "model/residence.h"

#define CUDA_ALIGNMENT 512

void umt_residence_open(struct umt_residence *residence, const struct umt_trace *trace,
                        const struct umt_plan *plan, enum umt_backend backend,
                        uint64_t budget_bytes)
{
    *residence = (struct umt_residence){
        .trace = trace,
        .plan = plan,
        .backend = backend,
        .placer = umt_placer_create(plan, budget_bytes, CUDA_ALIGNMENT),
        .placements = umt_calloc(trace->allocations.count, sizeof *residence->placements),
    };
}

/* What cannot move is charged even past the budget, which the peak then shows. */
static void place(struct umt_residence *residence, const struct umt_allocation *allocation,
                  struct umt_placement *placement)
{
    struct umt_subject subject = umt_subject_of(residence->trace, allocation);
    bool is_placed = umt_is_movable(allocation, residence->backend) ||
                     (allocation->exported && umt_plan_exports(residence->plan, subject.name));
    if (is_placed)
        is_placed = umt_placer_place(residence->placer, &subject, placement);
    if (!umt_is_fixed(allocation))
        return;
    residence->fixed_bytes += umt_taken_bytes(allocation);
    if (!is_placed)
        umt_placer_charge(residence->placer, (int64_t)umt_taken_bytes(allocation));
}

static void release(struct umt_residence *residence, const struct umt_allocation *allocation,
                    struct umt_placement *placement)
{
    uint64_t fixed_bytes = umt_is_fixed(allocation) ? umt_taken_bytes(allocation) : 0;
    residence->fixed_bytes -= fixed_bytes;
    if (placement->pieces.count)
        umt_placer_release(residence->placer, placement);
    else
        umt_placer_charge(residence->placer, -(int64_t)fixed_bytes);
}

void umt_residence_follow(struct umt_residence *residence, const struct umt_step *step)
{
    if (step->kind != UMT_STEP_ALLOC && step->kind != UMT_STEP_FREE)
        return;
    (step->kind == UMT_STEP_ALLOC ? place : release)(
        residence, &residence->trace->allocations.items[step->subject],
        &residence->placements[step->subject]);
    uint64_t device_bytes = umt_placer_device_bytes(residence->placer);
    residence->peak_bytes = UMT_MAX(residence->peak_bytes, device_bytes);
    residence->fixed_peak_bytes = UMT_MAX(residence->fixed_peak_bytes, residence->fixed_bytes);
}

bool umt_residence_on_device(const struct umt_residence *residence, uint32_t allocation,
                             uint64_t block)
{
    umt_vec_each (piece, &residence->placements[allocation].pieces)
        if (block * UMT_BLOCK_BYTES < piece->offset + piece->bytes)
            return piece->on_device;
    return umt_is_fixed(&residence->trace->allocations.items[allocation]);
}

void umt_residence_close(struct umt_residence *residence)
{
    umt_placer_destroy(residence->placer);
    free(residence->placements);
}
