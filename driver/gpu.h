/* gpu.h: the facts about a card and its link that umtune's choices depend on. */
#pragma once

#include <stdint.h>

#include "driver/driver.h"

struct umt_gpu {
    char name[128];
    uint64_t bytes;
    unsigned compute_capability;          /* 90 */
    unsigned driver_release;              /* 580; 0 if unknown */
    unsigned pcie_generation, pcie_lanes; /* 0 if unknown */
    int host_numa_node;                   /* the nearest */
    bool coherent_link, can_page, drives_display;
};

/* The driver must be initialised; no context is needed. */
bool umt_gpu_describe(const struct umt_driver *cu, CUdevice device, struct umt_gpu *gpu,
                      struct umt_error *err);
