/* sample.h: cut a very long trace down to evenly spaced stretches of its launches. */
#pragma once

#include "model/trace/operations.h"

/* Keeps every allocation, and adds a note to the trace. A short trace stays as it is. */
void umt_trace_sample(struct umt_trace *trace);
