#include "tracker/submission.h"

#include "tracker/locking.h"

CUresult umt_submit(struct umt_tracker *tracker, struct umt_submission *submission)
{
    const struct umt_launch_call *call = submission->call;
    struct umt_context *context = *tracker->current;
    CUstream stream = call->config.hStream;
    umt_tracker_unlock(tracker);
    if (submission->awaited)
        tracker->cu->cuStreamWaitEvent(stream, submission->awaited, 0);
    if (submission->watch)
        *submission->watch = umt_stopwatch_start(context, stream);
    CUresult result = call->launch(call);
    if (submission->watch)
        umt_stopwatch_stop(submission->watch, stream);
    struct umt_error err;
    submission->is_drained =
        submission->counted && umt_counters_end(context->counters, submission->counted, &err);
    if (submission->recorded && result == CUDA_SUCCESS)
        tracker->cu->cuEventRecord(submission->recorded, stream);
    umt_tracker_relock(tracker, context);
    if (submission->counted && !submission->is_drained)
        umt_tracker_warn(tracker, "%s; some launches lose their counts", err.message);
    return result;
}
