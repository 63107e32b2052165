/* What one thread does: phases of a repeated loop, with interruptions. */
#include <unistd.h>

#include "tests/stress/stress.h"

enum { PHASES = 3, FOOTPRINT_IN_BUDGETS = 3, SMALL_BUFFERS = 3, RESIDENT_TILES = 4 };
#define RESIDENT_START_NS UINT64_C(5000000)

void open_worker(void)
{
    MUST(cuCtxSetCurrent(setup.context));
    MUST_BUT_MAY_WAIT(cuStreamCreate(&self->streams[0], CU_STREAM_NON_BLOCKING));
    MUST_BUT_MAY_WAIT(cuStreamCreate(&self->streams[1], CU_STREAM_NON_BLOCKING));
    MUST_BUT_MAY_WAIT(cuStreamCreate(&self->streams[2], CU_STREAM_DEFAULT));
    self->streams[3] = one_in(2) ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
    MUST_BUT_MAY_WAIT(cuEventCreate(&self->event, CU_EVENT_DISABLE_TIMING));
    MUST_BUT_MAY_WAIT(cuEventCreate(&self->passed, CU_EVENT_DISABLE_TIMING));
    MUST_BUT_MAY_WAIT(
        cuMemHostAlloc((void **)&self->staging, (size_t)STAGING_TILES * TILE_BYTES, 0));
}

void close_worker(void)
{
    MUST_BUT_MAY_WAIT(cuMemFreeHost(self->staging));
    MUST_BUT_MAY_WAIT(cuEventDestroy(self->event));
    MUST_BUT_MAY_WAIT(cuEventDestroy(self->passed));
    for (unsigned i = 0; i < STREAMS - 1; i++)
        MUST_BUT_MAY_WAIT(cuStreamDestroy(self->streams[i]));
}

static uint64_t tiles_for(unsigned buffer)
{
    uint64_t mean = FOOTPRINT_IN_BUDGETS * setup.budget / TILE_BYTES / self->threads /
                    (BUFFERS - SMALL_BUFFERS);
    if (buffer < SMALL_BUFFERS)
        return draw(1, 1 << 3 * buffer);
    return buffer == BUFFERS - 1 ? draw(mean, 3 * mean) : draw(mean / 6 + 1, 3 * mean / 2);
}

static struct step direct_step(void)
{
    struct step step = random_step();
    if (step.kind == INDIRECT)
        step.kind = UPDATE;
    return step;
}

/* Its address is likely to come again, for other data. */
static void use_temporary(CUstream stream)
{
    struct buffer temporary, *buffer = &self->buffers[draw(0, BUFFERS - 1)];
    allocate_in_stream(&temporary, buffer->tiles / 2 + 1, stream);
    run_step(
        &(struct step){FILL, whole(&temporary), .stream = stream, .value = (uint32_t)self->random});
    run_step(&(struct step){UPDATE, part_of(buffer, temporary.tiles), whole(&temporary), stream,
                            .passes = 4});
    release_in_stream(&temporary);
}

static bool is_open(void)
{
    return __atomic_load_n(&self->gate->is_open, __ATOMIC_ACQUIRE);
}

static void wait_on_host(void *gate)
{
    while (!__atomic_load_n(&((struct gate *)gate)->is_open, __ATOMIC_ACQUIRE))
        usleep(100);
}

static void start_resident(CUstream stream)
{
    struct span span = part_of(&self->buffers[draw(0, BUFFERS - 1)], RESIDENT_TILES);
    CUdeviceptr to = address_of(span);
    uint64_t words = span.tiles * TILE_WORDS, deadline = umt_monotonic_ns() + RESIDENT_START_NS;
    use(span.buffer, stream);
    for (uint64_t t = 0; t < span.tiles; t++)
        span.buffer->model[span.first + t].first++;
    launch(setup.resident, 1, stream, (void *[]){&to, &words, &self->gate});
    while (!__atomic_load_n(&self->gate->rounds, __ATOMIC_RELAXED) && umt_monotonic_ns() < deadline)
        usleep(100);
}

