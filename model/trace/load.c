#include "model/trace/load.h"

#include <math.h>

#include "model/trace/condense.h"
#include "model/trace/ranges.h"
#include "model/trace/repeats.h"
#include "model/trace/sample.h"
#include "model/trace/timing.h"
#include "model/trace/traffic.h"
#include "recording/walk.h"
#include "support/size.h"
#include "support/text.h"

#define FULL_OPERAND_BYTES 0x1p20 /* a smaller one is a bias or a scale */
#define LARGEST_ALLOCATION (UINT64_C(16) << 40)

/* One recording, while it is read. */
struct loader {
    uint64_t peak_bytes;
    struct umt_trace *trace;
    const struct umt_trace_options *options;
    struct umt_walk walk;
    struct umt_elapsed elapsed;
    struct umt_condenser condenser;
    struct umt_map objects, kernels, allocations; /* the trace's numbers, by the recording's */
    struct umt_map shapes;
    struct umt_range_finder ranges;
    UMT_VEC(struct umt_pointer) pointed;
    uint64_t work_ns;  /* the time of the latest launch or copy */
    uint64_t launches; /* inside the phase */
    uint32_t stretch;
    bool is_log, lacks_probes, skips_uses;
};

static struct umt_trace_op *add_op(struct loader *loader, enum umt_trace_op_kind kind,
                                   uint32_t subject)
{
    struct umt_trace *trace = loader->trace;
    umt_fold_repeat(trace, &loader->shapes);
    struct umt_trace_op op = {
        .kind = kind,
        .subject = subject,
        .stretch = loader->stretch,
        .counted = umt_walk_in_phase(&loader->walk),
        .first_use = trace->uses.count,
        .first_range = trace->ranges.count,
        .first_visit = trace->visits.count,
    };
    umt_vec_push(&trace->ops, op);
    return &trace->ops.items[trace->ops.count - 1];
}

static void take_run(struct loader *loader, const struct umt_run *run)
{
    struct umt_trace *trace = loader->trace;
    loader->is_log = !run->backend[0];
    loader->lacks_probes = !loader->is_log && run->probes == UMT_PROBES_OFF;
    if (run->coherent_link)
        umt_names_intern(&trace->notes, "The recorded GPU has a coherent link, which the model "
                                        "does not cover: this is how it would run over PCIe.");
    if (trace->gpu[0])
        return;
    free(trace->gpu);
    trace->gpu = umt_strdup(run->gpu);
    trace->run = *run;
    trace->run.command = trace->run.backend = trace->run.gpu = trace->run.wrappers = NULL;
}

static void take_object(struct loader *loader, const struct umt_object *object)
{
    static const struct umt_plan no_plan;
    struct umt_trace *trace = loader->trace;
    size_t number = umt_names_intern(&trace->object_names, object->name);
    *umt_map_at(&loader->objects, object->id) = number;
    if (number < trace->objects.count)
        return;
    const struct umt_plan *plan = loader->options->plan ? loader->options->plan : &no_plan;
    const char *group = umt_plan_group(plan, object->name, object->group);
    umt_vec_push(&trace->objects,
                 (struct umt_trace_object){.group = umt_names_intern(&trace->group_names, group)});
}

static bool take_alloc(struct loader *loader, const struct umt_alloc *alloc, struct umt_error *err)
{
    if (alloc->kind == UMT_MEMORY_PART && alloc->bytes)
        umt_live_add(&loader->ranges.parts, alloc);
    if (!umt_takes_gpu_memory(alloc))
        return true;
    if (alloc->bytes > LARGEST_ALLOCATION)
        return umt_fail(err, "%s has an allocation of %s, but the model takes up to %s",
                        loader->walk.path, umt_size_label(alloc->bytes).text,
                        umt_size_label(LARGEST_ALLOCATION).text);
    struct umt_trace *trace = loader->trace;
    if (alloc->device > 0 && trace->run.gpu_count > 1)
        umt_names_intern(&trace->notes, "The model does not cover several GPUs in one process: "
                                        "it puts all memory and work on one.");
    struct umt_alloc numbered = *alloc;
    numbered.id = trace->allocations.count;
    umt_live_add(&loader->condenser.live, &numbered);
    umt_map_free(&loader->condenser.launches);
    if (loader->condenser.live.bytes > loader->peak_bytes) {
        trace->requested_peak_bytes += loader->condenser.live.bytes - loader->peak_bytes;
        loader->peak_bytes = loader->condenser.live.bytes;
    }
    uint32_t number = numbered.id, owner = *umt_map_at(&loader->objects, alloc->object);
    struct umt_trace_object *object = &trace->objects.items[owner];
    object->live_bytes += alloc->bytes;
    object->bytes = UMT_MAX(object->bytes, object->live_bytes);
    struct umt_trace_allocation allocation = {
        .object = owner,
        .kind = alloc->kind,
        .nth = ++object->allocations,
        .address = alloc->address,
        .bytes = alloc->bytes,
        .host_bytes = alloc->host_bytes,
    };
    umt_vec_push(&trace->allocations, allocation);
    *umt_map_at(&loader->allocations, alloc->id) = number;
    add_op(loader, UMT_OP_ALLOC, number);
    return true;
}

