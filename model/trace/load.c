/* load.c: read recordings into a trace. */
#include "model/trace/condense.h"
#include "model/trace/repeats.h"
#include "model/trace/timing.h"
#include "recording/reader.h"
#include "support/size.h"
#include "support/text.h"

#define LARGEST_ALLOCATION (UINT64_C(16) << 40)
#define SELDOM 32 /* one launch in so many */

/* One recording, while it is read. */
struct loader {
    struct umt_trace *trace;
    const struct umt_trace_options *options;
    const char *path;
    struct umt_condenser condenser;
    struct umt_map objects, kernels, allocations; /* the trace's numbers, by the recording's */
    struct umt_map shapes;
    UMT_VEC(uint64_t) pointed;
    unsigned phase_depth; /* 0 outside the chosen phase */
    bool saw_phase, is_log, lacks_probes;
};

static struct umt_trace_op *add_op(struct loader *loader, enum umt_trace_op_kind kind,
                                   uint32_t subject)
{
    struct umt_trace *trace = loader->trace;
    umt_fold_repeat(trace, &loader->shapes);
    struct umt_trace_op op = {
        .kind = kind,
        .subject = subject,
        .counted = !loader->options->phase || loader->phase_depth,
        .first_use = trace->uses.count,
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
    if (alloc->kind == UMT_MEMORY_HOST || alloc->kind == UMT_MEMORY_PART || !alloc->bytes)
        return true;
    if (alloc->bytes > LARGEST_ALLOCATION)
        return umt_fail(err, "%s has an allocation of %s, but the model takes up to %s",
                        loader->path, umt_size_label(alloc->bytes).text,
                        umt_size_label(LARGEST_ALLOCATION).text);
    struct umt_trace *trace = loader->trace;
    if (alloc->device > 0 && trace->run.gpu_count > 1)
        umt_names_intern(&trace->notes, "The model does not cover several GPUs in one process: "
                                        "it puts all memory and work on one.");
    struct umt_alloc numbered = *alloc;
    numbered.id = trace->allocations.count;
    umt_live_add(&loader->condenser.live, &numbered);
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
    }
}

static void guess_launch(struct loader *loader)
{
    struct umt_trace *trace = loader->trace;
    umt_names_intern(&trace->notes, "Some kernels are untraced (`umtune show` lists them): each is "
                                    "taken to read, once, all that its parameters point to.");
    umt_vec_each (number, &loader->pointed) {
        const struct umt_trace_allocation *allocation = &trace->allocations.items[*number];
        umt_condense_range(&loader->condenser, allocation->address, allocation->bytes, UMT_READ);
        trace->objects.items[allocation->object].written = true; /* for all we know */
    }
}

static void take_launch(struct loader *loader, struct umt_launch launch)
{
    struct umt_trace_op *op =
        add_op(loader, UMT_OP_LAUNCH, *umt_map_at(&loader->kernels, launch.kernel));
    op->seconds = (double)launch.duration_ns * 1e-9;
    op->probed = launch.flags & UMT_LAUNCH_PROBED && launch.duration_ns;
    op->host_placed = launch.flags & UMT_LAUNCH_HOST_PLACED;
    if (launch.flags & UMT_LAUNCH_OVERFLOWED)
        umt_names_intern(&loader->trace->notes, "The recording lost some accesses, so these "
                                                "figures may be too low.");
    loader->pointed.count = 0;
    for (size_t i = 0; i < launch.pointed_count; i++) {
        const uint64_t *number = umt_map_find(&loader->allocations, launch.pointed[i]);
        if (number && umt_live_find(&loader->condenser.live, *number))
            umt_vec_push(&loader->pointed, *number);
    }
    launch.pointed = loader->pointed.items;
    launch.pointed_count = loader->pointed.count;
    if (launch.flags & UMT_LAUNCH_GUESSED)
        guess_launch(loader);
    else
        umt_condense_launch(&loader->condenser, &launch);
}

