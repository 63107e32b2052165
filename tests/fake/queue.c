#include "tests/fake/queue.h"

#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>

/* A flag in host memory changes with no call, so blocked work is polled. */
enum { POLL_NS = 200000, IDLE_NS = 2000000, ASLEEP_NS = 1000000000 };
enum { CALLS_A_STRETCH = 128 };

static UMT_VEC(CUstream) streams;
static uint64_t unfinished, finished, calls, host_clock_ns;
static pthread_cond_t some_work_done = PTHREAD_COND_INITIALIZER;
static struct {
    pthread_cond_t wake;
    bool exists, is_asleep, is_wanted;
} worker = {.wake = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_worker;
static _Thread_local struct fake_work *running;
static _Thread_local jmp_buf on_fault;

static uint64_t seed(void)
{
    static uint64_t mixed;
    return mixed ? mixed : (mixed = umt_mix(fake_setting("FAKE_SEED", 0) + 1));
}

static uint64_t draw(uint64_t below)
{
    static uint64_t drawn;
    return umt_mix(seed() + ++drawn) % below;
}

void fake_hold(struct fake_work **holder, struct fake_work *work)
{
    struct fake_work *before = *holder;
    *holder = work;
    if (work)
        work->references++;
    if (before && --before->references == 0)
        free(before);
}

void fake_follow(struct fake_work *work, struct fake_work *earlier)
{
    if (!earlier)
        return;
    earlier->references++;
    umt_vec_push(&work->follows, earlier);
}

CUstream fake_new_stream(CUcontext context, unsigned flags)
{
    for (size_t i = streams.count; i--;) {
        if (streams.items[i]->is_destroyed && !streams.items[i]->first) {
            fake_hold(&streams.items[i]->last, NULL);
            umt_vec_remove(&streams, i);
        }
    }
    CUstream stream = fake_keep(sizeof *stream);
    *stream = (struct CUstream_st){.context = context, .id = fake_new_id(), .flags = flags};
    umt_vec_push(&streams, stream);
    return stream;
}

void fake_end_streams(CUcontext context)
{
    umt_vec_each (stream, &streams)
        (*stream)->is_destroyed |= (*stream)->context == context;
}

struct fake_work *fake_running(void)
{
    return running;
}

void fake_fault(uint64_t address, const char *why)
{
    fake_log("illegal address: %s touched %#" PRIx64 ", which %s (FAKE_SEED=%" PRIu64 ")",
             running->name, address, why, fake_setting("FAKE_SEED", 0));
    running->stream->context->error = CUDA_ERROR_ILLEGAL_ADDRESS;
    longjmp(on_fault, 1);
}

static bool execute(struct fake_work *work)
{
    if (!work->run || work->stream->context->error)
        return true;
    if (!work->first_run_ns)
        work->first_run_ns = umt_monotonic_ns();
    running = work;
    if (setjmp(on_fault))
        return true;
    return work->run(work);
}

static void finish(struct fake_work *work)
{
    work->is_done = true;
    work->stream->first = work->next;
    umt_vec_each (earlier, &work->follows)
        fake_hold(earlier, NULL);
    umt_vec_free(&work->follows);
    free(work->data);
    fake_hold(&work, NULL);
    unfinished--;
    finished++;
    pthread_cond_broadcast(&some_work_done);
}

static bool try_to_run(struct fake_work *work)
{
    if (!work || work->is_running)
        return false;
    umt_vec_each (earlier, &work->follows) {
        if (!(*earlier)->is_done)
            return false;
        work->clock_ns = UMT_MAX(work->clock_ns, (*earlier)->clock_ns);
    }
    if (work->may_block && !is_worker) {
        worker.is_wanted = true;
        pthread_cond_signal(&worker.wake);
        return false;
    }
    work->is_running = true;
    bool is_done = execute(work);
    work->is_running = false;
    if (is_done)
        finish(work);
    return is_done;
}

/* For stretches of calls, some streams get no turn that nobody needs. Even turns would seldom leave
 * work unfinished for long enough to meet a missing wait. */
static bool is_going(CUstream stream)
{
    uint64_t stretch = umt_mix(seed() + calls / CALLS_A_STRETCH);
    return umt_mix(stretch + stream->id) % 4 > stretch % 4;
}

static bool is_programs(CUstream stream)
{
    return !stream->is_umtunes;
}

/* Finishes one piece of work, if any can be, in a stream that may go; NULL means any. */
static bool step(bool (*may_go)(CUstream))
{
    size_t start = unfinished ? draw(streams.count) : 0;
    for (size_t i = 0; unfinished && i < streams.count; i++) {
        CUstream stream = streams.items[(start + i) % streams.count];
        if ((!may_go || may_go(stream)) && try_to_run(stream->first))
            return true;
    }
    return false;
}

/* Unfinished work that this work needs, and that itself waits for no other. */
static struct fake_work *first_needed(struct fake_work *work)
{
    for (bool waits = true; waits;) {
        work = work->stream->first;
        waits = false;
        for (size_t i = 0; i < work->follows.count && !waits; i++)
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the list holds a reference */
            if ((waits = !work->follows.items[i]->is_done))
                work = work->follows.items[i];
    }
    return work;
}

static bool step_towards(struct fake_work *work)
{
    return (draw(4) == 0 && step(is_going)) || try_to_run(first_needed(work)) || step(NULL);
}

static void run_some(bool (*may_go)(CUstream))
{
    for (uint64_t left = unfinished ? 1 + draw(unfinished) : 0; left && step(may_go);)
        left--;
}

void fake_on_call(void)
{
    calls++;
    if (unfinished && draw(4 << seed() % 4) == 0)
        run_some(is_going);
}

void fake_tempt_work(void)
{
    if (draw(2))
        run_some(is_programs);
}

static void *work_when_idle(void *unused)
{
    is_worker = true;
    fake_lock_quietly();
    for (;;) {
        uint64_t activity = calls + finished;
        worker.is_asleep = !unfinished;
        if (!worker.is_wanted)
            fake_sleep(&worker.wake, unfinished ? IDLE_NS : ASLEEP_NS);
        bool is_due = worker.is_wanted || (calls + finished == activity && !worker.is_asleep);
        worker.is_wanted = worker.is_asleep = false;
        while (is_due && step(NULL))
            continue;
    }
    return unused;
}

static void rouse_worker(void)
{
    if (worker.is_asleep)
        pthread_cond_signal(&worker.wake);
    if (worker.exists)
        return;
    worker.exists = true;
    sigset_t all, before; /* signals are the program's */
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, work_when_idle, NULL) || pthread_detach(thread))
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void fake_forget_work(void)
{
    umt_vec_each (stream, &streams)
        (*stream)->first = (*stream)->last = NULL;
    unfinished = 0;
    worker.exists = worker.is_asleep = worker.is_wanted = false;
    pthread_cond_init(&worker.wake, NULL);
    pthread_cond_init(&some_work_done, NULL);
}

