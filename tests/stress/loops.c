/* Lists of steps that repeat, in streams or as a graph. */
#include <unistd.h>

#include "tests/stress/stress.h"

enum { CAPTURE_US = 20000 }; /* long enough for the other threads to meet it */

static CUgraph capture(const struct loop *loop)
{
    CUgraph graph;
    CUstream stream = self->streams[0];
    pthread_rwlock_wrlock(&setup.context_lock);
    MUST(cuStreamBeginCapture(stream, self->threads == 1 ? CU_STREAM_CAPTURE_MODE_GLOBAL
                                                         : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    for (unsigned i = 0; i < loop->count; i++)
        submit(&loop->steps[i], stream);
    if (self->threads > 1)
        usleep(CAPTURE_US);
    MUST(cuStreamEndCapture(stream, &graph));
    pthread_rwlock_unlock(&setup.context_lock);
    return graph;
}

static CUgraph build(const struct loop *loop)
{
    CUgraph graph;
    CUgraphNode last = NULL;
    MUST(cuGraphCreate(&graph, 0));
    for (unsigned i = 0; i < loop->count; i++)
        last = add_node(&loop->steps[i], graph, last);
    return graph;
}

void make_loop(struct loop *loop)
{
    struct update jobs[MAX_STEPS] = {0};
    *loop = (struct loop){.count = (unsigned)draw(3, MAX_STEPS)};
    MUST_BUT_MAY_WAIT(cuMemAlloc(&loop->jobs, sizeof jobs));
    for (unsigned i = 0; i < loop->count; i++) {
        loop->steps[i] = random_step();
        loop->steps[i].job = loop->jobs + i * sizeof *jobs;
        jobs[i] = job_of(&loop->steps[i]);
    }
    MUST_BUT_MAY_WAIT(cuMemcpyHtoDAsync(loop->jobs, jobs, sizeof jobs, self->streams[0]));
    MUST(cuStreamSynchronize(self->streams[0]));
    if (!setup.uses[GRAPHS] || !one_in(3))
        return;
    CUgraph graph = one_in(2) ? capture(loop) : build(loop);
    MUST_BUT_MAY_WAIT(cuGraphInstantiateWithFlags(&loop->graph, graph, 0));
    MUST_BUT_MAY_WAIT(cuGraphDestroy(graph));
}

void run_loop(struct loop *loop)
{
    if (!loop->graph) {
        for (unsigned i = 0; i < loop->count; i++)
            run_step(&loop->steps[i]);
        return;
    }
    CUstream stream = any_stream();
    for (unsigned i = 0; i < loop->count; i++)
        account_for(&loop->steps[i], stream);
    MUST_BUT_MAY_WAIT(cuGraphLaunch(loop->graph, stream));
}

/* A step goes elsewhere. If its pointers are in device memory, its launch looks just as before. */
void change_loop(struct loop *loop)
{
    struct step *step = &loop->steps[draw(0, loop->count - 1)], next = random_step();
    for (unsigned i = 0; i < loop->count; i++)
        if (loop->steps[i].kind == INDIRECT && (loop->graph || one_in(2)))
            step = &loop->steps[i];
    if (step->kind != INDIRECT) {
        if (!loop->graph && next.kind != INDIRECT)
            *step = next;
        return;
    }
    use(step->to.buffer, step->stream); /* for the launches that still read the old pointers */
    step->to = next.to;
    step->from = next.from;
    use(step->to.buffer, step->stream);
    struct update job = job_of(step);
    MUST_BUT_MAY_WAIT(cuMemcpyHtoDAsync(step->job, &job, sizeof job, step->stream));
}

void drop_loop(struct loop *loop)
{
    if (loop->graph)
        MUST_BUT_MAY_WAIT(cuGraphExecDestroy(loop->graph));
    if (loop->count)
        MUST_BUT_MAY_WAIT(cuMemFree(loop->jobs));
    *loop = (struct loop){0};
}

bool loop_uses(const struct loop *loop, const struct buffer *buffer)
{
    for (unsigned i = 0; i < loop->count; i++)
        if (loop->steps[i].to.buffer == buffer || loop->steps[i].from.buffer == buffer)
            return true;
    return false;
}
