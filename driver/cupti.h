/* cupti.h: NVIDIA's tracing library, opened at run time, as one table of functions.
 *
 * It comes with the toolkit, not the driver, so a machine may have none, or several. */
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include "driver/driver.h"

#define UMT_CUPTI_FUNCTIONS(X)                    \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiActivityDisable)                       \
    X(cuptiActivityEnable)                        \
    X(cuptiActivityFlushAll)                      \
    X(cuptiActivityGetNextRecord)                 \
    X(cuptiActivityGetNumDroppedRecords)          \
    X(cuptiActivityRegisterCallbacks)             \
    X(cuptiGetResultString)                       \
    X(cuptiGetVersion)                            \
    X(cuptiSubscribe)                             \
    X(cuptiUnsubscribe)

struct umt_cupti {
    void *library;
    CUpti_SubscriberHandle subscriber;
#define UMT_AS_MEMBER(name) __typeof__(name) *name;
    UMT_CUPTI_FUNCTIONS(UMT_AS_MEMBER)
#undef UMT_AS_MEMBER
};

/* Opens for good the file that UMTUNE_CUPTI names, else the copy that the process has loaded, else
 * the newest that the driver can serve. */
bool umt_cupti_open(struct umt_cupti *cupti, const struct umt_driver *cu, struct umt_error *err);

/* Traces kernels, and every kind of Unified Memory record. Call it after cuInit, and before the
 * first context if possible. After a failure nothing is left on, and *err has the cure. */
CUptiResult umt_cupti_start(struct umt_cupti *cupti, CUpti_BuffersCallbackRequestFunc lend_buffer,
                            CUpti_BuffersCallbackCompleteFunc take_buffer, struct umt_error *err);
/* Delivers every buffer, whole or not. It does not wait for the GPU. */
void umt_cupti_stop(struct umt_cupti *cupti);