static void release(void *context, const struct umt_alloc *alloc)
{
    struct loader *loader = context;
    const struct umt_trace_allocation *allocation = &loader->trace->allocations.items[alloc->id];
    loader->trace->objects.items[allocation->object].live_bytes -= allocation->bytes;
    umt_map_free(&loader->condenser.launches);
    umt_ranges_end_parts(&loader->ranges, alloc);
    add_op(loader, UMT_OP_FREE, alloc->id);
}

static void take_reference(struct loader *loader, const struct umt_event *event)
{
    struct umt_trace *trace = loader->trace;
    const uint64_t *number = umt_map_find(&loader->allocations, event->ref.id);
    if (number && event->type == UMT_EVENT_EXPORT) {
        trace->objects.items[trace->allocations.items[*number].object].exported = true;
    } else if (number) {
        umt_live_remove(&loader->condenser.live, *number);
        umt_map_remove(&loader->allocations, event->ref.id);
    } else if (event->type == UMT_EVENT_FREE) {
        umt_live_remove(&loader->ranges.parts, event->ref.id);
    }
}

/* The events of one graph launch have one time. Its copies have no mark of their own. */
static void join_graph(struct loader *loader, struct umt_trace_op *op,
                       const struct umt_event *event, bool is_marked)
{
    op->joins_graph = op > loader->trace->ops.items && op[-1].in_graph &&
                      event->time_ns == loader->work_ns && (is_marked || op->kind != UMT_OP_LAUNCH);
    op->in_graph = is_marked || op->joins_graph;
    loader->work_ns = event->time_ns;
}

static float share_of_pass(const struct umt_trace *trace, const struct umt_trace_op *op,
                           uint64_t advance)
{
    double bytes = 0;
    umt_each_range (range, trace, op)
        bytes += (double)UMT_MIN(range->bytes, advance);
    return (float)fmin(1, bytes / op->bytes);
}

/* A kernel that has no time for one pass was given less than it seems, such as the front of a
 * scratch buffer. What it reads beyond one pass falls on its operands about equally, so a small one
 * is passed more often: think of the weights in a matrix product. */
static void guess_uses(struct umt_trace *trace, const struct umt_trace_op *op)
{
    double weights = 0;
    umt_each_range (range, trace, op)
        weights += fmin(1, (double)range->bytes / FULL_OPERAND_BYTES);
    struct umt_block_use *use = trace->uses.items + op->first_use;
    umt_each_range (range, trace, op) {
        double passes = op->bytes / weights / fmax((double)range->bytes, FULL_OPERAND_BYTES);
        struct umt_guessed_use guessed = {.extra_passes = (float)passes};
        uint64_t advance = 0;
        for (uint64_t blocks = umt_range_blocks(range); blocks; blocks--) {
            advance += (uint64_t)use->bytes;
            guessed.begin = guessed.end;
            guessed.end = share_of_pass(trace, op, advance);
            use++->guessed = guessed;
        }
    }
}

static void guess_launch(struct loader *loader, struct umt_trace_op *op,
                         const struct umt_launch *launch)
{
    struct umt_trace *trace = loader->trace;
    umt_names_intern(&trace->notes,
                     "Some kernels are untraced (`umtune show --by kernel` lists them): each is "
                     "taken to read what its parameters point to, as often as its time allows.");
    op->untraced = true;
    op->occupancy = (float)umt_occupancy_of(launch);
    trace->has_untraced |= op->counted && loader->pointed.count;
    umt_each_range (range, trace, op) {
        const struct umt_trace_allocation *allocation =
            &trace->allocations.items[range->allocation];
        umt_condense_range(&loader->condenser, allocation->address + range->offset, range->bytes,
                           UMT_READ);
        trace->objects.items[allocation->object].written = true; /* for all we know */
        trace->may_reach_further |= op->counted && range->most_bytes > range->bytes;
    }
    guess_uses(trace, op);
}

