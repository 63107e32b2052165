#include "tracker/launches.h"

#include "support/numbers.h"
#include "tracker/allocations.h"
#include "tracker/sampling_decay.h"

enum { MAX_LAUNCH_ATTRIBUTES = 32 };

bool umt_stream_is_live(const struct umt_driver *cu, CUstream stream)
{
    CUstreamCaptureStatus status;
    return cu->cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

uint32_t umt_stream_number(struct umt_tracker *tracker, CUstream stream)
{
    if (stream == CU_STREAM_LEGACY)
        return 0;
    uint64_t key = stream == CU_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : (uintptr_t)stream;
    uint64_t *number = umt_map_at(&tracker->streams, key);
    if (!*number)
        *number = tracker->streams.count;
    return (uint32_t)*number;
}

static void *extra_value(void **extra, void *key)
{
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == key)
            return extra[1];
    return NULL;
}

/* Where a parameter's value is, in either way of passing it; NULL if it is missing. */
static void *parameter_value(const struct umt_tracked_kernel *kernel,
                             const struct umt_launch_call *call, size_t index)
{
    if (call->parameters)
        return call->parameters[index];
    char *buffer = extra_value(call->extra, CU_LAUNCH_PARAM_BUFFER_POINTER);
    const size_t *bytes = extra_value(call->extra, CU_LAUNCH_PARAM_BUFFER_SIZE);
    struct umt_parameter parameter = kernel->parameters.items[index];
    return buffer && bytes && parameter.offset + parameter.bytes <= *bytes
               ? buffer + parameter.offset
               : NULL;
}

void **umt_launches_copy_parameters(const struct umt_tracked_kernel *kernel,
                                    const struct umt_launch_call *call)
{
    size_t count = kernel->parameters.count, bytes = 0;
    umt_vec_each (parameter, &kernel->parameters)
        bytes = parameter->offset + parameter->bytes;
    void **copy = umt_calloc(1, (count + 1) * sizeof *copy + bytes);
    for (size_t i = 0; i < count; i++) {
        struct umt_parameter parameter = kernel->parameters.items[i];
        const void *value = parameter_value(kernel, call, i);
        if (!value) {
            free(copy);
            return NULL;
        }
        copy[i] = memcpy((char *)(copy + count + 1) + parameter.offset, value, parameter.bytes);
    }
    return copy;
}

/* Pointers may lie anywhere in a struct that is passed by value, so every aligned word is tried. */
void umt_launches_words(const struct umt_tracked_kernel *kernel, const struct umt_launch_call *call,
                        umt_words *words)
{
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const char *value = parameter_value(kernel, call, i);
        uint64_t word;
        for (size_t end = sizeof word; value && end <= kernel->parameters.items[i].bytes;
             end += sizeof word) {
            memcpy(&word, value + end - sizeof word, sizeof word);
            if (word >= UMT_MIB && word < UINT64_C(1) << 57)
                umt_vec_push(words, word);
        }
    }
}

/* The caller frees its `pointed`. */
static struct umt_launch outline_of(struct umt_tracker *tracker, const struct umt_context *context,
                                    const struct umt_tracked_kernel *kernel,
                                    const struct umt_launch_call *call)
{
    UMT_VEC(struct umt_pointer) pointed = {0};
    umt_words words = {0};
    umt_launches_words(kernel, call, &words);
    umt_vec_each (word, &words) {
        const struct umt_allocation *allocation = umt_allocations_find(tracker, *word, 1);
        if (allocation)
            umt_vec_push(&pointed,
                         (struct umt_pointer){allocation->id, *word - allocation->address});
    }
    umt_vec_free(&words);
    const CUlaunchConfig *config = &call->config;
    return (struct umt_launch){
        .kernel = kernel->id,
        .stream = umt_stream_number(tracker, config->hStream),
        .flags = tracker->live_host_placed_bytes ? UMT_LAUNCH_HOST_PLACED : 0,
        .device = context->device,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .pointed = pointed.items,
        .pointed_count = pointed.count,
        .shared_bytes = config->sharedMemBytes + (unsigned)kernel->static_shared_bytes,
    };
}