/* A stream waits for this thread, which meanwhile makes calls that must not wait. */
static void hold_a_stream(bool by_kernel)
{
    CUstream stream = self->streams[draw(0, 1)];
    pthread_rwlock_wrlock(&setup.context_lock);
    *self->gate = (struct gate){0};
    self->closed_at_ns = umt_monotonic_ns();
    if (by_kernel)
        start_resident(stream);
    else if (one_in(2))
        MUST(cuLaunchHostFunc(stream, wait_on_host, self->gate));
    else
        MUST(cuStreamWaitValue32(stream, (uintptr_t)&self->gate->is_open, 1,
                                 CU_STREAM_WAIT_VALUE_EQ));
    MUST(cuEventRecord(self->passed, stream));
    for (uint64_t left = draw(2, 6); left; left--) {
        struct step step = direct_step();
        if (setup.uses[POOLS] && one_in(4))
            use_temporary(stream);
        else if (step.kind != COPY && step.kind != MEMSET)
            run_step(&step);
    }
    if (is_open())
        fail("a call waited for a stream that was waiting for this thread");
    self->closed_at_ns = 0;
    __atomic_store_n(&self->gate->is_open, 1, __ATOMIC_RELEASE);
    pthread_rwlock_unlock(&setup.context_lock);
    MUST(cuEventSynchronize(self->passed));
    if (self->gate->gave_up)
        fail("the resident kernel gave up");
}

static void replace_buffer(void)
{
    unsigned number = (unsigned)draw(0, BUFFERS - 1);
    struct buffer *buffer = &self->buffers[number];
    for (unsigned i = 0; i < LOOPS; i++)
        if (loop_uses(&self->loops[i], buffer))
            drop_loop(&self->loops[i]);
    if (!one_in(3)) /* else it is freed with work still under way */
        check(whole(buffer));
    release(buffer);
    allocate(buffer, tiles_for(number));
}

static void interrupt(void)
{
    struct step step = direct_step();
    uint64_t choice = draw(0, 7);
    if (choice == 0 && setup.uses[GATES])
        hold_a_stream(false);
    else if (choice == 1 && setup.uses[RESIDENTS])
        hold_a_stream(true);
    else if (choice == 2 && setup.uses[POOLS])
        use_temporary(step.stream);
    else if (choice == 3 && setup.uses[COPIES])
        upload(step.to);
    else if (choice == 4)
        check(step.to);
    else if (choice == 5)
        MUST_BUT_MAY_WAIT(cuCtxSynchronize());
    else if (choice == 6)
        MUST(cuStreamSynchronize(step.stream));
    else
        run_step(&step);
}

static void run_phase(void)
{
    struct loop *loop = &self->loops[draw(0, LOOPS - 1)];
    if (!loop->count || one_in(2)) { /* else an old one comes back, after its data have moved */
        drop_loop(loop);
        make_loop(loop);
    }
    uint64_t repeats = one_in(4) ? draw(10, 16) : draw(3, 6), change_at = repeats - draw(1, 2);
    uint64_t calm = one_in(2) ? 2 : 12;
    for (uint64_t i = 0; i < repeats; i++) {
        if (i == change_at)
            change_loop(loop);
        run_loop(loop);
        if (one_in(calm))
            interrupt();
    }
    interrupt();
    for (uint64_t left = draw(0, 2); left; left--)
        replace_buffer();
}

void run_program(void)
{
    for (unsigned i = 0; i < BUFFERS; i++)
        allocate(&self->buffers[i], tiles_for(i));
    for (unsigned i = 0; i < PHASES; i++)
        run_phase();
    for (unsigned i = 0; i < LOOPS; i++)
        drop_loop(&self->loops[i]);
    for (unsigned i = 0; i < BUFFERS; i++) {
        check(whole(&self->buffers[i]));
        release(&self->buffers[i]);
    }
}
