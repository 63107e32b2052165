#include "preload/faults.h"

#include <unistd.h>

#include "driver/cupti.h"
#include "plans/settings.h"
#include "preload/hooks.h"
#include "ptxrewrite/instrument.h"
#include "support/mutex.h"
#include "support/numbers.h"
#include "support/thread.h"

/* A killed run loses the buffer in hand, so buffers are small, and fetched often. */
#define BUFFER_BYTES UMT_MIB
enum { FLUSH_INTERVAL_US = 250000 };

/* Later versions of both records only grow at the end. */
typedef CUpti_ActivityUnifiedMemoryCounter2 paging_record;
typedef CUpti_ActivityKernel9 kernel_record;

static struct {
    struct umt_mutex mutex; /* guards starting and flushing */
    struct umt_cupti cupti;
    enum { WAITING, TRACING, FAILED } state;
    struct umt_error failure;
    struct umt_timeline *_Atomic timeline;
} recorder = {.mutex = UMT_MUTEX(UMT_RANK_FAULTS)};

static void add_paging(const paging_record *record)
{
    struct umt_paging paging = {.kind = (enum umt_paging_kind)record->counterKind,
                                .address = record->address,
                                .value = record->value,
                                .start_ns = record->start,
                                .end_ns = record->end,
                                .flags = record->flags,
                                .source = (int32_t)record->srcId,
                                .destination = (int32_t)record->dstId};
    umt_timeline_add(recorder.timeline, &(struct umt_event){UMT_EVENT_PAGING, .paging = paging});
}

/* An instrumented kernel counts as the kernel that it stands for. */
static void add_kernel(const kernel_record *record)
{
    if (!record->name || umt_counters_own_kernel(record->name))
        return;
    const char *suffix = strstr(record->name, UMT_INSTRUMENTED_SUFFIX);
    char *name =
        umt_strndup(record->name, suffix ? (size_t)(suffix - record->name) : strlen(record->name));
    struct umt_kernel_span span = {name, record->start, record->end};
    umt_timeline_add(recorder.timeline,
                     &(struct umt_event){UMT_EVENT_KERNEL_SPAN, .kernel_span = span});
    free(name);
}

/* CUPTI's count starts again at each question. */
static void add_dropped(size_t unfinished)
{
    size_t dropped = 0;
    recorder.cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (dropped + unfinished)
        umt_timeline_add(recorder.timeline,
                         &(struct umt_event){UMT_EVENT_DROPPED, .dropped = {dropped + unfinished}});
}

/* Without memory CUPTI drops records and counts them, which is better than ending the program. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_SUCCESS;
    while (used && !(result = recorder.cupti.cuptiActivityGetNextRecord(buffer, used, &record)))
        if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
            add_paging((const paging_record *)record);
        else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            add_kernel((const kernel_record *)record);
    free(buffer);
    add_dropped(result == CUPTI_ERROR_INVALID_KIND);
}

static void start_tracing(void)
{
    struct umt_driver cu;
    if (recorder.state != WAITING)
        return;
    CUptiResult result = CUPTI_ERROR_UNKNOWN;
    bool was_inside = inside_umtune;
    inside_umtune = true; /* CUPTI's own calls come back through the hooks */
    if (umt_driver_open(&cu, real_dlsym, &recorder.failure) &&
        umt_cupti_open(&recorder.cupti, &cu, &recorder.failure))
        result = umt_cupti_start(&recorder.cupti, lend_buffer, take_buffer, &recorder.failure);
    inside_umtune = was_inside;
    recorder.state = result == CUPTI_SUCCESS                 ? TRACING
                     : result == CUPTI_ERROR_NOT_INITIALIZED ? WAITING
                                                             : FAILED;
}

HOOK(init, "cuInit", "", 2000, (unsigned flags), (flags))
{
    CUresult result = real(flags);
    struct umt_settings settings;
    umt_settings_import(&settings);
    /* Only a try, since a thread of CUPTI may call cuInit while another waits for it. */
    if (result == CUDA_SUCCESS && settings.faults && umt_mutex_try(&recorder.mutex)) {
        start_tracing();
        umt_mutex_unlock(&recorder.mutex);
    }
    return result;
}

static void flush(uint32_t flags)
{
    umt_mutex_lock(&recorder.mutex);
    if (recorder.state == TRACING) {
        bool was_inside = inside_umtune;
        inside_umtune = true;
        recorder.cupti.cuptiActivityFlushAll(flags);
        add_dropped(0);
        inside_umtune = was_inside;
    }
    umt_mutex_unlock(&recorder.mutex);
}

/* By itself CUPTI delivers only full buffers. */
static void *flush_for_ever(void *unused)
{
    while (recorder.timeline) {
        usleep(FLUSH_INTERVAL_US);
        flush(0);
    }
    return unused;
}

static void start_flushing(void)
{
    pthread_t thread;
    if (umt_thread_start(&thread, flush_for_ever, NULL) == 0)
        pthread_detach(thread);
}

bool faults_start(void)
{
    umt_mutex_lock(&recorder.mutex);
    start_tracing();
    bool is_tracing = recorder.state == TRACING;
    umt_mutex_unlock(&recorder.mutex);
    return is_tracing;
}

void faults_record(struct umt_tracker *tracker)
{
    umt_mutex_lock(&recorder.mutex);
    if (recorder.state == TRACING) {
        recorder.timeline = tracker->timeline;
        start_flushing();
    } else {
        recorder.state = FAILED;
        umt_tracker_warn(tracker, "no faults are recorded: %s", recorder.failure.message);
    }
    umt_mutex_unlock(&recorder.mutex);
}

void faults_flush(void)
{
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