struct umt_launch umt_launches_describe(struct umt_tracker *tracker, struct umt_context *context,
                                        const struct umt_tracked_kernel *kernel,
                                        const struct umt_launch_call *call)
{
    struct umt_launch launch = outline_of(tracker, context, kernel, call);
    launch.flags |= tracker->probes ? UMT_LAUNCH_GUESSED : 0;
    return launch;
}

/* Probes must not start before the launch ahead of it is drained. Kernels that allow an early
 * start are right without one. */
static void drop_early_start(CUlaunchConfig *config, CUlaunchAttribute *kept)
{
    unsigned count = 0;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            kept[count++] = config->attrs[i];
    config->attrs = kept;
    config->numAttrs = count;
}

static CUresult launch_with_args(struct umt_tracker *tracker,
                                 const struct umt_tracked_kernel *kernel,
                                 const struct umt_launch_call *call, void **parameters,
                                 struct umt_counted_launch *counted,
                                 struct umt_pending_event *pending)
{
    parameters[kernel->parameters.count] = &counted->args;
    CUlaunchAttribute attributes[MAX_LAUNCH_ATTRIBUTES];
    struct umt_launch_call instrumented = *call;
    instrumented.handle = kernel->instrumented;
    instrumented.parameters = parameters;
    instrumented.extra = NULL;
    drop_early_start(&instrumented.config, attributes);
    struct umt_submission submission = {
        .watch = &pending->watch, .call = &instrumented, .counted = counted};
    CUresult result = umt_submit(tracker, &submission);
    pending->launch_id = submission.is_drained ? counted->launch_id : 0;
    pending->event.launch.flags |=
        UMT_LAUNCH_PROBED | (submission.is_drained ? 0 : UMT_LAUNCH_OVERFLOWED);
    return result;
}

/* Launches with the same key make the same accesses. 0 if this one is like no other. */
static uint64_t repeat_key(const struct umt_tracked_kernel *kernel,
                           const struct umt_launch_call *call)
{
    if (!kernel->repeatable)
        return 0;
    const CUlaunchConfig *config = &call->config;
    const uint64_t shape[] = {kernel->serial,   config->gridDimX,  config->gridDimY,
                              config->gridDimZ, config->blockDimX, config->blockDimY,
                              config->blockDimZ};
    uint64_t key = umt_hash_bytes(shape, sizeof shape);
    umt_vec_each (field, &kernel->address_fields) {
        bool is_known = field->parameter < kernel->parameters.count;
        const char *value = is_known ? parameter_value(kernel, call, field->parameter) : NULL;
        size_t end =
            value ? UMT_MIN(field->end, kernel->parameters.items[field->parameter].bytes) : 0;
        if (field->begin >= end)
            return 0;
        key = umt_mix(key) ^ umt_hash_bytes(value + field->begin, end - field->begin);
    }
    return key;
}

static uint64_t series_key(const struct umt_tracker *tracker,
                           const struct umt_tracked_kernel *kernel,
                           const struct umt_launch_call *call, uint64_t threads)
{
    uint64_t key = umt_mix(kernel->id) + __builtin_clzll(threads | 1);
    umt_words words = {0};
    umt_launches_words(kernel, call, &words);
    umt_vec_each (word, &words) {
        const struct umt_allocation *allocation = umt_allocations_find(tracker, *word, 1);
        key = allocation ? umt_mix(key) ^ (uintptr_t)allocation->object : key;
    }
    umt_vec_free(&words);
    return key;
}

