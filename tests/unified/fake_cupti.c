#pragma GCC visibility push(default)
#include "tests/unified/fake_cupti.h"

#include <cupti_version.h>
extern const struct fake_cupti fake_cupti;
#pragma GCC visibility pop

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

enum {
    RECORDS_A_BUFFER = 5,          /* few, so that tests cross buffers */
    NEW_PAGING_RECORD_BYTES = 104, /* since CUDA 12.8 */
};

static struct {
    pthread_mutex_t lock;
    bool is_subscribed, traces_paging, traces_kernels, holds_incomplete;
    unsigned configured_counters; /* a bit for each kind */
    unsigned failures;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    uint8_t *buffer;
    size_t size, used, records;
    _Atomic size_t dropped;
} fake = {.lock = PTHREAD_MUTEX_INITIALIZER};

static CUptiResult scripted_result(const char *function)
{
    const char *script = getenv("FAKE_CUPTI_FAIL");
    size_t length = strlen(function);
    if (!script || strncmp(script, function, length) != 0)
        return CUPTI_SUCCESS;
    char *rest;
    unsigned long code = strtoul(script + length, &rest, 10), times = strtoul(rest, NULL, 10);
    return times && fake.failures++ >= times ? CUPTI_SUCCESS : (CUptiResult)code;
}

#define FAIL_IF_SCRIPTED()                                \
    do {                                                  \
        CUptiResult scripted = scripted_result(__func__); \
        if (scripted != CUPTI_SUCCESS)                    \
            return scripted;                              \
    } while (0)

static bool driver_is_initialised(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    CUresult (*count_devices)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count;
    return count_devices && count_devices(&count) == CUDA_SUCCESS;
}

static size_t record_bytes(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        return sizeof(CUpti_ActivityKernel9);
    return getenv("FAKE_CUPTI_OLD_RECORDS") ? sizeof(CUpti_ActivityUnifiedMemoryCounter2)
                                            : NEW_PAGING_RECORD_BYTES;
}

static void deliver(void)
{
    if (fake.buffer)
        fake.complete(NULL, 0, fake.buffer, fake.size, fake.used);
    fake.buffer = NULL;
    fake.used = fake.records = 0;
    fake.holds_incomplete = false;
}

static void append(const void *record, size_t given_bytes)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    size_t bytes = record_bytes(kind), most_records;
    pthread_mutex_lock(&fake.lock);
    if (fake.records == RECORDS_A_BUFFER)
        deliver();
    if (!fake.buffer)
        fake.request(&fake.buffer, &fake.size, &most_records);
    if (fake.buffer && (uintptr_t)fake.buffer % 8 == 0 && fake.used + bytes <= fake.size) {
        memset(fake.buffer + fake.used, 0xee, bytes);
        memcpy(fake.buffer + fake.used, record, given_bytes);
        fake.used += bytes;
        fake.records++;
        fake.holds_incomplete |= kind == CUPTI_ACTIVITY_KIND_INVALID;
    } else {
        fake.dropped++;
    }
    pthread_mutex_unlock(&fake.lock);
}

static void page(const CUpti_ActivityUnifiedMemoryCounter2 *record)
{
    if (fake.traces_paging && fake.configured_counters >> record->counterKind & 1)
        append(record, sizeof *record);
}

/* As with the real one, a record's name outlives the call. */
static const char *kept_for_good(const char *name)
{
    static struct umt_names names;
    pthread_mutex_lock(&fake.lock);
    size_t number = umt_names_intern(&names, name);
    const char *kept = names.names[number];
    pthread_mutex_unlock(&fake.lock);
    return kept;
}

static void kernel(const char *name, uint64_t start_ns, uint64_t end_ns)
{
    CUpti_ActivityKernel9 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .start = start_ns,
                                    .end = end_ns,
                                    .name = kept_for_good(name)};
    if (fake.traces_kernels)
        append(&record, sizeof record);
}

static void drop(size_t records)
{
    fake.dropped += records;
}

static void leave_incomplete(void)
{
    CUpti_Activity record = {CUPTI_ACTIVITY_KIND_INVALID};
    append(&record, sizeof record);
}

const struct fake_cupti fake_cupti = {page, kernel, drop, leave_incomplete};

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)callback, (void)userdata;
    FAIL_IF_SCRIPTED();
    if (!subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (fake.is_subscribed)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    fake.is_subscribed = true;
    *subscriber = (CUpti_SubscriberHandle)&fake;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (!fake.is_subscribed || subscriber != (CUpti_SubscriberHandle)&fake)
        return CUPTI_ERROR_INVALID_PARAMETER;
    fake.is_subscribed = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    fake.request = funcBufferRequested;
    fake.complete = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    FAIL_IF_SCRIPTED();
    if (!driver_is_initialised())
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (!config)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (uint32_t i = 0; i < count; i++) {
        if (!config[i].kind || config[i].kind >= CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT ||
            !config[i].scope ||
            config[i].scope >= CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_COUNT)
            return CUPTI_ERROR_INVALID_PARAMETER;
        if (config[i].enable && !fake.traces_paging) /* once enabled, it is too late */
            fake.configured_counters |= 1U << config[i].kind;
    }
    return CUPTI_SUCCESS;
}

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on)
{
    if (!fake.request)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        fake.traces_paging = on;
    else if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        fake.traces_kernels = on;
    else
        return CUPTI_ERROR_INVALID_KIND;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    FAIL_IF_SCRIPTED();
    return switch_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return switch_kind(kind, false);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (!fake.complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&fake.lock);
    if (flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !fake.holds_incomplete)
        deliver();
    pthread_mutex_unlock(&fake.lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    if (!buffer)
        return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? (uint8_t *)*record + record_bytes((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND
                                                          : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    *dropped = fake.dropped;
    fake.dropped -= *dropped;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "CUPTI error %d", (int)result);
    *str = name;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}
