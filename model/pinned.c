/* pinned.c: replay a trace with each block fixed on the device or on the host. */
#include "model/ledger.h"
#include "model/residence.h"

static void charge_copy(struct umt_ledger *ledger, const struct umt_use *use)
{
    struct umt_cost cost = {0};
    *(use->visit.written ? &cost.h2d_bytes : &cost.d2h_bytes) = use->bytes;
    umt_ledger_charge(ledger, use->visit.allocation, &cost);
}

void umt_replay_pinned(struct umt_ledger *ledger, const struct umt_plan *plan, uint64_t budget)
{
    const struct umt_trace *trace = ledger->prediction->scenario.trace;
    struct umt_residence residence;
    umt_residence_open(&residence, trace, plan, UMT_BACKEND_PINNED, budget);
    umt_vec_each (step, &trace->steps) {
        umt_residence_follow(&residence, step);
        if (!step->counted || !umt_is_gpu_work(trace, step, UMT_BACKEND_PINNED))
            continue;
        umt_ledger_begin(ledger, step);
        umt_each_use (use, trace, step) {
            bool on_device =
                umt_residence_on_device(&residence, use->visit.allocation, use->visit.block);
            if (on_device && umt_on_cpu(step))
                charge_copy(ledger, use);
            else if (!on_device && !umt_on_cpu(step))
                umt_ledger_remote(ledger, use, 1);
        }
        umt_ledger_end(ledger);
    }
    ledger->prediction->device_peak_bytes = residence.peak_bytes;
    umt_residence_close(&residence);
}
