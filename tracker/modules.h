/* modules.h: load a program's module with probes, or else as it is, and remember why. */
#pragma once

#include "tracker/state.h"

struct umt_module {
    char *untraced; /* why it was loaded as it is; NULL if it has probes */
    UMT_VEC(char *) variables;
    struct umt_map
        address_parameters; /* by the hash of a repeatable kernel's name: its parameters that do */
};

/* The call that the program made, able to load another image in place of its own. */
struct umt_loader {
    const void *image;
    /* `image` NULL: the program's own. Sets `handle`. */
    CUresult (*load)(struct umt_loader *loader, const void *image);
    bool is_library;
    void *handle; /* a CUlibrary or a CUmodule */
};

CUresult umt_modules_load(struct umt_tracker *tracker, struct umt_loader *loader);
void umt_modules_forget(struct umt_tracker *tracker, void *handle);
