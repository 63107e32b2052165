/* machine.h: what a card and its link cost, as the model sees them. docs/model.md gives the format
 * of a profile, and the source of each built-in figure. */
#pragma once

#include "model/trace.h"
#include "support/json.h"

/* Rates are a second; reading through the link is limited by the slowest of those that apply. */
struct umt_machine {
    char name[128];
    double driver_release;
    double to_device_bytes, to_host_bytes; /* copies */
    double read_bytes, write_bytes;        /* a kernel's, in whole 128-byte lines */
    double read_requests, write_requests;  /* a kernel's, of lone 32-byte sectors */
    double atomics;
    double update_share; /* of those rates that a kernel keeps, while it reads and writes */
    double round_trips;  /* of accesses that each wait for the one before */
    double near_bytes, near_gain; /* within so much memory, requests are so much faster */
    double translated_bytes; /* how much host memory the GPU reaches without a translation miss */
    double translations;     /* misses */
    double device_bytes;     /* the card's own memory, for logs without times */
    double duplex_share;     /* of their rates that copies keep, while both ways are busy */
    double quiet_points;     /* that umtune can bring about, once the GPU's work has ended */
    double remaps, remap_bytes; /* chunks that change sides, and their bytes, beside the copies */
    double pinned_bytes;        /* new host memory */
    double paging_scale;        /* of the driver's own work on faults; `umtune selftest` fits it */
};

/* `profile` is a file, "pcie3", "pcie4" or "pcie5". NULL is the trace's own machine: what
 * `umtune calibrate` saved for that card, else the built-in profile of its link, else pcie4. */
bool umt_machine_load(struct umt_machine *machine, const char *profile,
                      const struct umt_trace *trace, struct umt_error *err);
void umt_machine_print(const struct umt_machine *machine, FILE *out);
/* Writes members into an open object. */
void umt_machine_json(const struct umt_machine *machine, struct umt_json *json);
/* Where `calibrate` saves this card's profile, for the caller to free; NULL without a home. */
char *umt_machine_saved_path(const char *gpu);
