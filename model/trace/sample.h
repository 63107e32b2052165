/* sample.h: cut a very long trace down to evenly spaced stretches of its launches. */
#pragma once

#include "model/trace/operations.h"

/* Long enough for the loop of most programs to come round many times. */
#define UMT_STRETCH_LAUNCHES 4000

/* False if the sample will leave this stretch out, however many more follow. */
bool umt_stretch_may_be_sampled(uint32_t stretch);
/* Keeps every allocation, and adds a note to the trace. A short trace stays as it is. */
void umt_trace_sample(struct umt_trace *trace);