/* A GPU's own log is not replayed in order: under faults, its warps would take another. */
static void take_rows(struct loader *loader, const struct umt_accesses *rows)
{
    const struct umt_trace *trace = loader->trace;
    if (!loader->is_log || !trace->ops.count ||
        trace->ops.items[trace->ops.count - 1].kind != UMT_OP_LAUNCH)
        return;
    for (size_t i = 0; i < rows->count; i++)
        umt_condense_row(&loader->condenser, &rows->items[i]);
}

static void take_copy(struct loader *loader, const struct umt_copy *copy)
{
    const struct umt_live *live = &loader->condenser.live;
    bool inside =
        umt_live_at(live, copy->destination) && (!copy->source || umt_live_at(live, copy->source));
    struct umt_trace_op *op = add_op(loader, inside ? UMT_OP_DEVICE_COPY : UMT_OP_HOST_COPY, 0);
    op->seconds = (double)copy->duration_ns * 1e-9;
    op->host_placed = inside;
    if (copy->source)
        umt_condense_range(&loader->condenser, copy->source, copy->bytes, UMT_READ);
    umt_condense_range(&loader->condenser, copy->destination, copy->bytes, UMT_WRITE);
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

static void begin_phase(struct loader *loader, const char *name)
{
    const char *wanted = loader->options->phase;
    if (loader->phase_depth || (wanted && strcmp(name, wanted) == 0)) {
        loader->phase_depth++;
        loader->saw_phase = true;
    }
}

static bool take_event(struct loader *loader, const struct umt_event *event, struct umt_error *err)
{
    bool is_work = event->type == UMT_EVENT_LAUNCH || event->type == UMT_EVENT_COPY ||
                   event->type == UMT_EVENT_CPU_TOUCH;
    if (is_work && loader->options->sizes_only)
        return true;
    switch (event->type) {
    case UMT_EVENT_RUN:
        take_run(loader, &event->run);
        break;
    case UMT_EVENT_OBJECT:
        take_object(loader, &event->object);
        break;
    case UMT_EVENT_ALLOC:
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
                            loader->path);
        take_launch(loader, event->launch);
        break;
    case UMT_EVENT_ACCESSES:
        take_rows(loader, &event->accesses);
        break;
    case UMT_EVENT_COPY:
        take_copy(loader, &event->copy);
        break;
    case UMT_EVENT_CPU_TOUCH:
        add_op(loader, UMT_OP_CPU_TOUCH, 0);
        umt_condense_range(&loader->condenser, event->cpu_touch.address, event->cpu_touch.bytes,
                           event->cpu_touch.kind);
        break;
    case UMT_EVENT_HINT:
        take_hint(loader, &event->hint);
        break;
    case UMT_EVENT_PHASE_BEGIN:
        begin_phase(loader, event->message.text);
        break;
    case UMT_EVENT_PHASE_END:
        loader->phase_depth -= loader->phase_depth > 0;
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
    umt_vec_free(&loader->condenser.pieces);
    umt_vec_free(&loader->pointed);
    umt_map_free(&loader->shapes);
    umt_map_free(&loader->objects);
    umt_map_free(&loader->kernels);
    umt_map_free(&loader->allocations);
}

static bool load_one(struct umt_trace *trace, const char *path,
                     const struct umt_trace_options *options, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(path, err);
    if (!reader)
        return false;
    struct loader loader = {.trace = trace, .options = options, .path = path};
    loader.condenser = (struct umt_condenser){trace, {.on_end = release, .context = &loader}, {0}};
    bool ok = true;
    for (struct umt_event event; ok && umt_reader_next(reader, &event);)
        ok = take_event(&loader, &event, err);
    if (ok && umt_reader_damage(reader))
        umt_note_add(&trace->notes,
                     umt_format("%s is incomplete (%s): only what it holds is predicted.", path,
                                umt_reader_damage(reader)));
    umt_reader_close(reader);
    end_process(&loader);
    if (ok && options->phase && !loader.saw_phase)
        return umt_fail(err,
                        "%s has no phase \"%s\"; a program marks its phases with umtune.h or NVTX",
                        path, options->phase);
    return ok;
}

static int by_object(const void *left, const void *right)
{
    const struct umt_user *a = left, *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

static void list_users(struct umt_trace *trace)
{
    struct umt_map seen = {0};
    umt_vec_each (op, &trace->ops)
        umt_each_use (use, trace, op) {
            uint32_t object = trace->allocations.items[use->visit.allocation].object;
            if (op->kind == UMT_OP_LAUNCH &&
                !(*umt_map_at(&seen, (uint64_t)object << 32 | op->subject))++)
                umt_vec_push(&trace->users, (struct umt_user){object, op->subject});
        }
    umt_vec_sort(&trace->users, by_object);
    umt_map_free(&seen);
}

/* Sets the bytes of the allocations that launches use against those that `prefetch` would ask for.
 */
static void mark_seldom_used(struct umt_trace *trace)
{
    double *launches = umt_calloc(trace->kernel_names.count, sizeof *launches);
    double *balances = umt_calloc(trace->objects.count, sizeof *balances);
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_LAUNCH)
            continue;
        launches[op->subject]++;
        const struct umt_trace_allocation *latest = NULL;
        umt_each_use (use, trace, op) {
            const struct umt_trace_allocation *allocation =
                &trace->allocations.items[use->visit.allocation];
            if (allocation != latest)
                balances[allocation->object] += SELDOM * (double)allocation->bytes;
            latest = allocation;
        }
    }
    umt_vec_each (user, &trace->users)
        balances[user->object] -=
            launches[user->kernel] * (double)trace->objects.items[user->object].bytes;
    for (size_t i = 0; i < trace->objects.count; i++)
        trace->objects.items[i].used_seldom = balances[i] < 0;
    free(balances);
    free(launches);
}

