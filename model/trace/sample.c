#include "model/trace/sample.h"

#include "support/text.h"

#define MOST_STRETCHES_UNCUT 16
#define MOST_STRETCHES_KEPT 8

/* A power of two, so that a longer run keeps none that a shorter one has left out. */
static uint32_t stride_up_to(uint32_t last_stretch)
{
    uint32_t stride = 1;
    while (last_stretch >= MOST_STRETCHES_UNCUT && last_stretch / stride >= MOST_STRETCHES_KEPT)
        stride *= 2;
    return stride;
}

bool umt_stretch_may_be_sampled(uint32_t stretch)
{
    return stretch % stride_up_to(stretch) == 0;
}

void umt_trace_sample(struct umt_trace *trace)
{
    uint32_t last = 0;
    umt_vec_each (op, &trace->ops)
        last = UMT_MAX(last, op->stretch);
    uint32_t stride = stride_up_to(last);
    if (stride == 1)
        return;
    /* Allocations, frees and hints come before all kinds of work in the enum. */
    size_t kept = 0;
    umt_vec_each (op, &trace->ops)
        if (op->kind < UMT_OP_LAUNCH || op->stretch % stride == 0)
            trace->ops.items[kept++] = *op;
    trace->ops.count = kept;
    umt_note_add(
        &trace->notes,
        umt_format("The predictions cover one stretch of %d launches in every %u, and their "
                   "times and amounts are of that part alone. --all-launches takes all, as "
                   "`umtune tune` does.",
                   UMT_STRETCH_LAUNCHES, stride));
}
