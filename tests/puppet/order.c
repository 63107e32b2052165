/* Waits, events, and streams that wait for the host. Streams and events with a name are kept as
 * the addresses of buffers. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/puppet/puppet.h"

/* All threads share the gates: the nth to be closed opens when this word reaches n. */
static uint32_t *opened;
static _Atomic uint32_t closed;

static void wait_on_host(void *number)
{
    while (__atomic_load_n(opened, __ATOMIC_ACQUIRE) < (uintptr_t)number)
        usleep(100);
}

static CUresult close_gate(char **words)
{
    if (!opened)
        TRY(cuMemHostAlloc((void **)&opened, sizeof *opened, CU_MEMHOSTALLOC_DEVICEMAP));
    uint32_t number = ++closed;
    if (has_word(words, "function"))
        return DRIVER(cuLaunchHostFunc)(stream, wait_on_host, (void *)(uintptr_t)number);
    if (has_word(words, "kernel"))
        return launch_kernel("await_flag", (uintptr_t)opened, number, 0);
    return DRIVER(cuStreamWaitValue32)(stream, (uintptr_t)opened, number, CU_STREAM_WAIT_VALUE_GEQ);
}

static CUresult open_gates(char **words)
{
    (void)words;
    __atomic_store_n(opened, closed, __ATOMIC_RELEASE);
    return CUDA_SUCCESS;
}

static CUresult choose_stream(char **words)
{
    CUstream *named = (CUstream *)&buffer_named(words[0])->address;
    if (strcmp(words[0], "legacy") == 0)
        *named = CU_STREAM_LEGACY;
    else if (strcmp(words[0], "per-thread") == 0)
        *named = CU_STREAM_PER_THREAD;
    else if (!*named)
        TRY(DRIVER(cuStreamCreate)(named, words[1] ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
    stream = *named;
    return CUDA_SUCCESS;
}

static CUresult synchronize(char **words)
{
    return words[0] ? DRIVER(cuCtxSynchronize)() : DRIVER(cuStreamSynchronize)(stream);
}

static CUresult print_state(char **words)
{
    CUresult result = words[0] ? DRIVER(cuEventQuery)((CUevent)buffer_named(words[0])->address)
                               : DRIVER(cuStreamQuery)(stream);
    if (result && result != CUDA_ERROR_NOT_READY)
        return result;
    puts(result ? "busy" : "done");
    return CUDA_SUCCESS;
}

static CUresult record(char **words)
{
    CUevent *event = (CUevent *)&buffer_named(words[0])->address;
    CUcontext context;
    TRY(cuCtxGetCurrent(&context));
    if (!*event)
        TRY(DRIVER(cuEventCreate)(event, CU_EVENT_DEFAULT));
    return words[1] ? DRIVER(cuCtxRecordEvent)(context, *event)
                    : DRIVER(cuEventRecord)(*event, stream);
}

static CUresult follow(char **words)
{
    return DRIVER(cuStreamWaitEvent)(stream, (CUevent)buffer_named(words[0])->address, 0);
}

static CUresult print_elapsed(char **words)
{
    CUevent start = (CUevent)buffer_named(words[0])->address,
            end = (CUevent)buffer_named(words[1])->address;
    float ms;
    TRY(DRIVER(cuEventSynchronize)(end));
    TRY(DRIVER(cuEventElapsedTime)(&ms, start, end));
    printf("%f\n", ms);
    return CUDA_SUCCESS;
}

const struct verb order_verbs[] = {
    {"gate", close_gate}, /* [function|kernel]: the stream waits for "open", on any thread */
    {"open", open_gates},
    {"in", choose_stream},      /* STREAM [blocking], or legacy, or per-thread */
    {"sync", synchronize},      /* [context] */
    {"query", print_state},     /* [EVENT] */
    {"event", record},          /* EVENT [context] */
    {"after", follow},          /* EVENT */
    {"elapsed", print_elapsed}, /* EVENT EVENT: in milliseconds */
    {0},
};
