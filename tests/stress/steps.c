/* One kernel, copy or memset: in a stream, in a graph, and in the model. */
#include "tests/stress/stress.h"

enum { BLOCK_THREADS = 256, MAX_BLOCKS = 1024 };

static struct buffer *any_buffer(void)
{
    return &self->buffers[draw(0, BUFFERS - 1)];
}

struct step random_step(void)
{
    struct buffer *to = any_buffer(), *from = one_in(6) ? self->constant : any_buffer();
    struct step step = {UPDATE, .stream = any_stream()};
    step.value = (uint32_t)draw(0, UINT32_MAX);
    step.passes = one_in(3) ? 1 : (uint32_t)draw(2, 16);
    if (from == to || one_in(3))
        from = NULL;
    uint64_t tiles = from ? UMT_MIN(to->tiles, from->tiles) : to->tiles;
    tiles = one_in(3) ? draw(1, tiles) : tiles;

    /* Most steps keep what was there, so that a fault is not wiped out before it is seen. */
    if (one_in(12))
        step.kind = FILL;
    else if (setup.uses[COPIES] && one_in(5))
        step.kind = from ? COPY : MEMSET;
    else if (setup.uses[HIDDEN_POINTERS] && one_in(6))
        step.kind = INDIRECT;
    else if (setup.uses[HIDDEN_POINTERS] && one_in(6))
        step.decoy = any_buffer();
    step.to = part_of(to, tiles);
    if (from && step.kind != FILL)
        step.from = part_of(from, tiles);
    return step;
}

struct update job_of(const struct step *step)
{
    uint64_t to = address_of(step->to), base = step->decoy ? step->decoy->data : to;
    return (struct update){
        base,        to - base,   address_of(step->from), step->to.tiles * TILE_WORDS,
        step->value, step->passes};
}

void launch(CUfunction kernel, unsigned blocks, CUstream stream, void **parameters)
{
    MUST(cuLaunchKernel(kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream, parameters, NULL));
}

struct call {
    CUDA_KERNEL_NODE_PARAMS launch;
    struct update job;
    void *parameters[3];
};

static void describe_call(const struct step *step, struct call *call)
{
    *call = (struct call){{.func = step->kind == FILL     ? setup.fill
                                   : step->kind == UPDATE ? setup.update
                                                          : setup.indirect,
                           (unsigned)UMT_MIN(step->to.tiles, MAX_BLOCKS),
                           1,
                           1,
                           BLOCK_THREADS,
                           1,
                           1,
                           .kernelParams = call->parameters},
                          job_of(step),
                          {&call->job.base, &call->job.words, &call->job.add}};
    if (step->kind != FILL)
        call->parameters[0] = step->kind == UPDATE ? &call->job : (void *)&step->job;
}

void submit(const struct step *step, CUstream stream)
{
    CUdeviceptr to = address_of(step->to), from = address_of(step->from);
    uint64_t bytes = step->to.tiles * TILE_BYTES;
    struct call call;
    if (step->kind == MEMSET) {
        MUST(cuMemsetD32Async(to, step->value, bytes / sizeof step->value, stream));
    } else if (step->kind == COPY) {
        MUST((step->value % 2 ? cuMemcpyAsync : cuMemcpyDtoDAsync)(to, from, bytes, stream));
    } else {
        describe_call(step, &call);
        launch(call.launch.func, call.launch.gridDimX, stream, call.parameters);
    }
}

CUgraphNode add_node(const struct step *step, CUgraph graph, CUgraphNode after)
{
    CUgraphNode node, *before = after ? &after : NULL;
    size_t count = after != NULL, bytes = step->to.tiles * TILE_BYTES;
    if (step->kind == MEMSET) {
        CUDA_MEMSET_NODE_PARAMS set = {.dst = address_of(step->to),
                                       .pitch = bytes,
                                       .value = step->value,
                                       .elementSize = sizeof step->value,
                                       .width = bytes / sizeof step->value,
                                       .height = 1};
        MUST(cuGraphAddMemsetNode(&node, graph, before, count, &set, setup.context));
    } else if (step->kind == COPY) {
        CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .srcDevice = address_of(step->from),
                              .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .dstDevice = address_of(step->to),
                              .WidthInBytes = bytes,
                              .Height = 1,
                              .Depth = 1};
        MUST(cuGraphAddMemcpyNode(&node, graph, before, count, &copy, setup.context));
    } else {
        struct call call;
        describe_call(step, &call);
        MUST(cuGraphAddKernelNode(&node, graph, before, count, &call.launch));
    }
    return node;
}

void account_for(const struct step *step, CUstream stream)
{
    use(step->to.buffer, stream);
    use(step->from.buffer, stream);
    struct factors factors = factors_of(step->passes);
    for (uint64_t t = 0; t < step->to.tiles; t++) {
        struct tile *to = &step->to.buffer->model[step->to.first + t];
        struct tile from =
            step->from.buffer ? step->from.buffer->model[step->from.first + t] : (struct tile){0};
        if (step->kind == FILL)
            *to = tile_of(step->value, t);
        else if (step->kind == MEMSET)
            *to = (struct tile){step->value, 0};
        else if (step->kind == COPY)
            *to = from;
        else
            *to = (struct tile){factors.of_to * to->first +
                                    factors.of_rest * (from.first + step->value),
                                factors.of_to * to->slope + factors.of_rest * from.slope};
    }
}

void run_step(const struct step *step)
{
    account_for(step, step->stream);
    submit(step, step->stream);
}