static void take_launch(struct loader *loader, const struct umt_event *event)
{
    struct umt_launch launch = event->launch;
    loader->stretch = (uint32_t)(loader->launches / UMT_STRETCH_LAUNCHES);
    loader->launches += umt_walk_in_phase(&loader->walk);
    loader->skips_uses = loader->options->samples && !umt_stretch_may_be_sampled(loader->stretch);
    if (loader->skips_uses)
        launch.page_count = launch.pointed_count = 0;
    /* A log's launches differ in the order of their rows too. */
    if (loader->skips_uses || loader->is_log)
        launch.pages_id = 0;
    struct umt_trace_op *op =
        add_op(loader, UMT_OP_LAUNCH, *umt_map_at(&loader->kernels, launch.kernel));
    op->seconds = (double)launch.duration_ns * 1e-9;
    op->overlapped = umt_overlapped_share(&loader->elapsed, event);
    op->probed = launch.flags & UMT_LAUNCH_PROBED && launch.duration_ns;
    op->host_placed = launch.flags & UMT_LAUNCH_HOST_PLACED;
    if (launch.flags & UMT_LAUNCH_OVERFLOWED)
        umt_names_intern(&loader->trace->notes, "The recording lost some accesses, so these "
                                                "figures may be too low.");
    loader->pointed.count = 0;
    for (size_t i = 0; i < launch.pointed_count; i++) {
        const uint64_t *number = umt_map_find(&loader->allocations, launch.pointed[i].alloc);
        const struct umt_alloc *alloc =
            number ? umt_live_find(&loader->condenser.live, *number) : NULL;
        if (alloc && launch.pointed[i].offset < alloc->bytes)
            umt_vec_push(&loader->pointed, (struct umt_pointer){*number, launch.pointed[i].offset});
    }
    launch.pointed = loader->pointed.items;
    launch.pointed_count = loader->pointed.count;
    op->threads = 1;
    for (int axis = 0; axis < 3; axis++)
        op->threads *= (uint64_t)launch.grid[axis] * launch.block[axis];
    op->shared_bytes = launch.shared_bytes;
    umt_ranges_of_pointers(&loader->ranges, &launch);
    if (launch.flags & UMT_LAUNCH_GUESSED)
        guess_launch(loader, op, &launch);
    else
        umt_condense_launch(&loader->condenser, &launch);
    if (!op->range_count)
        umt_ranges_of_uses(&loader->ranges, !loader->is_log);
    join_graph(loader, op, event, launch.flags & (UMT_LAUNCH_IN_GRAPH | UMT_LAUNCH_WHOLE_GRAPH));
}

/* A GPU's own log is not replayed in order: under faults, its warps would take another. */
static void take_rows(struct loader *loader, const struct umt_accesses *rows)
{
    const struct umt_trace *trace = loader->trace;
    if (!loader->is_log || loader->skips_uses || !trace->ops.count ||
        trace->ops.items[trace->ops.count - 1].kind != UMT_OP_LAUNCH)
        return;
    for (size_t i = 0; i < rows->count; i++)
        umt_condense_row(&loader->condenser, &rows->items[i]);
}

static void take_copy(struct loader *loader, const struct umt_event *event)
{
    const struct umt_copy *copy = &event->copy;
    const struct umt_live *live = &loader->condenser.live;
    bool inside =
        umt_live_at(live, copy->destination) && (!copy->source || umt_live_at(live, copy->source));
    struct umt_trace_op *op = add_op(loader, inside ? UMT_OP_DEVICE_COPY : UMT_OP_HOST_COPY, 0);
    op->seconds = (double)copy->duration_ns * 1e-9;
    op->overlapped = umt_overlapped_share(&loader->elapsed, event);
    op->host_placed = inside;
    if (copy->source)
        umt_condense_range(&loader->condenser, copy->source, copy->bytes, UMT_READ);
    umt_condense_range(&loader->condenser, copy->destination, copy->bytes, UMT_WRITE);
    if (inside)
        umt_ranges_of_copy(&loader->ranges, copy);
    join_graph(loader, op, event, false);
}

