/* compiler.h: load PTX that umtune wrote, through the driver's compiler or else through ptxas. */
#pragma once

#include "tracker/state.h"

/* A call that loads a module or a library. */
struct umt_loader {
    const void *image;       /* the program's own */
    bool image_lasts;        /* until it is unloaded */
    const char *jit_options; /* the call's, as ptxas would take them */
    /* `image` NULL: the program's own. Sets `handle`. */
    CUresult (*load)(struct umt_loader *loader, const void *image);
    bool is_library;
    void *handle; /* a CUlibrary or a CUmodule */
};

/* `options` are those of a `struct umt_ptx_source`, or NULL. */
bool umt_compile_and_load(const struct umt_tracker *tracker, struct umt_loader *loader,
                          const char *ptx, const char *options, struct umt_error *err);