/* False if the original has to run instead. */
static bool run_instrumented(struct umt_tracker *tracker, struct umt_context *context,
                             struct umt_tracked_kernel *kernel, const struct umt_launch_call *call,
                             uint64_t key)
{
    const CUlaunchConfig *config = &call->config;
    unsigned block_threads = config->blockDimX * config->blockDimY * config->blockDimZ;
    if (!kernel->instrumented || config->numAttrs > MAX_LAUNCH_ATTRIBUTES || !block_threads ||
        !config->gridDimX ||
        !umt_kernels_fit_instrumented(tracker, kernel, block_threads, config->sharedMemBytes))
        return false;
    void **parameters = umt_launches_copy_parameters(kernel, call);
    if (!parameters)
        return false;
    struct umt_counted_launch counted = {
        .launch_id = ++tracker->launch_id_count,
        .stream = config->hStream,
        .threads = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ * block_threads,
        .may_repeat = key != 0,
    };
    counted.series_index = umt_sampling_decay_next(
        &tracker->series, series_key(tracker, kernel, call, counted.threads), key);
    umt_counters_begin(context->counters, &counted);
    struct umt_pending_event pending = {.event.launch = outline_of(tracker, context, kernel, call)};
    pending.owned = (void *)pending.event.launch.pointed;
    const char *name = kernel->name;
    CUresult result = launch_with_args(tracker, kernel, call, parameters, &counted, &pending);
    free(parameters);
    if (result == CUDA_SUCCESS)
        pending.event.type = UMT_EVENT_LAUNCH;
    else
        umt_tracker_warn(tracker, "%s cannot be launched with probes (%s), so it runs untraced",
                         name, umt_driver_error_name(tracker->cu, result));
    if (key && pending.launch_id && result == CUDA_SUCCESS)
        pending.cached =
            umt_launch_cache_add(&tracker->launch_cache, key, tracker->live_bytes, counted.thinned);
    umt_timeline_add_pending(tracker->timeline, &pending);
    return result == CUDA_SUCCESS;
}

/* `repeated` is NULL if the launch is untraced. */
static CUresult run_original(struct umt_tracker *tracker, struct umt_context *context,
                             const struct umt_launch_call *call, struct umt_cached_launch *repeated)
{
    const struct umt_tracked_kernel *kernel = umt_kernels_find(tracker, context, call->handle);
    struct umt_pending_event pending = {.event.type = UMT_EVENT_LAUNCH, .cached = repeated};
    if (repeated) {
        pending.event.launch = outline_of(tracker, context, kernel, call);
        pending.event.launch.flags |= UMT_LAUNCH_REPEATED;
    } else {
        pending.event.launch = umt_launches_describe(tracker, context, kernel, call);
    }
    pending.owned = (void *)pending.event.launch.pointed;
    CUresult result =
        umt_submit(tracker, &(struct umt_submission){.watch = &pending.watch, .call = call});
    if (result == CUDA_SUCCESS)
        umt_timeline_add_pending(tracker->timeline, &pending);
    else
        umt_pending_event_release(&pending);
    return result;
}

CUresult umt_launches_run(struct umt_tracker *tracker, struct umt_context *context,
                          const struct umt_launch_call *call)
{
    bool follows = tracker->follows_work && umt_timeline_is_open(tracker->timeline);
    struct umt_tracked_kernel *kernel =
        follows ? umt_kernels_find(tracker, context, call->handle) : NULL;
    /* A graph gets its probes when it is instantiated. */
    if (!follows || !umt_stream_is_live(tracker->cu, call->config.hStream))
        return umt_submit(tracker, &(struct umt_submission){.call = call});
    uint64_t key = repeat_key(kernel, call);
    struct umt_cached_launch *repeated =
        key ? umt_launch_cache_find(&tracker->launch_cache, key,
                                    umt_counters_may_mix(context->counters))
            : NULL;
    if (!repeated && run_instrumented(tracker, context, kernel, call, key))
        return CUDA_SUCCESS;
    return run_original(tracker, context, call, repeated);
}
