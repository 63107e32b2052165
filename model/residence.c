#include "model/residence.h"

#define CUDA_ALIGNMENT 512

void umt_residence_open(struct umt_residence *residence, const struct umt_trace *trace,
                        const struct umt_plan *plan, enum umt_backend backend,
                        uint64_t budget_bytes)
{
    *residence = (struct umt_residence){
        .trace = trace,
        .backend = backend,
        .placer = umt_placer_create(plan, budget_bytes, CUDA_ALIGNMENT),
        .placements = umt_calloc(trace->allocations.count, sizeof *residence->placements),
    };
}

void umt_residence_follow(struct umt_residence *residence, const struct umt_step *step)
{
    if (step->kind != UMT_STEP_ALLOC && step->kind != UMT_STEP_FREE)
        return;
    const struct umt_allocation *allocation = &residence->trace->allocations.items[step->subject];
    struct umt_placement *placement = &residence->placements[step->subject];
    if (umt_is_fixed(allocation)) {
        int64_t change = umt_mapped_bytes(allocation->bytes);
        if (step->kind == UMT_STEP_FREE)
            change = -change;
        umt_placer_charge(residence->placer, change);
        residence->fixed_bytes += change;
    } else if (step->kind == UMT_STEP_ALLOC && umt_is_movable(allocation, residence->backend)) {
        struct umt_subject subject = umt_subject_of(residence->trace, allocation);
        umt_placer_place(residence->placer, &subject, placement);
    } else if (placement->pieces.count) {
        umt_placer_release(residence->placer, placement);
    }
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
