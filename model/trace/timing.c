#include "model/trace/timing.h"

#include "recording/walk.h"

struct timed {
    double seconds;
    float overlapped;
    bool host_placed;
};

/* The nth launch of a kernel in one run is taken to be its nth in the other. Copies likewise. */
struct queue {
    UMT_VEC(struct timed) times;
    size_t next;
};

struct base_run {
    const struct umt_trace *trace;
    struct umt_elapsed elapsed;
    struct queue *queues; /* by the trace's kernel; then copies; then all that it lacks */
    size_t copies, strangers;
    UMT_VEC(size_t) queue_of_kernel;
    struct umt_names objects;
    UMT_VEC(size_t) name_of_object;
    struct umt_map counts;     /* of allocations, by name */
    struct umt_map host_bytes; /* by allocation_key */
};

static uint64_t allocation_key(size_t name, uint64_t nth)
{
    return (uint64_t)name << 32 ^ nth;
}

float umt_overlapped_share(struct umt_elapsed *elapsed, const struct umt_event *event)
{
    uint64_t whole =
        event->type == UMT_EVENT_LAUNCH ? event->launch.duration_ns : event->copy.duration_ns;
    uint64_t added = umt_elapsed_add(elapsed, event);
    return added < whole ? (float)(whole - added) / (float)whole : 0;
}

static bool take_event(void *visitor, const struct umt_event *event, struct umt_error *err)
{
    (void)err;
    struct base_run *base = visitor;
    size_t number = base->strangers;
    switch (event->type) {
    case UMT_EVENT_KERNEL:
        umt_names_find(&base->trace->kernel_names, event->kernel.name, &number);
        umt_vec_push(&base->queue_of_kernel, number);
        break;
    case UMT_EVENT_OBJECT:
        umt_vec_push(&base->name_of_object, umt_names_intern(&base->objects, event->object.name));
        break;
    case UMT_EVENT_ALLOC:
        if (umt_takes_gpu_memory(&event->alloc) &&
            event->alloc.object < base->name_of_object.count) {
            number = base->name_of_object.items[event->alloc.object];
            uint64_t key = allocation_key(number, ++*umt_map_at(&base->counts, number));
            *umt_map_at(&base->host_bytes, key) = event->alloc.host_bytes;
        }
        break;
    case UMT_EVENT_LAUNCH:
        if (event->launch.kernel < base->queue_of_kernel.count)
            number = base->queue_of_kernel.items[event->launch.kernel];
        umt_vec_push(&base->queues[number].times,
                     (struct timed){(double)event->launch.duration_ns * 1e-9,
                                    umt_overlapped_share(&base->elapsed, event),
                                    (event->launch.flags & UMT_LAUNCH_HOST_PLACED) != 0});
        break;
    case UMT_EVENT_COPY:
        umt_vec_push(&base->queues[base->copies].times,
                     (struct timed){(double)event->copy.duration_ns * 1e-9,
                                    umt_overlapped_share(&base->elapsed, event), false});
        break;
    default:
        break;
    }
    return true;
}

static void adopt_op(struct base_run *base, struct umt_trace_op *op)
{
    bool is_copy = op->kind == UMT_OP_DEVICE_COPY || op->kind == UMT_OP_HOST_COPY;
    if (!is_copy && op->kind != UMT_OP_LAUNCH)
        return;
    struct queue *queue = &base->queues[is_copy ? base->copies : op->subject];
    if (queue->next == queue->times.count)
        return;
    const struct timed *timed = &queue->times.items[queue->next++];
    if (timed->seconds > 0) {
        op->seconds = timed->seconds;
        op->overlapped = timed->overlapped;
        op->host_placed |= timed->host_placed;
        op->probed = false;
    }
}

/* Without probes a graph is timed as a whole. Its kernels share that time as they did with them. */
static void share_graph_time(const struct base_run *base, struct umt_trace_op *ops, size_t count)
{
    double whole = 0, probed = 0;
    umt_vec_each (timed, &base->queues[base->strangers].times)
        whole += timed->seconds;
    for (size_t i = 0; i < count; i++)
        probed += ops[i].probed ? ops[i].seconds : 0;
    for (size_t i = 0; whole > 0 && probed > 0 && i < count; i++)
        if (ops[i].probed) {
            ops[i].seconds *= whole / probed;
            ops[i].probed = false;
        }
}

static void adopt_placement(const struct base_run *base, const struct umt_trace *trace,
                            struct umt_trace_allocation *allocation)
{
    size_t name;
    if (!umt_names_find(&base->objects, trace->object_names.names[allocation->object], &name))
        return;
    const uint64_t *bytes = umt_map_find(&base->host_bytes, allocation_key(name, allocation->nth));
    if (bytes)
        allocation->host_bytes = *bytes;
}

static void free_base_run(struct base_run *base)
{
    for (size_t i = 0; i <= base->strangers; i++)
        umt_vec_free(&base->queues[i].times);
    free(base->queues);
    umt_elapsed_free(&base->elapsed);
    umt_vec_free(&base->queue_of_kernel);
    umt_vec_free(&base->name_of_object);
    umt_names_free(&base->objects);
    umt_map_free(&base->counts);
    umt_map_free(&base->host_bytes);
}

bool umt_timing_adopt(struct umt_trace *trace, size_t first_op, size_t first_allocation,
                      const char *path, struct umt_error *err)
{
    size_t kernels = trace->kernel_names.count;
    struct base_run base = {.trace = trace,
                            .queues = umt_calloc(kernels + 2, sizeof *base.queues),
                            .copies = kernels,
                            .strangers = kernels + 1};
    bool ok = umt_walk_recording(
        &(struct umt_walk){path, .visit = take_event, .visitor = &base, .skips_pages = true}, err);
    for (size_t i = first_op; i < trace->ops.count; i++)
        adopt_op(&base, &trace->ops.items[i]);
    share_graph_time(&base, trace->ops.items + first_op, trace->ops.count - first_op);
    for (size_t i = first_allocation; i < trace->allocations.count; i++)
        adopt_placement(&base, trace, &trace->allocations.items[i]);
    free_base_run(&base);
    return ok;
}
