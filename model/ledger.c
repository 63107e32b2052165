#include "model/ledger.h"

#include "model/link.h"
#include "model/link_maps.h"

#define TIMELINE_POINTS 128

static void add_cost(struct umt_cost *sum, const struct umt_cost *cost, double weight)
{
    sum->faults += weight * cost->faults;
    sum->cpu_faults += weight * cost->cpu_faults;
    sum->evictions += weight * cost->evictions;
    sum->h2d_bytes += weight * cost->h2d_bytes;
    sum->d2h_bytes += weight * cost->d2h_bytes;
    sum->remote_bytes += weight * cost->remote_bytes;
    sum->refetched_bytes += weight * cost->refetched_bytes;
    sum->bounced_bytes += weight * cost->bounced_bytes;
    sum->seconds += weight * cost->seconds;
}

static uint32_t object_of(const struct umt_ledger *ledger, uint32_t allocation)
{
    return ledger->prediction->scenario.trace->allocations.items[allocation].object;
}

static void note_cause(struct umt_cause *cause, const struct umt_step *step,
                       const struct umt_cost *cost, double weight)
{
    if (cost->bounced_bytes && cause->last_bounce != step) {
        cause->bounces++;
        cause->last_bounce = step;
    }
    if (step->kind != UMT_STEP_LAUNCH)
        return;
    double bytes = weight * (cost->refetched_bytes + cost->bounced_bytes);
    cause->lead_bytes += cause->kernel == step->subject ? bytes : -bytes;
    if (cause->lead_bytes < 0) {
        cause->kernel = step->subject;
        cause->lead_bytes = -cause->lead_bytes;
    }
}

void umt_ledger_begin(struct umt_ledger *ledger, const struct umt_step *step)
{
    ledger->step = step;
    ledger->weight = step->counted;
    ledger->step_cost = (struct umt_cost){0};
    ledger->remote.count = 0;
}

void umt_ledger_charge(struct umt_ledger *ledger, uint32_t allocation, const struct umt_cost *cost)
{
    if (!ledger->weight)
        return;
    uint32_t object = object_of(ledger, allocation);
    note_cause(&ledger->prediction->causes[object], ledger->step, cost, ledger->weight);
    add_cost(&ledger->prediction->objects[object], cost, ledger->weight);
    add_cost(&ledger->step_cost, cost, ledger->weight);
}

void umt_ledger_mark(struct umt_ledger *ledger, uint32_t allocation, uint32_t block,
                     const struct umt_cost *cost)
{
    struct umt_link_maps *maps = ledger->prediction->scenario.maps;
    if (!maps || !ledger->weight)
        return;
    unsigned uses =
        (cost->h2d_bytes ? UMT_LINK_FETCH : 0) | (cost->evictions ? UMT_LINK_EVICTION : 0);
    double now = ledger->prediction->total.seconds + ledger->step_cost.seconds;
    umt_link_maps_mark(maps, (struct umt_link_mark){allocation, block, uses, now,
                                                    now + ledger->weight * cost->seconds});
}

/* Once the step's time is known. */
static void mark_remote(const struct umt_ledger *ledger, const struct umt_use *use)
{
    double start = ledger->prediction->total.seconds;
    double length = ledger->step_cost.seconds / UMT_MOMENTS;
    for (unsigned i = 0; i < UMT_MOMENTS; i++)
        if (!use->moments || use->moments >> i & 1)
            umt_link_maps_mark(ledger->prediction->scenario.maps,
                               (struct umt_link_mark){use->visit.allocation, use->visit.block,
                                                      UMT_LINK_REMOTE, start + i * length,
                                                      start + (i + 1) * length});
}

void umt_ledger_remote(struct umt_ledger *ledger, const struct umt_use *use, double share)
{
    umt_vec_push(&ledger->remote, (struct umt_remote_use){use, share});
}

/* Returns how long the step's remote uses hold the link. Each object is charged what its own would
 * take alone. */
static double settle_remote(struct umt_ledger *ledger)
{
    const struct umt_machine *machine = ledger->prediction->scenario.machine;
    struct umt_link_load all = {0};
    double lasting_blocks = 0;
    umt_vec_each (remote, &ledger->remote)
        lasting_blocks += remote->use->lasting;
    umt_vec_each (remote, &ledger->remote) {
        const struct umt_use *use = remote->use;
        struct umt_link_load load = umt_link_load_of(machine, use, lasting_blocks);
        struct umt_cost *cost =
            &ledger->prediction->objects[object_of(ledger, use->visit.allocation)];
        cost->remote_bytes += remote->share * use->bytes;
        cost->seconds += remote->share * umt_link_seconds(load);
        ledger->step_cost.remote_bytes += remote->share * use->bytes;
        umt_link_load_add(&all, load, remote->share);
    }
    return umt_link_seconds(all);
}

/* When the timeline is full, every other point goes, and later ones lie as far apart. */
static void extend_timeline(struct umt_ledger *ledger)
{
    struct umt_prediction *prediction = ledger->prediction;
    size_t count = prediction->timeline.count;
    double last = count ? prediction->timeline.items[count - 1].seconds : 0;
    if (prediction->total.seconds <= last + ledger->timeline_spacing)
        return;
    umt_vec_push(&prediction->timeline, prediction->total);
    if (count + 1 < TIMELINE_POINTS)
        return;
    prediction->timeline.count = TIMELINE_POINTS / 2;
    for (size_t i = 0; i < prediction->timeline.count; i++)
        prediction->timeline.items[i] = prediction->timeline.items[2 * i + 1];
    ledger->timeline_spacing = prediction->total.seconds / TIMELINE_POINTS;
}

void umt_ledger_end(struct umt_ledger *ledger)
{
    struct umt_prediction *prediction = ledger->prediction;
    const struct umt_scenario *scenario = &prediction->scenario;
    const struct umt_step *step = ledger->step;
    if (!step->counted)
        return;
    if (umt_is_gpu_work(scenario->trace, step, scenario->backend))
        ledger->step_cost.seconds += umt_overlap(
            umt_base_seconds(scenario->machine, scenario->trace, step), settle_remote(ledger));
    for (size_t i = 0; scenario->maps && i < ledger->remote.count; i++)
        mark_remote(ledger, ledger->remote.items[i].use);
    add_cost(&prediction->total, &ledger->step_cost, 1);
    if (step->kind == UMT_STEP_LAUNCH)
        add_cost(&prediction->kernels[step->subject], &ledger->step_cost, 1);
    extend_timeline(ledger);
}

void umt_ledger_close(struct umt_ledger *ledger)
{
    struct umt_prediction *prediction = ledger->prediction;
    const struct umt_trace *trace = prediction->scenario.trace;
    for (size_t i = 0; i < trace->objects.count; i++)
        add_cost(&prediction->groups[trace->objects.items[i].group], &prediction->objects[i], 1);
    size_t count = prediction->timeline.count;
    if (count && prediction->timeline.items[count - 1].seconds == prediction->total.seconds)
        prediction->timeline.count--;
    umt_vec_push(&prediction->timeline, prediction->total);
    umt_vec_free(&ledger->remote);
}
