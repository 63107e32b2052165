#include "model/trace/sample.h"

#include "support/text.h"

/* A stretch is long enough for a loop of most programs to come round many times. */
#define STRETCHES 8
#define STRETCH_LAUNCHES 4000
#define MOST_LAUNCHES (2 * STRETCHES * STRETCH_LAUNCHES)

void umt_trace_sample(struct umt_trace *trace)
{
    size_t launches = 0, seen = 0, kept = 0;
    umt_vec_each (op, &trace->ops)
        launches += op->kind == UMT_OP_LAUNCH && op->counted;
    if (launches <= MOST_LAUNCHES)
        return;
    /* Allocations, frees and hints come before all kinds of work in the enum. */
    size_t period = umt_ceil_div(launches, STRETCHES);
    umt_vec_each (op, &trace->ops) {
        if (op->kind < UMT_OP_LAUNCH || seen % period < STRETCH_LAUNCHES)
            trace->ops.items[kept++] = *op;
        seen += op->kind == UMT_OP_LAUNCH && op->counted;
    }
    trace->ops.count = kept;
    char *note = umt_format("The predictions cover %d of the %zu launches, in %d evenly spaced "
                            "stretches, and their times and amounts are of that part alone. "
                            "--all-launches takes all, as `umtune tune` does.",
                            STRETCHES * STRETCH_LAUNCHES, launches, STRETCHES);
    umt_names_intern(&trace->notes, note);
    free(note);
}
