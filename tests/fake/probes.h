/* probes.h: the device side of recording, imitated for a driver whose device memory is the host's.
 */
#pragma once

#include "ptxrewrite/probe_args.h"
#include "recording/events.h"

/* A caller that has a lock of its own sets this, to let go of it while a ring is full. */
extern void (*fake_probe_pause)(void);

/* Counts what probes would for a coalesced sweep of 4-byte accesses, unsampled. */
void fake_probe_range(const struct umt_probe_args *args, uint64_t address, uint64_t bytes,
                      enum umt_access_kind kind);

/* Runs one of umtune's own kernels; false if `name` is not one. */
bool fake_probe_kernel(const char *name, void **params);
