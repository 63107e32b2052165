#include "driver/cupti.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/numbers.h"
#include "support/text.h"

enum { OLDEST_MAJOR = 12 };

static void *open_in(const char *root, const char *folder, int major, int flags)
{
    char *path = umt_format("%s%slibcupti.so.%d", root, folder, major);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
    free(path);
    return library;
}

static void *search(int major)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                           UMTUNE_TOOLKIT_ROOT};
    const char *folders[] = {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"};
    void *library = open_in("", "", major, 0);
    for (size_t r = 0; r < UMT_COUNT(roots); r++)
        for (size_t f = 0; f < UMT_COUNT(folders) && roots[r] && !library; f++)
            library = open_in(roots[r], folders[f], major, 0);
    return library;
}

static void *open_library(const struct umt_driver *cu, struct umt_error *err)
{
    void *library = NULL;
    const char *named = getenv("UMTUNE_CUPTI");
    if (named && *named) {
        library = dlopen(named, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            umt_error_set(err, "cannot open CUPTI (%s); correct UMTUNE_CUPTI, or unset it",
                          dlerror());
        return library;
    }
    int version = 0;
    cu->cuDriverGetVersion(&version);
    int newest = UMT_MAX(version / 1000, OLDEST_MAJOR);
    for (int major = newest; major >= OLDEST_MAJOR && !library; major--)
        library = open_in("", "", major, RTLD_NOLOAD); /* two copies would fight over the driver */
    for (int major = newest; major >= OLDEST_MAJOR && !library; major--)
        library = search(major);
    (void)dlerror();
    if (!library)
        umt_error_set(err,
                      "libcupti.so.%d was not found; install CUPTI, which is part of the CUDA "
                      "toolkit, or name the file in UMTUNE_CUPTI",
                      newest);
    return library;
}

bool umt_cupti_open(struct umt_cupti *cupti, const struct umt_driver *cu, struct umt_error *err)
{
    *cupti = (struct umt_cupti){.library = open_library(cu, err)};
    if (!cupti->library)
        return false;
    bool whole = true;
#define FIND(name) whole &= (cupti->name = dlsym(cupti->library, #name)) != NULL;
    UMT_CUPTI_FUNCTIONS(FIND)
    return whole || umt_fail(err, "the CUPTI that was found lacks functions; name that of CUDA 12 "
                                  "or later in UMTUNE_CUPTI");
}

#define PREDICT_INSTEAD "record without --faults, and let 'umtune predict' give the faults"

/* By number, as the headers of CUDA 12.0 lack the later names. */
static const struct {
    int code;
    const char *cause, *cure;
} failures[] = {
    {15, "CUPTI could not attach to the driver",
     "name a CUPTI of the driver's CUDA version in UMTUNE_CUPTI"},
    {28, "this operating system or processor cannot trace Unified Memory", PREDICT_INSTEAD},
    {29, "this GPU cannot trace Unified Memory", PREDICT_INSTEAD},
    {30, "the GPUs have no peer access to each other", "pick one with CUDA_VISIBLE_DEVICES"},
    {31, "Unified Memory cannot be traced under MPS", "run the program without the MPS daemon"},
    {33, "a virtual GPU cannot be traced", "pass the whole card through, or " PREDICT_INSTEAD},
    {35, "the driver lets only administrators profile",
     "run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"},
    {39, "another tool uses CUPTI in this process",
     "run without Nsight, cuda-gdb or the framework's own profiler"},
    {40, "the hypervisor forbids profiling", "ask its administrator to enable profiling"},
    {41, "confidential computing forbids tracing", "use its devtools mode, or " PREDICT_INSTEAD},
    {42, "a CMP mining card cannot be traced", PREDICT_INSTEAD},
    {43, "a MIG instance cannot be traced", "use a whole card, or " PREDICT_INSTEAD},
    {44, "cards in SLI cannot be traced", "turn SLI off"},
    {45, "WSL cannot trace Unified Memory", "use native Linux, or " PREDICT_INSTEAD},
};

static CUptiResult explained(const struct umt_cupti *cupti, CUptiResult result,
                             struct umt_error *err)
{
    const char *name = "an unknown error";
    cupti->cuptiGetResultString(result, &name);
    umt_error_set(err, "CUPTI failed (%s); check that it fits the driver with 'umtune doctor'",
                  name);
    for (size_t i = 0; i < UMT_COUNT(failures); i++)
        if (failures[i].code == (int)result)
            umt_error_set(err, "%s (%s); %s", failures[i].cause, name, failures[i].cure);
    return result;
}

static CUptiResult configure_counters(const struct umt_cupti *cupti)
{
    enum { KINDS = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD };
    CUpti_ActivityUnifiedMemoryCounterConfig counters[KINDS];
    for (int i = 0; i < KINDS; i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE,
            .kind = (CUpti_ActivityUnifiedMemoryCounterKind)(i + 1),
            .enable = 1,
        };
    return cupti->cuptiActivityConfigureUnifiedMemoryCounter(counters, KINDS);
}

/* No callback is enabled: subscribing is only how CUPTI's clients learn of each other. */
static void ignore_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *details)
{
    (void)user, (void)domain, (void)id, (void)details;
}

CUptiResult umt_cupti_start(struct umt_cupti *cupti, CUpti_BuffersCallbackRequestFunc lend_buffer,
                            CUpti_BuffersCallbackCompleteFunc take_buffer, struct umt_error *err)
{
    CUptiResult result = cupti->cuptiSubscribe(&cupti->subscriber, ignore_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return explained(cupti, result, err);
    result = cupti->cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    if (result == CUPTI_SUCCESS)
        result = configure_counters(cupti);
    if (result == CUPTI_SUCCESS)
        result = cupti->cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (result == CUPTI_SUCCESS)
        result = cupti->cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (result == CUPTI_SUCCESS)
        return result;
    umt_cupti_stop(cupti);
    return explained(cupti, result, err);
}

void umt_cupti_stop(struct umt_cupti *cupti)
{
    cupti->cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    cupti->cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cupti->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti->cuptiUnsubscribe(cupti->subscriber);
}