static void take_hint(struct loader *loader, const struct umt_hint *hint)
{
    struct umt_trace *trace = loader->trace;
    const struct umt_alloc *alloc = umt_live_at(&loader->condenser.live, hint->address);
    if (!alloc || !hint->bytes)
        return;
    struct umt_trace_hint traced = {
        .kind = hint->kind,
        .allocation = alloc->id,
        .offset = hint->address - alloc->address,
        .bytes = UMT_MIN(hint->bytes, alloc->address + alloc->bytes - hint->address),
        .on_cpu = hint->location == UMT_CPU,
    };
    add_op(loader, UMT_OP_HINT, trace->hints.count);
    umt_vec_push(&trace->hints, traced);
}

static bool take_event(void *visitor, const struct umt_event *event, struct umt_error *err)
{
    struct loader *loader = visitor;
    bool is_work = event->type == UMT_EVENT_LAUNCH || event->type == UMT_EVENT_COPY ||
                   event->type == UMT_EVENT_CPU_TOUCH;
    if (is_work && loader->options->sizes_only)
        return true;
    switch (event->type) {
    case UMT_EVENT_RUN:
        if (*event->run.profiler && !loader->options->sizes_only)
            return umt_fail(
                err, "%s comes from %s, which sees no accesses; a prediction needs `umtune record`",
                loader->walk.path, event->run.profiler);
        take_run(loader, &event->run);
        break;
    case UMT_EVENT_OBJECT:
        take_object(loader, &event->object);
        break;
    case UMT_EVENT_MANAGED_REFUSAL:
        loader->trace->asked_for_managed = true;
        break;
    case UMT_EVENT_ALLOC:
        loader->trace->asked_for_managed |= event->alloc.kind == UMT_MEMORY_MANAGED;
        return take_alloc(loader, &event->alloc, err);
    case UMT_EVENT_FREE:
    case UMT_EVENT_EXPORT:
        take_reference(loader, event);
        break;
    case UMT_EVENT_KERNEL:
        *umt_map_at(&loader->kernels, event->kernel.id) =
            umt_names_intern(&loader->trace->kernel_names, event->kernel.name);
        break;
    case UMT_EVENT_LAUNCH:
        if (loader->lacks_probes)
            return umt_fail(err,
                            "%s was recorded without probes, so it holds no accesses; record "
                            "again without --faults, or add --probes",
                            loader->walk.path);
        take_launch(loader, event);
        break;
    case UMT_EVENT_ACCESSES:
        take_rows(loader, &event->accesses);
        break;
    case UMT_EVENT_COPY:
        take_copy(loader, event);
        break;
    case UMT_EVENT_CPU_TOUCH:
        add_op(loader, UMT_OP_CPU_TOUCH, 0);
        umt_condense_range(&loader->condenser, event->cpu_touch.address, event->cpu_touch.bytes,
                           event->cpu_touch.kind);
        break;
    case UMT_EVENT_HINT:
        take_hint(loader, &event->hint);
        break;
    default:
        break;
    }
    return true;
}

/* What follows is another process, which starts with nothing. */
static void end_process(struct loader *loader)
{
    struct umt_live *live = &loader->condenser.live;
    for (const struct umt_alloc *last; (last = umt_range_last(&live->wholes));)
        umt_live_remove(live, last->id);
    umt_vec_each (object, &loader->trace->objects)
        object->allocations = 0;
    umt_live_free(live);
    umt_elapsed_free(&loader->elapsed);
    umt_vec_free(&loader->condenser.pieces);
    umt_map_free(&loader->condenser.launches);
    umt_range_finder_free(&loader->ranges);
    umt_vec_free(&loader->pointed);
    umt_map_free(&loader->shapes);
    umt_map_free(&loader->objects);
    umt_map_free(&loader->kernels);
    umt_map_free(&loader->allocations);
}

bool umt_trace_add_recording(struct umt_trace *trace, const char *path,
                             const struct umt_trace_options *options, struct umt_error *err)
{
    struct loader loader = {.trace = trace, .options = options};
    loader.walk = (struct umt_walk){path, options->phase, take_event, .visitor = &loader,
                                    .skips_pages = options->sizes_only};
    loader.condenser =
        (struct umt_condenser){trace, .live = {.on_end = release, .context = &loader}};
    loader.ranges = umt_range_finder_of(trace, &loader.condenser.live);
    bool ok = umt_walk_recording(&loader.walk, err);
    if (ok && loader.walk.damage)
        umt_note_add(&trace->notes,
                     umt_format("%s is incomplete (%s): only what it holds is predicted.", path,
                                loader.walk.damage));
    end_process(&loader);
    if (ok && options->phase && !loader.walk.saw_phase)
        return umt_fail(err,
                        "%s has no phase \"%s\"; a program marks its phases with umtune.h or NVTX",
                        path, options->phase);
    return ok;
}
