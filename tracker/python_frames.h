/* python_frames.h: the calling thread's Python stack, read without the GIL.
 *
 * Frameworks allocate under locks of their own, where waiting for the GIL would deadlock. A
 * thread's frames stand still while it is in C, so they are only read, as faulthandler reads them.
 * There are none without CPython 3.10 to 3.14, or in its free-threaded build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct umt_python_frame {
    const char *at; /* the interpreter's own */
    const char *code;
};

/* Whether an interpreter of a known version runs in this process. */
bool umt_python_is_known(void);
/* Each is false when there is no more. */
bool umt_python_innermost(struct umt_python_frame *frame);
bool umt_python_outward(struct umt_python_frame *frame);

struct umt_python_text {
    char chars[512];
};

/* UTF-8, in `room` or in the interpreter's memory. */
const char *umt_python_file(const struct umt_python_frame *frame, struct umt_python_text *room);
const char *umt_python_function(const struct umt_python_frame *frame, struct umt_python_text *room);
int umt_python_line(const struct umt_python_frame *frame);

/* The innermost torch.nn.Module that is being called, or NULL. */
const void *umt_python_torch_module(void);
/* Whether this is one of the threads in which PyTorch runs backward passes. */
bool umt_python_in_backward(void);