static bool is_blocking(CUstream stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

struct fake_work *fake_enqueue(CUstream stream, const struct fake_work *work)
{
    struct fake_work *copy = umt_calloc(1, sizeof *copy);
    *copy = *work;
    copy->data = work->data
                     ? memcpy(umt_calloc(1, work->data_bytes + 1), work->data, work->data_bytes)
                     : NULL;
    copy->stream = stream;
    copy->clock_ns = host_clock_ns;
    copy->references = 1;

    CUstream legacy = stream->context->legacy;
    fake_follow(copy, stream->last);
    if (stream == legacy) {
        umt_vec_each (other, &streams)
            if (*other != legacy && (*other)->context == stream->context && is_blocking(*other))
                fake_follow(copy, (*other)->last);
    } else if (is_blocking(stream)) {
        fake_follow(copy, legacy->last);
    }

    *(stream->first ? &stream->last->next : &stream->first) = copy;
    fake_hold(&stream->last, copy);
    unfinished++;
    rouse_worker();
    return copy;
}

CUresult fake_submit(CUstream stream, const struct fake_work *work)
{
    FAKE_TRY(fake_resolve(&stream));
    if (stream->capture)
        return fake_capture_work(stream->capture, work);
    FAKE_TRY(fake_forbid_implicit(stream));
    fake_enqueue(stream, work);
    return CUDA_SUCCESS;
}

struct fake_work *fake_mark_context(CUcontext context)
{
    /* A stream of its own, which is used again once it is empty. */
    enum { FOR_MARKS = CU_STREAM_NON_BLOCKING | 1 << 16 };
    CUstream own = NULL;
    umt_vec_each (stream, &streams)
        if ((*stream)->flags == FOR_MARKS && (*stream)->context == context && !(*stream)->first &&
            !(*stream)->is_destroyed)
            own = *stream;
    own = own ? own : fake_new_stream(context, FOR_MARKS);
    struct fake_work *mark = fake_enqueue(own, &(struct fake_work){0});
    umt_vec_each (stream, &streams)
        if ((*stream)->context == context && *stream != own)
            fake_follow(mark, (*stream)->last);
    return mark;
}

static CUresult observe_end(const struct fake_work *work)
{
    host_clock_ns = UMT_MAX(host_clock_ns, work->clock_ns);
    return work->stream->context->error;
}

CUresult fake_wait(struct fake_work *work)
{
    if (!work)
        return CUDA_SUCCESS;
    work->references++;
    while (!work->is_done)
        if (!step_towards(work))
            fake_sleep(&some_work_done, POLL_NS);
    CUresult result = observe_end(work);
    fake_hold(&work, NULL);
    return result;
}

CUresult fake_query(struct fake_work *work)
{
    if (!work)
        return CUDA_SUCCESS;
    for (uint64_t left = 1 + draw(unfinished + 1); left && !work->is_done && step_towards(work);)
        left--;
    return work->is_done ? observe_end(work) : CUDA_ERROR_NOT_READY;
}

CUresult fake_wait_for_context(CUcontext context)
{
    return fake_wait(fake_mark_context(context));
}

CUresult fake_wait_for_stream(CUstream stream)
{
    return fake_wait(fake_enqueue(stream, &(struct fake_work){0}));
}

CUresult fake_wait_for_room(CUstream stream)
{
    if (!fake_quirk("short-queues"))
        return CUDA_SUCCESS;
    FAKE_TRY(fake_resolve(&stream));
    return stream->capture ? CUDA_SUCCESS : fake_wait_for_stream(stream);
}

void fake_wait_to_load(void)
{
    if (!fake_quirk("loading-waits"))
        return;
    FAKE_LOCKED;
    CUcontext context = fake_context();
    if (context)
        fake_wait_for_context(context->primary ? context->primary : context);
}