static void finish(struct umt_trace *trace, size_t processes, unsigned ranks_per_gpu)
{
    uint64_t spread = umt_ceil_div(processes, UMT_MAX(1, trace->run.gpu_count));
    ranks_per_gpu = ranks_per_gpu ? ranks_per_gpu : trace->run.ranks_per_gpu;
    trace->sharers = ranks_per_gpu ? ranks_per_gpu : UMT_MAX(1, spread);
    if (processes > 1)
        umt_note_add(&trace->notes,
                     umt_format("The figures of %zu processes are added up, %u to a GPU.",
                                processes, trace->sharers));
    umt_vec_each (allocation, &trace->allocations)
        allocation->exported = trace->objects.items[allocation->object].exported;
    umt_vec_each (op, &trace->ops)
        if (op->probed) {
            umt_names_intern(&trace->notes, "Kernel times were taken with probes, which slow them; "
                                            "`umtune tune -- COMMAND` takes them without.");
            break;
        }
    list_users(trace);
    mark_seldom_used(trace);
    umt_trace_find_peaks(trace);
}

struct umt_trace *umt_trace_load(const char *const *paths, size_t count,
                                 const struct umt_trace_options *options, struct umt_error *err)
{
    static const struct umt_trace_options defaults;
    if (!options)
        options = &defaults;
    struct umt_trace *trace = umt_calloc(1, sizeof *trace);
    trace->gpu = umt_strdup("");
    umt_vec_reserve(&trace->uses, 1);
    umt_vec_reserve(&trace->ops, 1);
    for (size_t i = 0; i < count; i++) {
        size_t first_op = trace->ops.count, first_allocation = trace->allocations.count;
        if (!load_one(trace, paths[i], options, err) ||
            (options->base_paths &&
             !umt_timing_adopt(trace, first_op, first_allocation, options->base_paths[i], err))) {
            umt_trace_free(trace);
            return NULL;
        }
    }
    finish(trace, count, options->ranks_per_gpu);
    return trace;
}
